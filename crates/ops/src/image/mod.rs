//! Operators on images.

mod still;
mod whole;

pub use still::{Still, each, load};
use tamis_core::Registry;

pub fn register(_registry: &mut Registry) {}
