//! Filters and mappers of text.

pub mod words;

use tamis_core::Registry;

pub fn register(_registry: &mut Registry) {}
