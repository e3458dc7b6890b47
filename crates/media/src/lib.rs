//! FFmpeg in process: index, decode and cut.
//!
//! A [`Video`] lists its packets once. From then on a frame is known by its number and found through its packet, so
//! no result depends on a header's frame count or on where a seek happens to land.

pub mod audio;
mod container;
mod cut;
mod decode;
mod demux;
mod edited;
mod ffmpeg;
mod filter;
mod held;
mod index;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
#[allow(non_snake_case)]
mod late;
mod nal;
mod outline;
mod pairs;
mod picture;
mod sound_demux;
mod source;
mod timeline;
mod video;

pub use cut::{Cut, CutOptions, Quality};
pub use decode::Decoded;
pub use edited::{Edit, Fit};
pub use filter::Filter;
pub use held::Held;
pub use outline::Outline;
pub use pairs::{InPassing, Paired};
pub use picture::{Edits, Picture};
pub use source::Source;
pub use timeline::Timeline;
pub use video::Video;
