"""Scores and captions on a GPU, beside transformers. It needs Tamis, its `torch` extra and OpenCV."""

import argparse
import json
import shutil
import sys
import tempfile
from itertools import cycle
from pathlib import Path
from typing import Any

from measure import measure

PEERS = Path(__file__).parent / "peers"
FRAMES = {"frame_sampling_method": "uniform", "frame_num": 3}
TOKENS = 24


def tamis(folder: Path, clips: Path, process: list[Any]) -> tuple[dict[str, Any], list[Any]]:
    """The summary and the rows of a run that remembers nothing."""
    recipe, result = folder / "recipe.yaml", folder / "out.jsonl"
    keys = {"dataset_path": str(clips), "export_path": str(result), "keep_stats_in_res_ds": True, "process": process}
    recipe.write_text(json.dumps(keys))
    measure([sys.executable, "-m", "tamis", "run", recipe, "--restart"])
    summary = json.loads((folder / "out.jsonl.run/summary.json").read_text())
    return summary, list(map(json.loads, result.read_text().splitlines()))


def steps(job: str, models: Path) -> list[Any]:
    frames = {"video_extract_frames_mapper": FRAMES}
    shared: dict[str, Any] = {"frame_field": "video_frames"}
    if job == "captions":
        options = {"hf_video_blip": str(models / "captioner"), "sampling_params": {"max_new_tokens": TOKENS}}
        return [frames, {"video_captioning_from_video_mapper": shared | options}]
    shared |= {"min_score": -99, "max_score": 99}
    return [
        frames,
        {"video_nsfw_filter": shared | {"hf_nsfw_model": str(models / "nsfw")}},
        {"video_aesthetics_filter": shared | {"hf_scorer_model": str(models / "aesthetics"), "score_scale": 1}},
    ]


def compare(job: str, count: int, batches: list[int], cut: list[str], folder: Path, models: Path) -> None:
    clips = folder / job
    clips.mkdir()
    for number, clip in zip(range(count), cycle(cut)):
        # A different end keeps copies from being taken for one another.
        (clips / f"{number:05}.mp4").write_bytes(
            Path(clip).read_bytes() + b"\0\0\0\x0cfree" + number.to_bytes(4, "big")
        )
    summary, rows = tamis(folder, clips, steps(job, models))
    seconds = summary["seconds"] - max(step["load_seconds"] for step in summary["operators"])
    busy = sum(step.get("counters", {}).get("device_microseconds", 0) for step in summary["operators"]) / 1e6
    print(f"{job}, {len(rows)} clips: Tamis {seconds:.1f} s, of which the GPU's thread works {busy:.1f} s", flush=True)
    for batch in batches:
        peer = measure([sys.executable, PEERS / "transformers_gpu.py", job, models, clips, batch, TOKENS]).result()
        print(f"  transformers in batches of {batch}: {peer['seconds']:.1f} s, {peer['seconds'] / seconds:.1f}x")
        if job == "scores":
            for place, name in enumerate(["video_nsfw_score", "video_frames_aesthetics_score"]):
                pairs = zip(rows, peer["results"], strict=True)
                most = max(abs(row["__dj__stats__"][name][0] - scores[place]) for row, scores in pairs)
                print(f"    {name} differs by up to {most:.4f}")
    shutil.rmtree(clips)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, help="a folder of videos, which are cut into clips of 4 s")
    parser.add_argument("--models", type=Path, default=Path("outputs/bench/gpu-models"), help="made if it is missing")
    parser.add_argument("--scores", type=int, default=1000, help="clips to score")
    parser.add_argument("--captions", type=int, default=128, help="clips to caption")
    parser.add_argument("--batches", type=int, nargs="*", default=[1, 32], help="the peer's batch sizes")
    options = parser.parse_args()
    if not options.models.exists():
        measure([sys.executable, PEERS / "gpu_models.py", options.models])
    with tempfile.TemporaryDirectory() as scratch:
        split = {"video_split_by_duration_mapper": {"split_duration": 4, "min_last_split_duration": 2}}
        cut = [row["videos"][0] for row in tamis(Path(scratch), options.videos.resolve(), [split])[1]]
        for job in ("scores", "captions"):
            if count := getattr(options, job):
                compare(job, count, options.batches, cut, Path(scratch), options.models.resolve())


if __name__ == "__main__":
    main()
