//! Operators on sound.

use tamis_core::Registry;

pub fn register(_registry: &mut Registry) {}
