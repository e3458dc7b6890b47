//! Operators that hold many rows, within a memory limit.

use tamis_core::Registry;

pub fn register(_registry: &mut Registry) {}
