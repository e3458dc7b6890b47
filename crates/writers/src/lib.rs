//! Operators that write records to files.

use tamis_core::Registry;

pub fn register(_registry: &mut Registry) {}
