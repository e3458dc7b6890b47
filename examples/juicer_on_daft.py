"""The video pipeline on Daft, written with operators in Data-Juicer's form.

    tamis run examples/ingest.yaml --dataset_path videos/
    python examples/juicer_on_daft.py

It turns the table `video.sources` into `video.clips`. Whole videos pass from step to step as bytes, so a recipe with
`executor_type: daft` is quicker.
"""

import argparse
import hashlib
from typing import Any

import daft
import tamis
from daft import DataType, col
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
ON_CLIPS = {"video_key": "clips", "skip_op_error": True}
ON_FRAMES = {**ON_CLIPS, "frame_field": MetaKeys.video_frames}
BYTES = DataType.list(DataType.binary())


def as_udf(operator: Any, inputs: list[str], output: str, kind: DataType, gpus: float = 0) -> daft.Expression:
    """The column or the statistic `output` that an operator makes of the columns `inputs`.

    It is null for a row that a filter rejects, or that cannot be processed.
    """

    @daft.cls(gpus=gpus)
    class Adapter:
        @daft.method.batch(return_dtype=kind, batch_size=10)
        def call(self, *columns: daft.Series) -> list[Any]:
            batch = {name: column.to_pylist() for name, column in zip(inputs, columns, strict=True)}
            batch["place"] = list(range(len(columns[0])))
            made = operator(batch)
            if hasattr(operator, "compute_stats"):
                verdicts = zip(made[Fields.stats], operator.process(made), strict=True)
                return [stats[output][0] if is_kept else None for stats, is_kept in verdicts]
            by_place = dict(zip(made.get("place", []), made.get(output, []), strict=True))
            return [by_place.get(place) for place in batch["place"]]

    return Adapter().call(*map(col, inputs))


def step(frame: daft.DataFrame, operator: Any, inputs: list[str], output: str, kind: DataType, gpus: float = 0) -> Any:
    return frame.with_column(output, as_udf(operator, inputs, output, kind, gpus)).where(col(output).not_null())


def finished(row: dict[str, Any]) -> dict[str, Any]:
    [clip], scores = row["clips"], {name: row[name] for name in SCORES}
    return {"id": hashlib.sha256(clip).hexdigest()[:32], "clips": clip, "text": row["text"], **scores}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--warehouse", default="warehouse")
    parser.add_argument("--nsfw", default="Falconsai/nsfw_image_detection")
    parser.add_argument("--aesthetics", default="shunk031/aesthetics-predictor-v2-sac-logos-ava1-l14-linearMSE")
    parser.add_argument("--captioner", default="kpyu/video-blip-opt-2.7b-ego4d")
    parser.add_argument("--gpus", type=float, default=0, help="the share of a GPU for each model")
    options = parser.parse_args()
    catalog = {"warehouse": options.warehouse}
    score, frames = DataType.float64(), ["clips", MetaKeys.video_frames]

    frame = daft.from_arrow(tamis.read("paimon://video.sources", paimon_catalog=catalog).to_arrow())
    split = VideoSplitByKeyFrameMapper(
        video_key="video_bytes",
        save_field="clips",
        output_format="bytes",
        keep_original_sample=False,
        skip_op_error=True,
    )
    frame = step(frame, split, ["video_bytes", "text"], "clips", BYTES).select("clips", "text").explode("clips")
    frame = frame.with_column("clips", daft.functions.to_list(col("clips")))
    frame = step(frame, VideoDurationFilter(min_duration=2, **ON_CLIPS), ["clips"], "video_duration", score)
    extract = VideoExtractFramesMapper(frame_sampling_method="all_keyframes", output_format="bytes", **ON_FRAMES)
    frame = step(frame, extract, ["clips"], MetaKeys.video_frames, DataType.list(BYTES))
    nsfw = VideoNSFWFilter(hf_nsfw_model=options.nsfw, max_score=0.5, **ON_FRAMES)
    frame = step(frame, nsfw, frames, "video_nsfw_score", score, options.gpus)
    frame = step(frame, VideoMotionScoreFilter(min_score=0.25, **ON_FRAMES), frames, "video_motion_score", score)
    looks = VideoAestheticsFilter(hf_scorer_model=options.aesthetics, **ON_FRAMES)
    frame = step(frame, looks, frames, "video_frames_aesthetics_score", score, options.gpus)
    caption = VideoCaptioningFromVideoMapper(hf_video_blip=options.captioner, keep_original_sample=False, **ON_FRAMES)
    frame = step(frame, caption, [*frames, "text"], "text", DataType.string(), options.gpus)
    rows = map(finished, frame.iter_rows())
    print(tamis.from_items(rows).write("paimon://video.clips", paimon_catalog=catalog, export_mode="overwrite"))


if __name__ == "__main__":
    main()
