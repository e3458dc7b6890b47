//! Video operators, and the clips and frames that they share.

pub mod aesthetics;
pub mod caption;
pub mod clip;
pub mod clip_file;
pub mod column;
pub mod duration;
pub mod extract_frames;
pub mod frame;
mod frame_source;
pub mod lend;
pub mod motion;
pub mod nsfw;
pub mod prompt_score;
pub mod resolution;
mod sampling;
mod scoring;
pub mod split;
