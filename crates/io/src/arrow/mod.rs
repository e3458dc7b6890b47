//! Between Arrow columns and values.

pub mod build;
pub mod cell;
pub mod kept;
pub mod order;
mod packed;
pub mod shape;
pub mod typed;
