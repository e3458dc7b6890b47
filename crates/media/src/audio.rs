//! The sound of a file.
