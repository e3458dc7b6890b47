//! Parquet files.

pub mod expected;
mod group;
pub mod piece;
pub mod read;
mod spool;
pub mod write;
