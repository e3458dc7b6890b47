//! Video operators, and the clips and frames that they share.

pub mod aesthetics;
pub mod aspect_ratio;
pub mod caption;
pub mod clip;
pub mod clip_file;
pub mod column;
pub mod duration;
pub mod edit;
pub mod embedding;
pub mod encoder;
pub mod extract_frames;
pub mod frame;
pub mod frame_source;
pub mod lend;
pub mod motion;
pub mod nsfw;
pub mod prompt_score;
pub mod quality;
pub mod ratio;
pub mod resolution;
pub mod sampling;
pub mod scoring;
pub mod split;
pub mod text_similarity;
pub mod torch_model;
pub mod watermark;

pub fn register(registry: &mut tamis_core::Registry) {
    registry.register::<aesthetics::Aesthetics>("video_aesthetics_filter");
    registry.register::<aspect_ratio::AspectRatio>("video_aspect_ratio_filter");
    registry.register::<quality::borders::BlackBorder>("video_black_border_filter");
    registry.register::<quality::black::Black>("video_black_filter");
    registry.register::<quality::blur::Blur>("video_blur_filter");
    registry.register::<caption::from_frames::FromFrames>("video_captioning_from_frames_mapper");
    registry.register::<caption::from_video::FromVideo>("video_captioning_from_video_mapper");
    registry.register::<caption::from_vlm::FromVlm>("video_captioning_from_vlm_mapper");
    registry.register::<edit::crop_borders::CropBorders>("video_crop_black_borders_mapper");
    registry.register::<duration::Duration>("video_duration_filter");
    registry.register::<embedding::Embedding>("video_embedding_mapper");
    registry.register::<extract_frames::ExtractFrames>("video_extract_frames_mapper");
    registry.register::<edit::ffmpeg_filter::FfmpegFilter>("video_ffmpeg_wrapped_mapper");
    registry.register::<text_similarity::TextSimilarity>("video_frames_text_similarity_filter");
    registry.register::<quality::frozen::Frozen>("video_frozen_filter");
    registry.register::<motion::Motion>("video_motion_score_filter");
    registry.register::<edit::normalize::Normalize>("video_normalize_mapper");
    registry.register::<nsfw::Nsfw>("video_nsfw_filter");
    registry.register::<prompt_score::PromptScore>("video_prompt_score_filter");
    registry.register::<edit::resize_aspect_ratio::ResizeAspectRatio>("video_resize_aspect_ratio_mapper");
    registry.register::<edit::resize_resolution::ResizeResolution>("video_resize_resolution_mapper");
    registry.register::<resolution::Resolution>("video_resolution_filter");
    registry.register::<split::by_duration::ByDuration>("video_split_by_duration_mapper");
    registry.register::<split::by_key_frame::ByKeyFrame>("video_split_by_key_frame_mapper");
    registry.register::<split::by_scene::ByScene>("video_split_by_scene_mapper");
    registry.register::<edit::trim_fades::TrimFades>("video_trim_fades_mapper");
    registry.register::<watermark::Watermark>("video_watermark_filter");
}
