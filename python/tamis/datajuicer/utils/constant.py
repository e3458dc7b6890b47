"""The names of Data-Juicer's columns, tags and statistics."""

DEFAULT_PREFIX = "__dj__"


class _Keys(type):
    """A class whose `_plain` lists the keys that are spelt like their attributes."""

    _plain: str

    def __init__(cls, *definition: object) -> None:
        for name in cls._plain.split():
            setattr(cls, name, name)

    def __getattr__(cls, name: str) -> str:
        raise AttributeError(f"`{cls.__name__}` has no `{name}`")


class Fields:
    stats = "__dj__stats__"
    meta = "__dj__meta__"
    batch_meta = "__dj__batch_meta__"
    context = "__dj__context__"
    suffix = "__dj__suffix__"
    text_tags = "__dj__text_tags__"
    source_file = "__dj__source_file__"
    multimodal_data_output_dir = "__dj__produced_data__"


class HashKeys:
    uid = "__dj__uid"
    hash = "__dj__hash"
    minhash = "__dj__minhash"
    simhash = "__dj__simhash"
    line_hashes = "__dj__line_hashes"
    imagehash = "__dj__imagehash"
    videohash = "__dj__videohash"
    is_unique = "__dj__is_unique"


class InterVars:
    lines = "__dj__lines"
    words = "__dj__words"
    refined_words = "__dj__refined_words"
    loaded_images = "__dj__loaded_images"
    loaded_audios = "__dj__loaded_audios"
    loaded_videos = "__dj__loaded_videos"
    sampled_frames = "__dj__sampled_frames"


class StatsKeys(metaclass=_Keys):
    _plain = """
        alnum_ratio alpha_token_ratio aspect_ratios audio_duration audio_nmf_snr audio_sizes avg_line_length
        char_rep_ratio face_counts face_detections face_ratios flagged_words_ratio general_field_filter_condition
        horizontal_peak_count ifd_score image_aesthetics_scores image_height image_nsfw_score image_pair_similarity
        image_sizes image_subplot_confidence image_text_matching_score image_text_similarity image_watermark_prob
        image_width in_context_influence lang lang_score llm_analysis_record llm_analysis_score llm_analysis_tags
        llm_condition_filter_result llm_difficulty_record llm_difficulty_score llm_difficulty_tags llm_perplexity
        llm_quality_record llm_quality_score llm_quality_tags llm_semantic_usage llm_task_relevance
        llm_task_relevance_record llm_task_relevance_tags max_line_length num_action num_dependency_edges num_token
        num_words perplexity phrase_grounding_recall special_char_ratio stopwords_ratio subplot_detected
        text_embd_similarity text_len text_pair_similarity vertical_peak_count video_aesthetic_score video_aspect_ratios
        video_duration video_face_exist video_frames_aesthetics_score video_frames_text_similarity video_height
        video_motion_score video_nsfw_score video_ocr_area_ratio video_watermark_prob video_width word_rep_ratio
    """


StatsKeysConstant = StatsKeys


class MetaKeys(metaclass=_Keys):
    query_sentiment_score = "query_sentiment_label_score"
    query_intent_score = "query_intent_label_score"
    query_topic_score = "query_topic_label_score"
    bbox_tag = "__dj__bbox__"
    class_label_tag = "__dj__class_label__"
    entity_description = "entity_entity_description"
    source_entity = "relation_source_entity"
    target_entity = "relation_target_entity"
    _plain = """
        active_speaker_flag agent_bad_case_signals agent_bad_case_tier agent_dialog_history_compressed agent_insight_llm
        agent_insight_llm_raw agent_last_assistant_msg_idx agent_last_user_msg_idx agent_pipeline_output_lang agent_pt
        agent_request_id agent_request_model agent_skill_insights agent_skill_types agent_tool_relevance
        agent_tool_types agent_total_cost_time_ms agent_trace_coherence agent_turn_count attribute_descriptions
        attribute_support_texts attributes audio_speech_attribute camera_calibration_deepcalib_tags
        camera_calibration_droidcalib_tags camera_calibration_moge_tags completion_tokens dialog_clarification_quality
        dialog_coreference dialog_error_recovery dialog_intent_labels dialog_intent_labels_analysis
        dialog_memory_consistency dialog_non_repetition dialog_proactivity dialog_sentiment_intensity
        dialog_sentiment_intensity_analysis dialog_sentiment_labels dialog_sentiment_labels_analysis dialog_topic_labels
        dialog_topic_labels_analysis dialog_topic_shift dominant_tool_types entity entity_name entity_type
        event_description hand_action_tags hand_reconstruction_hawor_tags hand_reconstruction_tags html_tables
        human_track_data_path image_tags keyword llm_extract llm_semantic_usage main_entities nickname
        number_people_in_video pii_llm_suspect pii_llm_suspect_raw pose_estimation_tags pose_info primary_tool_type
        prompt_tokens query_intent_label query_sentiment_label query_topic_label relation relation_description
        relation_keywords relation_strength relevant_characters role_relation speech_ASR speech_emotion support_text
        tool_fail_count tool_results tool_success_count tool_success_ratio tool_unknown_count total_tokens
        track_video_caption undistorted_video vggt_tags video_audio_tags video_camera_pose_tags video_depth_tags
        video_facetrack_attribute_demographic video_facetrack_attribute_emotion video_frame_tags video_frames
        video_object_segment_tags video_optical_flow video_track_is_child
    """
