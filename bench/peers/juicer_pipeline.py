"""Run a recipe on Data-Juicer's own operators: juicer_pipeline.py RECIPE MODELS OUT_DIR VIDEO...

The operators are called directly, which spares Data-Juicer its dataset layer, and each clip becomes a row as it does
in Tamis. Prints a JSON line with the clips kept and the CPU seconds, leaving out imports and model loading.
"""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import yaml
from data_juicer.ops import OPERATORS, Filter
from data_juicer.utils.constant import Fields
from data_juicer.utils.model_utils import get_model

Row = dict[str, Any]


def build_operators(recipe: Path, models: Path, out: Path) -> list[Any]:
    additions: dict[str, dict[str, Any]] = {
        "video_split_by_scene_mapper": {
            "save_dir": str(out),
            "save_field": "clips",
            # Its default, fragmented MP4, is slower and yields no uniform frames.
            "ffmpeg_extra_args": "-c:v libx264 -preset veryfast -crf 22 -c:a aac -f mp4",
        },
        "video_extract_frames_mapper": {"frame_field": "video_frames", "legacy_split_by_text_token": False},
        "video_nsfw_filter": {"hf_nsfw_model": str(models / "nsfw")},
        "video_aesthetics_filter": {"hf_scorer_model": str(models / "aesthetics-v2-linear")},
    }
    return [
        OPERATORS.modules[name](**parameters, **additions.get(name, {}), batch_mode=True, skip_op_error=False)
        for step in yaml.safe_load(recipe.read_text())["process"]
        for name, parameters in step.items()
    ]


def new_row(video: str) -> Row:
    return {"videos": [video], "text": "", Fields.stats: {}, Fields.meta: {}}


def map_row(mapper: Any, row: Row) -> Row:
    columns = mapper.process({name: [value] for name, value in row.items()})
    return {name: value for name, [value] in columns.items()}


def survives(row: Row, operators: Sequence[Any]) -> bool:
    for operator in operators:
        if not isinstance(operator, Filter):
            row |= map_row(operator, row)
        elif not operator.process_single(operator.compute_stats_single(row)):
            return False
    return True


def cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def count_kept(videos: Sequence[str], splitter: Any, *others: Any) -> int:
    with torch.inference_mode():
        clips = [clip for video in videos for clip in map_row(splitter, new_row(video))["clips"]]
        return sum(survives(new_row(clip), others) for clip in clips)


def ready_operators(recipe: str, models: str, out: str) -> list[Any]:
    torch.set_num_threads(1)
    operators = build_operators(Path(recipe), Path(models), Path(out))
    # Modules, models and the pages of their weights all load on first use, so a test pattern goes through first.
    pattern = f"{out}/pattern.mp4"
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=duration=3", pattern], check=True)
    count_kept([pattern], *operators)
    for operator in operators:
        if hasattr(operator, "model_key"):
            get_model(operator.model_key)
    return operators


def main(recipe: str, models: str, out: str, *videos: str) -> None:
    operators = ready_operators(recipe, models, out)
    start = cpu_seconds()
    kept = count_kept(videos, *operators)
    print(json.dumps({"kept": kept, "cpu_s": cpu_seconds() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
