"""How Tamis and each peer are started."""

import json
import shlex
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from machine import separate_cores
from measure import BenchError, Command, Usage, measure

HERE = Path(__file__).resolve().parent
OUTPUTS = HERE.parent / "outputs" / "bench"
SOME_ROWS_FAILED = 3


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
