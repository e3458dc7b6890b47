# The seven steps of video-curation.yaml on two small models (1.8 GB), without PyTorch.
#
#   tamis run examples/quickstart.yaml --dataset_path videos/
export_path: outputs/quickstart/clips.jsonl
keep_stats_in_res_ds: true

process:
  - video_split_by_scene_mapper:
  - video_duration_filter:
      min_duration: 2
  - video_extract_frames_mapper:
      frame_sampling_method: uniform
      frame_num: 3
  # A light screen, not an NSFW classifier. For real safety filtering use video_nsfw_filter.
  - video_prompt_score_filter:
      stat_name: video_safety_score
      positive: [an everyday scene, a landscape, a city street, people wearing clothes, an animal, a cartoon, an object]
      negative: [nudity, pornography, blood and gore]
      frame_field: video_frames
      min_score: 0.5
  - video_motion_score_filter:
      min_score: 0.25
  - video_prompt_score_filter:
      stat_name: video_looks_score
      positive: [a sharp and well-lit photo, a detailed scene from a film]
      negative: [a blocky and pixelated picture, a blank screen]
      frame_field: video_frames
      min_score: 0.3
  - video_captioning_from_vlm_mapper:
      hf_model: HuggingFaceTB/SmolVLM2-256M-Video-Instruct
      frame_field: video_frames
