//! Model files, graph builders and runtimes.
