//! Video operators, and the clips and frames that they share.

pub mod aesthetics;
pub mod caption;
pub mod clip;
pub mod clip_file;
pub mod column;
pub mod duration;
pub mod extract_frames;
pub mod frame;
pub mod frame_source;
pub mod lend;
pub mod motion;
pub mod nsfw;
pub mod prompt_score;
pub mod resolution;
pub mod sampling;
pub mod scoring;
pub mod split;

pub fn register(registry: &mut tamis_core::Registry) {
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
}
