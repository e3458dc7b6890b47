//! A run's rows and statistics, for the viewer.
//!
//! While a plan runs, a [`Recorder`] writes a card for each row that is kept, dropped or failed. An [`Index`] holds the
//! cards' numbers in memory, and tells what other thresholds would do.

mod card;
mod card_files;
mod examples;
mod histogram;
mod index;
mod judge;
mod layout;
mod media;
mod query;
mod recorder;
pub mod secrets;

pub use card::Medium;
pub use index::Index;
pub use layout::{Layout, Stage, Statistic};
pub use media::Screen;
pub use recorder::Recorder;

/// The recorder's folder in the work folder.
const FOLDER: &str = ".view";
