//! The operators: one file each, and one line in their folder's `register`.

mod audio;
mod export;
mod files;
pub mod filter;
pub mod image;
mod layout;
mod made;
pub mod model;
mod text;
pub mod travel;
mod validation;
pub mod video;

pub use export::{ExportRows, MediaForm, SOURCE_PATH, VIDEOS};
pub use layout::Layout;
pub use model::DEVICE_TIME;
use tamis_core::Registry;
pub use video::lend::{Lender, Lent};

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    audio::register(&mut registry);
    image::register(&mut registry);
    video::register(&mut registry);
    registry.register::<validation::TrainValidationSplit>("train_validation_split_mapper");
    registry
}
