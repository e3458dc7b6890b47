//! Filters and mappers of text.

mod column;
mod filters;
mod letters;
mod mappers;
mod pattern;
mod repair;
pub mod words;

use tamis_core::Registry;

pub fn register(registry: &mut Registry) {
    filters::register(registry);
    mappers::register(registry);
}
