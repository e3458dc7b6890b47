"""Measure the de-duplicators of text beside `dj-process`, on two cores and past the start-up of each."""

import argparse
import json
import os
import shlex
import shutil
import sys
import tempfile
from itertools import islice
from pathlib import Path
from typing import Any

from contenders import HERE
from machine import describe_machine, separate_cores
from measure import BenchError, Command, Usage, measure
from report import Cell, Table

MINHASH = "document_minhash_deduplicator"
# The operator, its parameters on English, and those on Chinese, which Data-Juicer can only take by characters.
JOBS: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "minhash": (MINHASH, {}, {"tokenization": "character"}),
    "simhash": ("document_simhash_deduplicator", {}, {"tokenization": "character"}),
    "exact": ("document_deduplicator", {}, {}),
}
START_UP_ROWS = 8


def run(command: Command, source: Path, step: dict[str, Any], scratch: Path) -> tuple[Usage, int]:
    """With the number of rows that it keeps. Nothing is left of an earlier run."""
    folder = scratch / "job"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    os.environ.update(HF_HOME=str(folder / "cache"), DATA_JUICER_CACHE_HOME=str(folder / "cache"))
    recipe = {"dataset_path": str(source), "export_path": str(folder / "out.jsonl"), "np": 2, "process": [step]}
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    usage = measure([*command, folder / "recipe.yaml"], separate_cores()[:2])
    with (folder / "out.jsonl").open("rb") as kept:
        return usage, sum(1 for _ in kept)


def past_start_up(command: Command, source: Path, step: dict[str, Any], scratch: Path) -> tuple[float, Usage, int]:
    with source.open("rb") as lines:
        (scratch / "few.jsonl").write_bytes(b"".join(islice(lines, 0, START_UP_ROWS * 1000, 1000)))
    start_up, _ = run(command, scratch / "few.jsonl", step, scratch)
    usage, kept = run(command, source, step, scratch)
    return usage.wall_s - start_up.wall_s, usage, kept


def rows(arguments: argparse.Namespace, job: str, scratch: Path) -> list[dict[str, Cell]]:
    name, english, chinese = JOBS[job]
    found: list[dict[str, Cell]] = []
    for source, given in [(arguments.english, english), (arguments.chinese, chinese)]:
        peer_s, peer, peer_kept = past_start_up([arguments.dj_process, "--config"], source, {name: given}, scratch)
        for ours in [given, {"lang": "zh"}] if given else [given]:
            timings = [past_start_up([*arguments.tamis, "run"], source, {name: ours}, scratch) for _ in range(3)]
            seconds, usage, kept = sorted(timings, key=lambda timing: timing[0])[1]
            row: dict[str, Cell] = {"Job": job, "Input": f"{source.name}, {source.stat().st_size / 1e6:.0f} MB"}
            row["Tamis's options"] = ", ".join(f"{key}: {value}" for key, value in ours.items())
            row |= {"Tamis s": seconds, "dj-process s": peer_s, "Times": peer_s / seconds}
            row |= {"Tamis MB": usage.peak_mb, "dj-process MB": peer.peak_mb}
            found.append(row | {"Tamis keeps": kept, "dj-process keeps": peer_kept})
            print(found[-1], file=sys.stderr)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench dedup", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("english", type=Path, help="a JSONL file with a `text` in each row")
    add("chinese", type=Path, help="another")
    add("--only", choices=JOBS, action="append", help="default: minhash")
    add("--tamis", type=shlex.split, default=[str(HERE.parent / ".venv/bin/tamis")], metavar="COMMAND")
    peer = str(HERE.parent / ".venv-peers/bin/dj-process")
    add("--dj-process", default=peer, metavar="PATH", help="MinHash needs scipy beside it, and SimHash simhash-pybind")
    arguments = parser.parse_args()
    arguments.english, arguments.chinese = arguments.english.resolve(), arguments.chinese.resolve()
    os.environ.update(DO_NOT_TRACK="1", HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
    # Data-Juicer would install what it misses.
    os.environ.update(PIP_NO_INDEX="1", UV_OFFLINE="1")
    method = f"{describe_machine()}. Wall time less that on a few rows; Tamis's is the median of three."
    with tempfile.TemporaryDirectory() as scratch:
        try:
            found = [row for job in arguments.only or ["minhash"] for row in rows(arguments, job, Path(scratch))]
        except BenchError as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
    print(Table("Duplicates", method, found).markdown())
    return 0


if __name__ == "__main__":
    sys.exit(main())
