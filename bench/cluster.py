"""Measure Tamis on Ray and on Daft, on two cores of this machine."""

import argparse
import json
import os
import shutil
import tempfile
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from contenders import HERE, OUTPUTS, Contenders, add_programs, choice_list, python_of, ray_head
from footage import ffmpeg
from machine import describe_machine, separate_cores
from measure import Command, Usage, is_past_start_up, measure
from report import Cell, Table, compared

WAITERS, WAIT_SECONDS, WAITS = 16, 0.25, 4000
WAITING = f"""
import os, time
from modelarts.data.refiner.op.base_op import Mapper

class Process(Mapper):
    def process(self, sample):
        start = time.time()
        time.sleep({WAIT_SECONDS})
        return {{"start": start, "end": time.time(), "worker": os.getpid()}}
"""


@dataclass(frozen=True)
class Bench:
    contenders: Contenders
    videos: Path

    def run(self, keys: dict[str, Any], options: Command = ()) -> tuple[Usage, list[Any]]:
        """Runs a recipe or a flow in a new folder, where it writes `out.jsonl`."""
        folder = self.contenders.new_folder()
        text = json.dumps(keys | {"work_dir": "OUT/work"}, default=str).replace("OUT/", f"{folder}/")
        (folder / "job.yaml").write_text(text)
        usage = measure([*self.contenders.tamis, "run", folder / "job.yaml", *options], separate_cores()[:2])
        with open(folder / "out.jsonl") as lines:
            rows = [json.loads(line) for line, _ in zip(lines, range(WAITS), strict=False)]
        shutil.rmtree(folder)
        return usage, rows

    def ray(self, cpus: int) -> AbstractContextManager[str]:
        return ray_head(python_of(self.contenders.tamis), cpus)


def pipeline(bench: Bench) -> Table:
    contenders, rows, tiny = bench.contenders, list[dict[str, Cell]](), bench.contenders.new_folder()
    for name in "ab":
        ffmpeg("-f", "lavfi", "-i", "testsrc2=duration=0.2:size=64x64", tiny / f"{name}.mp4")
    command: Command = [
        contenders.peers_python,
        HERE / "peers/juicer_on_ray.py",
        HERE / "scene.yaml",
        contenders.models,
    ]
    peer = measure([*command, contenders.new_folder(), *bench.videos.iterdir()], separate_cores()[:2]).result()

    def tamis(name: str, *options: str) -> None:
        overrides: Command = [*contenders.model_overrides(), *options]
        start, whole = (contenders.run_tamis("scene.yaml", videos, overrides, 2) for videos in (tiny, bench.videos))
        is_past = is_past_start_up(whole.usage.wall_s, start.usage.wall_s)
        seconds = whole.usage.wall_s - start.usage.wall_s * is_past
        row = compared(name + ", with its start-up" * (not is_past), seconds, "Data-Juicer on Ray", peer["wall_s"])
        rows.append(row | {"Start-up s": start.usage.wall_s, "Clips kept": f"{len(whole.rows)} and {peer['kept']}"})

    tamis("One process")
    tamis("Daft", "--executor_type", "daft")
    with bench.ray(2) as address:
        tamis("Ray", "--executor_type", "ray", "--ray_address", address)
        tamis("Daft on Ray", "--executor_type", "daft", "--ray_address", address)
    return Table("The pipeline", "Past start-up, which is the time for two videos too short to keep.", rows)


def waiting(bench: Bench) -> Table:
    folder, rows = bench.contenders.new_folder(), list[dict[str, Cell]]()
    (folder / "process.py").write_text(WAITING)
    (folder / "in.jsonl").write_text("".join(f'{{"n": {number}}}\n' for number in range(WAITS)))
    keys = {"dataset_path": folder / "in.jsonl", "export_path": "OUT/out.jsonl"}
    with bench.ray(WAITERS) as address:
        for executor in ("ray", "daft"):
            cluster = {"executor_type": executor, "ray_address": address}
            usage, waits = bench.run({**keys, **cluster, "process": [{"custom_operator": {"path": folder}}]})
            firsts = {wait["worker"]: wait["start"] for wait in sorted(waits, key=lambda wait: -wait["start"])}
            start, end = max(firsts.values()), max(wait["end"] for wait in waits)
            busy = sum(max(0, wait["end"] - max(wait["start"], start)) for wait in waits)
            efficiency = f"{busy / (WAITERS * (end - start)):.0%}"
            rows.append(
                {"Executor": executor, "Workers": len(firsts), "Efficiency": efficiency, "Whole s": usage.wall_s}
            )
    return Table("Waiting", f"{WAITS} waits of {WAIT_SECONDS} s, from when the last worker has begun.", rows)


def memory(bench: Bench) -> Table:
    video, rows = min(bench.videos.iterdir(), key=os.path.getsize), list[dict[str, Cell]]()
    jobs = {
        "References to videos": "Filter(lambda r: r['n'] % 10000 == 0), video_duration_filter()",
        "Distinct and Group": "Distinct('n'), Group('pair', False), aggs.Count()",
    }
    with bench.ray(2) as address:
        for name, steps in jobs.items():
            rows.append({"Job": name})
            for count in (100_000, 2_000_000):
                path = bench.contenders.scratch / "references.jsonl"
                with open(path, "w") as out:
                    out.writelines(
                        json.dumps({"videos": [str(video)], "n": n, "pair": n // 2}) + "\n" for n in range(count)
                    )
                flow = {
                    "loader": f"JsonLine({str(path)!r})",
                    "processor": f"Chain({steps}, WriteJson('OUT/out.jsonl'))",
                }
                usage, _ = bench.run({**flow, "executor_type": "ray", "ray_address": address})
                rows[-1] |= {f"MB at {count:,}": usage.peak_mb, f"s at {count:,}": usage.wall_s}
    return Table("The driver's memory", "On Ray.", rows)


def main() -> None:
    sections = {section.__name__: section for section in (pipeline, waiting, memory)}
    parser = argparse.ArgumentParser(prog="scripts/bench cluster", description=__doc__, allow_abbrev=False)
    parser.add_argument("videos", type=Path, help="a folder of videos")
    parser.add_argument("--only", **choice_list(sections))
    parser.add_argument("--models", type=Path, help="with `nsfw` and `aesthetics-v2-linear`; by default stand-ins")
    add_programs(parser)
    options = parser.parse_args()
    OUTPUTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUTPUTS) as scratch:
        models = options.models and options.models.resolve()
        contenders = Contenders(options.tamis, options.peers_python, {}, models, Path(scratch))
        print(describe_machine())
        for name in options.only:
            print(sections[name](Bench(contenders, options.videos.resolve())).markdown(), flush=True)


if __name__ == "__main__":
    main()
