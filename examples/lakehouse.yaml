# Curates the table that ingest.yaml writes into a table of clips. Each run takes only the videos that are new.
#   tamis run examples/lakehouse.yaml
dataset_path: paimon://video.sources
export_path: paimon://video.clips
incremental: true
export_columns: {id: clip_id, clips: videos, text: text, video_path: video_path, video_duration: video_duration}
paimon_catalog:
  warehouse: warehouse
  # For DLF:
  # metastore: rest
  # uri: http://cn-beijing-vpc.dlf.aliyuncs.com
  # warehouse: my_catalog
  # token.provider: dlf
  # dlf.region: cn-beijing
  # dlf.access-key-id: ${ACCESS_KEY_ID}
  # dlf.access-key-secret: ${ACCESS_KEY_SECRET}
process:
  - video_split_by_scene_mapper:
  - video_duration_filter: {min_duration: 1}
  - video_motion_score_filter: {min_score: 0.25}
