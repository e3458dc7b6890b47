//! Scene detection with the arithmetic of PySceneDetect.
//!
//! Each frame becomes a [`Thumbnail`], and then one number: its brightness, or a [`ContentScorer`]'s measure of how it
//! differs from the frame before. A [`Detector`] finds the cuts in those numbers.

mod content;
mod detector;
mod edges;
mod thumbnail;

pub use content::{ContentScorer, Features};
pub use detector::Detector;
pub use thumbnail::{Thumbnail, rows_read};
