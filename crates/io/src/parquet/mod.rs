//! Parquet files.

pub mod read;
mod spool;
pub mod write;
