//! One JSON record per line.

pub mod step;
pub mod write;
