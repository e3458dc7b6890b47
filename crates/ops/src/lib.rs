//! The operators: one file each, and one line in [`registry`].

mod export;
mod filter;
mod layout;
mod made;
mod model;
mod text;
pub mod travel;
mod video;

pub use export::{ExportRows, MediaForm, SOURCE_PATH, VIDEOS};
pub use layout::Layout;
pub use model::DEVICE_TIME;
use tamis_core::Registry;
pub use video::lend::{Lender, Lent};

pub fn registry() -> Registry {
    use video::*;
    let mut registry = Registry::default();
    registry.register::<aesthetics::Aesthetics>("video_aesthetics_filter");
    registry.register::<caption::from_video::FromVideo>("video_captioning_from_video_mapper");
    registry.register::<caption::from_vlm::FromVlm>("video_captioning_from_vlm_mapper");
    registry.register::<duration::Duration>("video_duration_filter");
    registry.register::<extract_frames::ExtractFrames>("video_extract_frames_mapper");
    registry.register::<motion::Motion>("video_motion_score_filter");
    registry.register::<nsfw::Nsfw>("video_nsfw_filter");
    registry.register::<prompt_score::PromptScore>("video_prompt_score_filter");
    registry.register::<resolution::Resolution>("video_resolution_filter");
    registry.register::<split::by_duration::ByDuration>("video_split_by_duration_mapper");
    registry.register::<split::by_key_frame::ByKeyFrame>("video_split_by_key_frame_mapper");
    registry.register::<split::by_scene::ByScene>("video_split_by_scene_mapper");
    registry
}
