# The benchmark's pipeline: the curation steps up to captions. Tamis and the Data-Juicer peer both read this file.
keep_stats_in_res_ds: true
process:
  - video_split_by_scene_mapper: {detector: ContentDetector, threshold: 27.0, min_scene_len: 15}
  - video_duration_filter: {min_duration: 2}
  - video_extract_frames_mapper: {frame_sampling_method: uniform, frame_num: 3, output_format: bytes}
  - video_nsfw_filter: {frame_field: video_frames, max_score: 0.5}
  - video_motion_score_filter: {min_score: 0.25, sampling_fps: 2}
  - video_aesthetics_filter: {frame_field: video_frames, min_score: 0.4, max_score: 1.0}
