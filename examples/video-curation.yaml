# From raw videos to captioned clips, with the models that Data-Juicer uses for each step.
#
#   tamis run examples/video-curation.yaml --dataset_path videos/
#
# VideoBLIP is a large model that needs the `torch` extra, and is slow without a GPU.
export_path: outputs/video-curation/clips.parquet
export_columns:
  id: clip_id
  clips: videos
  text: text
  caption: caption
  video_duration: video_duration
  video_nsfw_score: video_nsfw_score
  video_motion_score: video_motion_score
  video_frames_aesthetics_score: video_frames_aesthetics_score

process:
  - video_split_by_scene_mapper:
      detector: ContentDetector
      threshold: 27.0
      min_scene_len: 15
  - video_duration_filter:
      min_duration: 2
  - video_extract_frames_mapper:
      frame_sampling_method: uniform
      frame_num: 3
  - video_nsfw_filter:
      hf_nsfw_model: Falconsai/nsfw_image_detection
      frame_field: video_frames
      max_score: 0.5
  - video_motion_score_filter:
      sampling_fps: 2
      min_score: 0.25
  - video_aesthetics_filter:
      hf_scorer_model: shunk031/aesthetics-predictor-v2-sac-logos-ava1-l14-linearMSE
      frame_field: video_frames
      min_score: 0.4
  - video_captioning_from_video_mapper:
      hf_video_blip: kpyu/video-blip-opt-2.7b-ego4d
      frame_field: video_frames
