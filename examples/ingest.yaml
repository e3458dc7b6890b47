# Copies a folder or a bucket of videos into a Paimon table, in the folder `warehouse`. Each run adds the new ones.
#   tamis run examples/ingest.yaml --dataset_path videos/
export_path: paimon://video.sources
export_columns: {text: text, video_path: video_path, video_bytes: videos}
incremental: true
process: []
