"""The video pipeline on Ray Data, written with operators in Data-Juicer's form.

    tamis run examples/ingest.yaml --dataset_path videos/
    python examples/juicer_on_ray.py

It turns the table `video.sources` into `video.clips`. Whole videos pass from step to step as bytes, so a recipe with
`executor_type: ray` is quicker.
"""

import argparse
import hashlib
from functools import partial
from typing import Any

import ray.data
import tamis
from tamis.datajuicer.core.data.ray_dataset import filter_batch
from tamis.datajuicer.ops.filter import (
    VideoAestheticsFilter,
    VideoDurationFilter,
    VideoMotionScoreFilter,
    VideoNSFWFilter,
)
from tamis.datajuicer.ops.mapper import (
    VideoCaptioningFromVideoMapper,
    VideoExtractFramesMapper,
    VideoSplitByKeyFrameMapper,
)
from tamis.datajuicer.utils.constant import Fields, MetaKeys

SCORES = ["video_duration", "video_frames_aesthetics_score", "video_nsfw_score"]
# With half a core each, the three pools leave room for tasks even on two cores.
CORES = 0.5
IN_ARROW = {"batch_format": "pyarrow", "num_cpus": CORES}
ON_CLIPS = {"video_key": "clips", "skip_op_error": True}
ON_FRAMES = {**ON_CLIPS, "frame_field": MetaKeys.video_frames}


def each_clip(row: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"clips": [clip], "text": row["text"]} for clip in row["clips"]]


def finished(row: dict[str, Any]) -> dict[str, Any]:
    [clip], scores = row["clips"], {name: row[Fields.stats][name][0] for name in SCORES}
    return {"id": hashlib.sha256(clip).hexdigest()[:32], "clips": clip, "text": row["text"], **scores}


def step(data: ray.data.Dataset, operator: Any, gpus: float | None = None) -> ray.data.Dataset:
    """An operator with a model is given as a class, which Ray constructs once in each actor of a pool."""
    if gpus is None:
        data = data.map_batches(operator, batch_size=10, **IN_ARROW)
    else:
        data = data.map_batches(
            type(operator),
            fn_constructor_args=operator._init_args,
            fn_constructor_kwargs=operator._init_kwargs,
            batch_size=10,
            compute=ray.data.ActorPoolStrategy(min_size=1, max_size=50),
            num_gpus=gpus,
            **IN_ARROW,
        )
    if not hasattr(operator, "compute_stats"):
        return data
    return data.map_batches(partial(filter_batch, filter_func=operator.process), **IN_ARROW)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--warehouse", default="warehouse")
    parser.add_argument("--nsfw", default="Falconsai/nsfw_image_detection")
    parser.add_argument("--aesthetics", default="shunk031/aesthetics-predictor-v2-sac-logos-ava1-l14-linearMSE")
    parser.add_argument("--captioner", default="kpyu/video-blip-opt-2.7b-ego4d")
    parser.add_argument("--gpus", type=float, default=0, help="the share of a GPU for each model")
    options = parser.parse_args()
    catalog = {"warehouse": options.warehouse}

    data = ray.data.from_arrow(tamis.read("paimon://video.sources", paimon_catalog=catalog).to_arrow())
    split = VideoSplitByKeyFrameMapper(
        video_key="video_bytes",
        save_field="clips",
        output_format="bytes",
        keep_original_sample=False,
        skip_op_error=True,
    )
    data = step(data, split).flat_map(each_clip, num_cpus=CORES)
    data = step(data, VideoDurationFilter(min_duration=2, **ON_CLIPS))
    data = step(
        data, VideoExtractFramesMapper(frame_sampling_method="all_keyframes", output_format="bytes", **ON_FRAMES)
    )
    data = step(data, VideoNSFWFilter(hf_nsfw_model=options.nsfw, max_score=0.5, **ON_FRAMES), options.gpus)
    data = step(data, VideoMotionScoreFilter(min_score=0.25, **ON_FRAMES))
    data = step(data, VideoAestheticsFilter(hf_scorer_model=options.aesthetics, **ON_FRAMES), options.gpus)
    caption = VideoCaptioningFromVideoMapper(hf_video_blip=options.captioner, keep_original_sample=False, **ON_FRAMES)
    rows = step(data, caption, options.gpus).map(finished, num_cpus=CORES).iter_rows()
    print(tamis.from_items(rows).write("paimon://video.clips", paimon_catalog=catalog, export_mode="overwrite"))


if __name__ == "__main__":
    main()
