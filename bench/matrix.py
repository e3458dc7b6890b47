"""Measure jobs of every kind on generated inputs, through each interface, beside a peer on the same engine."""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from contenders import HERE, OUTPUTS, SIZES, add_programs, choice_list, python_of, ray_head, rows_written, run_pinned
from inputs import INPUTS, folder_of
from machine import describe_machine
from matrix_jobs import JOBS, steps_of
from measure import BenchError, Command, Usage
from report import Cell, Table, compared

INTERFACES = ["command", "python", "ray", "daft"]
QUICK_SECONDS, QUICK_RUNS = 1.0, 3


def warm_input(name: str, amount: int) -> Path:
    """Its folder, once read. Otherwise whoever runs first would pay for fetching it from the disk."""
    folder = folder_of(name, amount)
    for file in filter(Path.is_file, folder.rglob("*")):
        file.read_bytes()
    return folder


@dataclass
class Matrix:
    options: argparse.Namespace
    scratch: Path
    stack: ExitStack
    addresses: dict[str, str] = field(default_factory=dict)

    def address(self, python: str) -> str:
        """That of a Ray cluster whose workers run this Python. Starting it is timed for no one."""
        if python not in self.addresses:
            self.addresses[python] = self.stack.enter_context(ray_head(python, self.options.cores, self.options.cores))
        return self.addresses[python]

    def recipe(self, job: str, source: Path) -> Path:
        keys = {"dataset_path": str(source), "export_path": "OUT/rows.jsonl", "np": self.options.cores}
        path = self.scratch / "recipe.yaml"
        path.write_text(
            json.dumps(keys | {"process": steps_of(JOBS[job].steps)}).replace("OUT/", f"{self.scratch}/out/")
        )
        return path

    def best(self, command: Command, clock: str) -> tuple[Usage, int]:
        """With the number of rows written. What is quick runs several times."""
        usages, out = list[Usage](), self.scratch / "out"
        while not usages or (getattr(usages[0], clock) < QUICK_SECONDS and len(usages) < QUICK_RUNS):
            shutil.rmtree(out, ignore_errors=True)
            out.mkdir()
            usages.append(run_pinned(command, self.options.cores))
        return min(usages, key=lambda usage: getattr(usage, clock)), rows_written(out)

    def tamis(self, interface: str, recipe: Path) -> Command:
        python, run = python_of(self.options.tamis), [*self.options.tamis, "run", recipe]
        if interface == "python":
            return [python, HERE / "through_python.py", recipe]
        if interface == "ray":
            return [*run, "--executor_type", "ray", "--ray_address", self.address(python)]
        return [*run, "--executor_type", "daft"] if interface == "daft" else run

    def cell(self, name: str, source: str, size: str, interface: str) -> dict[str, Cell]:
        job, amount, python = JOBS[name], getattr(INPUTS[source], size), self.options.peers_python
        parts = job.inputs[source] if size == "large" else 1
        # Ray's workers are not children of the command, so their CPU time is not known.
        clock = "wall_s" if interface == "ray" else f"{self.options.clock}_s"
        ours, rows = self.best(self.tamis(interface, self.recipe(name, warm_input(source, amount))), clock)
        engine = ["ray", self.address(python)] if interface == "ray" else ["daft"] if interface == "daft" else []
        recipe = self.recipe(name, warm_input(source, amount // parts))
        theirs, peer_rows = self.best([python, HERE / "peers/on_engine.py", name, recipe, *engine], clock)
        if not rows or (job.same_rows and parts == 1 and rows != peer_rows):
            raise BenchError(f"Tamis wrote {rows} rows and the peer {peer_rows}")
        # Its start-up counts once.
        seconds = getattr(theirs, clock) + (theirs.result()[clock] * (parts - 1) if parts > 1 else 0)
        peer = (
            job.peer
            if not engine
            else interface.title()
            if job.peer == "DuckDB"
            else f"{job.peer} on {interface.title()}"
        )
        label, part = INPUTS[source].label.format(amount), f", from 1/{parts} of the input" * (parts > 1)
        row = compared(f"{name}, {label}, {interface}", getattr(ours, clock), peer + part, seconds)
        return row | {"Rows": rows, "Tamis MB": round(ours.peak_mb)}


def cells(options: argparse.Namespace) -> Iterator[tuple[str, str, str, str]]:
    """Those on Ray come last, so that its clusters take nothing from the others."""
    for interface in sorted(options.interfaces, key=lambda interface: interface == "ray"):
        for name in options.only:
            job = JOBS[name]
            for place, source in enumerate(job.inputs):
                is_usual = interface == "command" or (job.everywhere and place == 0)
                if source in options.inputs and (is_usual or options.every):
                    yield from ((name, source, size, interface) for size in SIZES[options.size])


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench matrix", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--only", **choice_list(JOBS))
    add("--inputs", **choice_list(INPUTS))
    add("--interfaces", **choice_list(INTERFACES))
    add("--size", choices=SIZES, default="both")
    add("--every", action="store_true", help="every job through every interface, not just one of each kind")
    add("--cores", type=int, default=1, metavar="N", help="default: %(default)s")
    add("--clock", choices=["wall", "cpu"], default="wall", help="`cpu` suits a busy machine; Ray is always by wall")
    add_programs(parser)
    options, machine, rows, failures = parser.parse_args(), describe_machine(), [], 0
    OUTPUTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUTPUTS) as scratch, ExitStack() as stack:
        matrix = Matrix(options, Path(scratch), stack)
        for cell in cells(options):
            try:
                rows.append(matrix.cell(*cell))
                print(f"{rows[-1]['Job']}: {rows[-1]['Ratio']:.2f}", file=sys.stderr)
            except BenchError as error:
                failures += 1
                print(f"error: {', '.join(cell)}: {error}", file=sys.stderr)
    if rows:
        method = f"{machine}. Whole processes on {options.cores} core(s), by {options.clock} time."
        print(Table("Jobs, inputs and interfaces", method, sorted(rows, key=lambda row: row["Ratio"])).markdown())
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
