//! One JSON record per line.

pub mod read;
pub mod write;
