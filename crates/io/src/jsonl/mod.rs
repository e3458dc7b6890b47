//! One JSON record per line.

pub mod write;
