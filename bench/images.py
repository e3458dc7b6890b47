"""Measure the image filters that need no model beside `dj-process`, on two cores, and print a Markdown table."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from machine import describe_machine, separate_cores
from measure import BenchError, Command, measure

# It keeps Data-Juicer from installing anything.
JUICER = "from tamis._juicer import real; real.restrain(); from data_juicer.tools.process_data import main; main()"
STEPS = {
    "image_shape_filter": {"min_width": 400, "min_height": 300},
    "image_aspect_ratio_filter": {"min_ratio": 0.6, "max_ratio": 1.8},
    "image_size_filter": {"max_size": "400KB"},
}
JOBS = {"all three": list(STEPS), **{name.removesuffix("_filter"): [name] for name in STEPS}}
# The filter that makes them, and their suffix. Most are JPEG, as on the web.
KINDS = [
    ("scale=640:360", "jpg"),
    ("scale=-2:500,crop=375:500", "jpg"),
    ("scale=1280:720", "jpg"),
    ("scale=-2:512,crop=512:512", "jpg"),
    ("scale=500:280", "png"),
]
FEW_ROWS = 4


def make_images(footage: Path, folder: Path) -> list[Path]:
    for number, (graph, suffix) in enumerate(KINDS):
        frames: Command = ["-vf", f"fps=4,{graph}", "-frames:v", 100, "-q:v", 3, folder / f"%03d-{number}.{suffix}"]
        measure(["ffmpeg", "-v", "error", "-i", footage, *frames])
    return sorted(folder.iterdir())


def seconds(command: Command, steps: list[str], images: list[Path], folder: Path) -> tuple[float, list[int]]:
    """The time of one run, and the rows that it keeps."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    rows = (json.dumps({"id": number, "text": "", "images": [str(path)]}) for number, path in enumerate(images))
    (folder / "in.jsonl").write_text("\n".join(rows) + "\n")
    places = {"dataset_path": "in.jsonl", "export_path": "out/rows.jsonl", "ds_cache_dir": "cache"}
    recipe = {key: str(folder / name) for key, name in places.items()}
    settings = {"np": 2, "op_fusion": True, "open_monitor": False, "process": [{it: STEPS[it]} for it in steps]}
    (folder / "recipe.yaml").write_text(json.dumps(recipe | settings))
    wall_s = measure([*command, folder / "recipe.yaml"], separate_cores()[:2]).wall_s
    return wall_s, [json.loads(line)["id"] for line in (folder / "out/rows.jsonl").read_text().splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a folder of images, or a video to take them from")
    parser.add_argument("--juicer", required=True, help="a Python that has Tamis and peers/requirements.txt")
    parser.add_argument("--rows", type=int, default=6000, help="the images are repeated to make this many")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    arguments = parser.parse_args()
    commands = [[sys.executable, "-m", "tamis", "run"], [arguments.juicer, "-c", JUICER, "--config"]]
    with tempfile.TemporaryDirectory() as name:
        scratch, source = Path(name), arguments.source.resolve()
        files = sorted(source.iterdir()) if source.is_dir() else make_images(source, scratch)
        images = [files[number % len(files)] for number in range(arguments.rows)]
        megabytes = sum(path.stat().st_size for path in images) / 1e6
        print(f"{describe_machine()}\n\n{len(images)} rows of {len(files)} files, {megabytes:.0f} MB\n")
        print("| Filters | Tamis, whole run | Data-Juicer, whole run | Its start-up | Times as fast, past that |")
        print("|---|--:|--:|--:|--:|")
        for command in commands:  # So that no measured run reads its code from the disk.
            seconds(command, list(STEPS), images[:FEW_ROWS], scratch / "run")
        for job in arguments.jobs:
            (ours, kept), (theirs, wanted) = (seconds(it, JOBS[job], images, scratch / "run") for it in commands)
            if kept != wanted:
                raise BenchError(f"{job}: Tamis keeps {len(kept)} rows, and Data-Juicer {len(wanted)}")
            start, _ = seconds(commands[1], JOBS[job], images[:FEW_ROWS], scratch / "run")
            print(
                f"| {job} | {ours:.2f} s | {theirs:.1f} s | {start:.1f} s | {(theirs - start) / ours:.1f} |", flush=True
            )


if __name__ == "__main__":
    main()
