# Videos listed with their titles in a CSV file, as Excel saves it on a Chinese Windows. Each clip keeps its title.
#
#   tamis run examples/titled-videos.yaml    # on the sample videos, which scripts/demo downloads
#   tamis run examples/titled-videos.yaml --dataset_path my.csv --media_root my-videos/
dataset_path: examples/titles.csv
encoding: gbk
video_key: 文件名
text_keys: 标题
media_root: outputs/sample-videos
export_path: outputs/titled-videos/clips.jsonl

process:
  - FieldsNonEmpty: [标题]
  - video_split_by_scene_mapper:
  - video_duration_filter:
      min_duration: 2
  - video_motion_score_filter:
      min_score: 0.25
  - video_captioning_from_vlm_mapper:
      hf_model: HuggingFaceTB/SmolVLM2-256M-Video-Instruct
  - RenameFields: {文件名: clip, 标题: title}
