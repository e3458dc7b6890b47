//! Recipes: reading, checking and running them.

mod compile;
mod document;
pub mod manual;
mod overrides;
mod recipe;
mod run;

pub use compile::{Plan, compile};
pub use document::Document;
pub use run::{Ending, Report};
