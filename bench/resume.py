"""Measure how much a kill at the halfway point costs, and how quick a run with a tighter threshold is, on two cores."""

import argparse
import shutil
import subprocess
import sys
import time
from pathlib import Path

from contenders import HERE
from machine import describe_machine, separate_cores
from measure import Command, measure
from record_jobs import JOBS as RECORD_JOBS
from records import Bench, run
from report import Cell, Table

EXPORTS = {
    "video to JSONL": "{}/clips.jsonl",
    "video to Parquet": "{}/clips.parquet",
    "video to Paimon": "paimon://a.b",
}
JOBS = [*EXPORTS, "project", "explode"]
TIGHTER = ["--video_motion_score_filter.min_score", "1"]


def command_of(bench: Bench, name: str, folder: Path) -> Command:
    arguments, work = bench.arguments, ["--work_dir", str(folder / "work")]
    if job := RECORD_JOBS.get(name):
        flow = [
            "--loader",
            job.loader(str(bench.input(job.input))),
            "--processor",
            job.processor(f"{folder}/out.jsonl"),
        ]
        return [*arguments.tamis, "run", "benchmark", *flow, *work]
    ends = ["--dataset_path", arguments.videos, "--export_path", EXPORTS[name].format(folder)]
    models = ["--video_nsfw_filter.hf_nsfw_model", arguments.models / "nsfw"]
    models += ["--video_aesthetics_filter.hf_scorer_model", arguments.models / "aesthetics-v2-linear"]
    return [*arguments.tamis, "run", HERE / "scene.yaml", *ends, *models, *work, "--paimon_catalog.warehouse", folder]


def row(bench: Bench, name: str) -> dict[str, Cell]:
    folder, cores = bench.scratch / "job", separate_cores()[:2]
    command, wholes, sums = command_of(bench, name, folder), [], []
    for _ in range(1 if name in EXPORTS else bench.arguments.runs):
        shutil.rmtree(folder, ignore_errors=True)
        wholes.append(measure(command, cores).wall_s)
        shutil.rmtree(folder)
        pinned = ["taskset", "--cpu-list", ",".join(map(str, cores)), *map(str, command)]
        with subprocess.Popen(pinned, stderr=subprocess.DEVNULL) as process:
            time.sleep(wholes[-1] / 2)
            process.kill()
        sums.append(wholes[-1] / 2 + measure(command, cores).wall_s)
    tighter = measure([*command, *TIGHTER, "--export_mode", "overwrite"], cores).wall_s if name in EXPORTS else None
    return {
        "Job": name,
        "Unbroken s": min(wholes),
        "Killed and resumed s": min(sums),
        "Redone": f"{min(sums) / min(wholes) - 1:.0%}",
        "Tighter s": tighter or "",
        "Ratio": min(wholes) / tighter if tighter else "",
    }


def report(bench: Bench, jobs: list[str]) -> None:
    jobs = [name for name in jobs if name not in EXPORTS or (bench.arguments.videos and bench.arguments.models)]
    method = f"{describe_machine()}. {bench.arguments.records:,} records; wall time, two cores."
    print(Table("Resuming", method, [row(bench, name) for name in jobs]).markdown())


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench resume", description=__doc__, allow_abbrev=False)
    parser.add_argument("--videos", type=Path, metavar="FOLDER", help="for the jobs on video")
    parser.add_argument("--models", type=Path, metavar="FOLDER", help="with `nsfw` and `aesthetics-v2-linear`")
    return run(parser, JOBS, "nothing", report)


if __name__ == "__main__":
    sys.exit(main())
