//! Operators that ask a language model.

use tamis_core::Registry;

pub fn register(_registry: &mut Registry) {}
