# The steps of scene.yaml that need no model, whose weights would hide any growth in memory.
keep_stats_in_res_ds: true
process:
  - video_split_by_scene_mapper: {detector: ContentDetector, threshold: 27.0, min_scene_len: 15}
  - video_duration_filter: {min_duration: 2}
  - video_extract_frames_mapper: {frame_sampling_method: uniform, frame_num: 3, output_format: bytes}
  - video_motion_score_filter: {min_score: 0.25, sampling_fps: 2}
