//! What a run leaves for the viewer: a card for each row that is kept, dropped or failed, and each step's first records.

pub mod card;
pub mod card_files;
mod course;
mod examples;
pub mod layout;
mod recorder;

pub(crate) use course::{Course, result_step};
pub(crate) use recorder::Recorder;

/// Its folder in the work folder.
pub const FOLDER: &str = ".view";
