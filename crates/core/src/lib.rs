//! Values, rows, operator traits, the registry and errors. No I/O and no FFmpeg.

pub mod caption;
mod error;
mod image;

pub use error::{Error, ErrorKind, Result, did_you_mean};
pub use image::Image;
