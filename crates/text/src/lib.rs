//! Filters and mappers of text.

use tamis_core::Registry;

pub fn register(_registry: &mut Registry) {}
