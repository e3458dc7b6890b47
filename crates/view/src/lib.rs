//! Answers the viewer's questions about a run.
//!
//! An [`Index`] holds the numbers of the run's cards in memory, and tells what other thresholds would do. A [`Screen`]
//! makes their pictures and clips.

mod histogram;
mod index;
mod judge;
mod media;
mod query;

pub use index::Index;
pub use media::Screen;
pub use tamis_plan::recording::card::Medium;
