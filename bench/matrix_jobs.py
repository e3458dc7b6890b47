"""The matrix's jobs, as steps of a recipe. `peers/on_engine.py` has the same jobs for the peers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contenders import HERE

Steps = list[dict[str, Any]]


@dataclass(frozen=True)
class Job:
    steps: Steps | Path
    peer: str
    inputs: dict[str, int]
    """Of each large one, the peer is given one part in so many."""
    everywhere: bool = False
    """Whether it goes through every interface by default, on its first input."""
    same_rows: bool = True
    """Whether the peer must keep as many rows."""


def steps_of(steps: Steps | Path, lang: str = "en") -> Steps:
    """Those of a recipe take `lang` in place of Chinese."""
    if not isinstance(steps, Path):
        return steps
    import yaml

    listed = yaml.safe_load(steps.read_text().replace("lang: zh", f"lang: {lang}"))["process"]
    return [{name: options or {}} for step in listed for name, options in step.items()]


TEXT_RECIPE = HERE.parent / "examples/text-cleaning.yaml"
SCRIPT = "PyAV and OpenCV"
POPULAR = "lambda r: (r.get('views') or 0) >= 100"
SHARP = {"1080p": 5, "4k": 3, "av1": 5}
IMAGE_STEPS: Steps = [
    {"image_shape_filter": {"min_width": 400, "min_height": 300}},
    {"image_aspect_ratio_filter": {"min_ratio": 0.6, "max_ratio": 1.8}},
    {"image_size_filter": {"max_size": "400KB"}},
]
JOBS = {
    "scenes": Job(
        HERE / "model-free.yaml",
        "PySceneDetect, OpenCV and FFmpeg",
        {**SHARP, "hour": 20, "short": 100},
        everywhere=True,
    ),
    "split": Job([{"video_split_by_duration_mapper": {"split_duration": 10}}], "FFmpeg", {"1080p": 2, "hour": 20}),
    "key frames": Job([{"video_split_by_key_frame_mapper": {}}], "FFmpeg", {"av1": 1, "hour": 10}),
    "probe": Job(
        [{"video_duration_filter": {"min_duration": 1}}, {"video_resolution_filter": {"min_height": 64}}],
        "PyAV",
        {"short": 5, "4k": 1, "hour": 1},
    ),
    "frames": Job(
        [{"video_extract_frames_mapper": {"frame_sampling_method": "uniform", "frame_dir": "OUT/frames"}}],
        SCRIPT,
        {"short": 10, "4k": 1, "av1": 1, "hour": 1},
    ),
    "resize": Job(
        [{"video_resize_resolution_mapper": {"max_width": 640, "max_height": 360}}], "FFmpeg", dict.fromkeys(SHARP, 1)
    ),
    "crop": Job(
        [{"video_ffmpeg_wrapped_mapper": {"filter_name": "crop", "filter_kwargs": {"w": 512, "h": 512}}}],
        "FFmpeg",
        {"1080p": 1},
    ),
    "normalize": Job([{"video_normalize_mapper": {"width": 512, "height": 512}}], "FFmpeg", {"1080p": 1}),
    "quality": Job(
        [
            {"video_black_filter": {}},
            {"video_black_border_filter": {}},
            {"video_frozen_filter": {}},
            {"video_blur_filter": {"max_score": 1}},
        ],
        SCRIPT,
        {"short": 10, "1080p": 1, "4k": 1, "hour": 1},
    ),
    "duplicates": Job([{"video_deduplicator": {}}], "PyAV", {"short": 5, "hour": 1}),
    "near duplicates": Job([{"video_near_deduplicator": {}}], SCRIPT, {"short": 10, "4k": 1}, same_rows=False),
    "sounds": Job([{"audio_duration_filter": {"min_duration": 4}}], "PyAV", {"sounds": 1}),
    "images": Job(IMAGE_STEPS, "Data-Juicer", {"images": 10}, everywhere=True),
    "text": Job(TEXT_RECIPE, "Data-Juicer", {"texts": 40}, everywhere=True),
    "project": Job(
        [{"Filter": {"matcher": POPULAR}}, {"Select": {"keys": ["id", "url", "views"]}}],
        "DuckDB",
        {"articles": 1, "wide": 1, "tiny": 1},
        everywhere=True,
    ),
    "distinct": Job(
        [{"Select": {"keys": ["url"]}}, {"Distinct": {"key": "url"}}],
        "DuckDB",
        {"articles": 1, "tiny": 1},
        everywhere=True,
    ),
}
