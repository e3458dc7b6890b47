//! Between Arrow columns and values.

pub mod cell;
pub mod shape;
