"""How Tamis and each peer are started."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from machine import separate_cores
from measure import BenchError, Command, Usage, measure

HERE = Path(__file__).resolve().parent
OUTPUTS = HERE.parent / "outputs" / "bench"
SOME_ROWS_FAILED = 3
SIZES = {"small": ["small"], "large": ["large"], "both": ["small", "large"]}

# None reports its use, Ray stays on loopback, and Data-Juicer cannot install what it misses.
os.environ.update(DO_NOT_TRACK="1", HF_HUB_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0", DAFT_PROGRESS_BAR="0")
os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", PIP_NO_INDEX="1", UV_OFFLINE="1", UV_NO_CACHE="1")


def add_programs(parser: argparse.ArgumentParser) -> None:
    tamis, peers, add = HERE.parent / ".venv/bin/tamis", HERE.parent / ".venv-peers/bin/python", parser.add_argument
    add("--tamis", type=shlex.split, default=[str(tamis)], metavar="COMMAND", help="with its `python` beside it")
    add("--peers-python", default=str(peers), metavar="PATH", help="a Python with bench/peers/requirements.txt")


def python_of(tamis: list[str]) -> str:
    return str(Path(tamis[0]).with_name("python"))


def choice_list(names: Collection[str]) -> dict[str, Any]:
    """The keywords of an option that takes some of `names`, with commas between them, and by default all."""

    def chosen(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(names):
            raise argparse.ArgumentTypeError(f"there is no `{min(unknown)}`; choose from {', '.join(names)}")
        return text.split(",")

    return {"type": chosen, "default": list(names), "metavar": "NAME,…", "help": f"any of: {', '.join(names)}"}


@contextmanager
def ray_head(python: str, cpus: int, cores: int = 2) -> Iterator[str]:
    """Gives the address of a Ray cluster that claims to have `cpus`, and runs on `cores`."""
    pin = ["taskset", "--cpu-list", ",".join(map(str, separate_cores()[:cores]))]
    command = [*pin, python, str(HERE / "peers/ray_head.py"), str(cpus)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as head:
        assert head.stdout
        if not (address := head.stdout.readline().strip()):
            raise BenchError(f"{python} could not start Ray")
        yield address


@dataclass(frozen=True)
class TamisRun:
    usage: Usage
    rows: list[dict[str, Any]]
    operators: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Contenders:
    tamis: list[str]
    peers_python: str
    other_peers: dict[str, str]
    given_models: Path | None
    scratch: Path

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    @cached_property
    def models(self) -> Path:
        if self.given_models:
            return self.given_models
        folder = OUTPUTS / "models"
        if not folder.exists():
            print(f"Building stand-in models in {folder}", file=sys.stderr)
            unfinished = self.new_folder()
            measure([self.peers_python, HERE / "peers" / "standin_models.py", unfinished])
            unfinished.rename(folder)
        return folder

    def model_overrides(self) -> list[str | Path]:
        nsfw, aesthetics = self.models / "nsfw", self.models / "aesthetics-v2-linear"
        return ["--video_nsfw_filter.hf_nsfw_model", nsfw, "--video_aesthetics_filter.hf_scorer_model", aesthetics]

    def run_tamis(self, recipe: str, dataset: Path, overrides: Command = (), cores: int = 1) -> TamisRun:
        """Measure the whole process, with a fresh work folder."""
        export = self.new_folder() / "out.jsonl"
        options: Command = ["--dataset_path", dataset, "--export_path", export, "--np", cores, *overrides]
        usage = run_pinned([*self.tamis, "run", HERE / recipe, *options], cores, SOME_ROWS_FAILED)
        summary = json.loads(Path(f"{export}.run", "summary.json").read_text())
        rows = [json.loads(line) for line in export.read_bytes().splitlines()]
        return TamisRun(usage, rows, {operator["name"]: operator for operator in summary["operators"]})

    def run_peer(self, script: str, *arguments: str | Path | int) -> Usage:
        return run_pinned([self.peers_python, HERE / "peers" / script, *arguments])

    def run_other_peer(self, name: str, videos: list[Path]) -> Usage:
        command: list[str | Path] = []
        out = self.new_folder()
        for word in shlex.split(self.other_peers[name]):
            filled = word.replace("{out}", str(out)).replace("{models}", str(self.models))
            command += videos if word == "{videos}" else [filled]
        return run_pinned(command)


def run_pinned(command: Command, cores: int = 1, *other_statuses: int) -> Usage:
    usable = separate_cores()
    if len(usable) < cores:
        raise BenchError(f"this needs {cores} cores, and the process may use {len(usable)}")
    print(f"Running on {cores} core(s): {shlex.join(map(str, command))[:200]}", file=sys.stderr)
    return measure(command, usable[:cores], (0, *other_statuses))


def rows_written(folder: Path) -> int:
    """The lines of `rows.jsonl`, or of the files that Ray or Daft named themselves."""
    rows = 0
    for path in [*folder.glob("rows.jsonl")] or folder.glob("*.json"):
        with path.open("rb") as file:
            rows += sum(1 for _ in file)
    return rows
