//! Between Arrow columns and values.

pub mod build;
pub mod cell;
pub mod shape;
