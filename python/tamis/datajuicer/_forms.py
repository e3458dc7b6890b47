"""How Data-Juicer's classes are named and called, which the registry does not say."""

_FRAMES = "frame_field frame_sampling_method frame_num"
_CLIPS = "keep_original_sample save_dir video_backend ffmpeg_extra_args output_format save_field"
_CAPTIONS = "caption_num keep_candidate_mode keep_original_sample prompt prompt_key"
_LEGACY = "legacy_split_by_text_token"
_RATIO = "min_ratio max_ratio"
_SCORE = "trust_remote_code min_score max_score"
_SIDES = "min_width max_width min_height max_height"
_FLIPS = "horizontal_flip vertical_flip"
_GROUPS = "use_words_aug words_aug_group_sizes words_aug_join_char"
# The arguments that Data-Juicer takes by position. Other operators take none.
POSITIONS = {
    "alphanumeric_filter": f"tokenization {_RATIO}",
    "audio_duration_filter": "min_duration max_duration any_or_all",
    "audio_size_filter": "min_size max_size any_or_all",
    "average_line_length_filter": "min_len max_len",
    "character_repetition_filter": f"rep_len {_RATIO}",
    "clean_email_mapper": "pattern repl",
    "clean_links_mapper": "pattern repl",
    "fix_unicode_mapper": "normalization",
    "flagged_words_filter": f"lang tokenization {_RATIO} flagged_words_dir {_GROUPS}",
    "image_aesthetics_filter": f"hf_scorer_model {_SCORE} any_or_all",
    "image_aspect_ratio_filter": f"{_RATIO} any_or_all",
    "image_nsfw_filter": f"hf_nsfw_model {_SCORE} any_or_all",
    "image_shape_filter": f"{_SIDES} any_or_all",
    "image_size_filter": "min_size max_size any_or_all",
    "image_text_matching_filter": f"hf_blip {_SCORE} {_FLIPS} any_or_all reduce_mode",
    "image_text_similarity_filter": f"hf_clip {_SCORE} {_FLIPS} any_or_all reduce_mode",
    "maximum_line_length_filter": "min_len max_len",
    "special_characters_filter": _RATIO,
    "stopwords_filter": f"lang tokenization {_RATIO} stopwords_dir {_GROUPS}",
    "text_length_filter": "min_len max_len",
    "video_aesthetics_filter": f"hf_scorer_model trust_remote_code min_score max_score {_FRAMES} any_or_all "
    "reduce_mode",
    "video_aspect_ratio_filter": f"{_RATIO} any_or_all",
    "video_captioning_from_audio_mapper": "keep_original_sample",
    "video_captioning_from_frames_mapper": f"hf_img2seq trust_remote_code {_CAPTIONS} {_FRAMES} {_FLIPS} "
    f"text_update_strategy caption_field {_LEGACY}",
    "video_captioning_from_video_mapper": f"hf_video_blip trust_remote_code {_CAPTIONS} {_FRAMES} horizontal_flip "
    f"vertical_flip text_update_strategy caption_field {_LEGACY}",
    "video_captioning_from_vlm_mapper": f"hf_model enable_vllm {_CAPTIONS} system_prompt model_params sampling_params",
    "video_duration_filter": "min_duration max_duration any_or_all video_backend",
    "video_extract_frames_mapper": "frame_sampling_method output_format frame_num duration frame_dir frame_key "
    f"frame_field {_LEGACY} video_backend",
    "video_ffmpeg_wrapped_mapper": "filter_name filter_kwargs global_args capture_stderr overwrite_output save_dir",
    "video_frames_text_similarity_filter": f"hf_clip {_SCORE} frame_sampling_method frame_num {_FLIPS} any_or_all "
    "reduce_mode",
    "video_motion_score_filter": "min_score max_score frame_field sampling_fps original_fps size max_size divisible "
    "relative any_or_all if_output_optical_flow optical_flow_key",
    "video_nsfw_filter": f"hf_nsfw_model trust_remote_code min_score max_score {_FRAMES} reduce_mode any_or_all "
    "video_backend",
    "video_resize_aspect_ratio_mapper": f"{_RATIO} strategy save_dir",
    "video_resize_resolution_mapper": f"{_SIDES} force_original_aspect_ratio force_divisible_by save_dir",
    "video_resolution_filter": "min_width max_width min_height max_height any_or_all",
    "video_split_by_duration_mapper": f"split_duration overlap_duration min_last_split_duration {_CLIPS} {_LEGACY}",
    "video_split_by_key_frame_mapper": f"{_CLIPS} {_LEGACY}",
    "video_split_by_scene_mapper": "detector threshold min_scene_len show_progress save_dir save_field "
    "ffmpeg_extra_args output_format",
    "video_watermark_filter": "hf_watermark_model trust_remote_code prob_threshold frame_sampling_method frame_num "
    "reduce_mode any_or_all",
    "word_repetition_filter": f"lang tokenization rep_len {_RATIO}",
    "words_num_filter": "lang tokenization min_num max_num",
}

_SPELLINGS = {"nsfw": "NSFW", "vlm": "VLM", "ffmpeg": "FFmpeg", "stopwords": "StopWords"}
_ROW_BY_ROW = ("video_split_by_scene_", "video_resize_", "video_ffmpeg_")
_IN_BATCHES = ("image_aspect_ratio_", "image_shape_", "image_size_", "image_text_similarity_")


def title(name: str) -> str:
    words = name.replace("flagged_words", "flagged_word").split("_")
    return "".join(_SPELLINGS.get(word) or word.title() for word in words)


def is_batched(name: str) -> bool:
    if name.endswith("_mapper"):
        return not name.startswith(_ROW_BY_ROW)
    return name.startswith(_IN_BATCHES) or not name.startswith(("video_", "image_", "audio_"))
