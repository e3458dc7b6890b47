//! Steps that run users' Python code in worker processes.
