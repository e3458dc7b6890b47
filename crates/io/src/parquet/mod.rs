//! Parquet files.

mod group;
pub mod piece;
pub mod read;
mod spool;
pub mod write;
