//! Operators on the fields of objects.

mod derive;
pub mod edit;
mod reshape;

use tamis_core::Registry;

pub fn register(registry: &mut Registry) {
    derive::register(registry);
    edit::register(registry);
    reshape::register(registry);
}
