//! From a picture to a model's input.

mod preprocess;
mod resize;

pub(crate) use preprocess::{Preprocessor, Processing};
pub use resize::{Filter, resize};
