"""Measure record flows beside DuckDB, as whole processes, and print a Markdown table."""

import argparse
import gzip
import json
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

import articles
from contenders import HERE, OUTPUTS
from machine import describe_machine, separate_cores
from measure import BenchError, Command, Usage, measure
from record_jobs import CONVERSIONS, JOBS
from report import Cell, Table

GENERATORS = {"articles.jsonl": articles.articles, "wide.jsonl": articles.wide, "deep.jsonl": articles.deep}


class Bench:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments, self.scratch = arguments, scratch
        self.duckdb: list[str | Path] = [arguments.peers_python, HERE / "peers/duckdb_query.py"]

    def input(self, name: str) -> Path:
        """The input file called `name`, which is made once."""
        path = OUTPUTS / f"records-{self.arguments.records}" / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            partial = self.scratch / name
            if name in GENERATORS:
                articles.write(partial, GENERATORS[name], self.arguments.records)
            elif name in CONVERSIONS:
                measure([*self.duckdb, CONVERSIONS[name].statement(str(self.input("articles.jsonl")), str(partial))])
            else:
                with self.input(path.stem).open("rb") as plain, gzip.open(partial, "wb", 6) as packed:
                    shutil.copyfileobj(plain, packed)
            partial.rename(path)
        return path

    def best(self, commands: list[tuple[Command, int]], output: Path) -> list[Usage]:
        """Runs the commands in turn, each on so many cores, and keeps each one's quickest run."""
        rounds = []
        for _ in range(self.arguments.runs):
            usages = []
            for command, cores in commands:
                usages.append(measure(command, separate_cores()[:cores]))
                output.unlink(missing_ok=True)
            rounds.append(usages)
        return [min(usages, key=lambda usage: usage.wall_s) for usages in zip(*rounds, strict=True)]

    def row(self, name: str) -> dict[str, Cell]:
        job = JOBS[name]
        source, output, work = str(self.input(job.input)), self.scratch / f"out.{job.output}", self.scratch / "work"
        flow = ["--loader", job.loader(source), "--processor", job.processor(str(output)), "--work_dir", str(work)]
        tamis = [*self.arguments.tamis, "run", "benchmark", *flow]
        one, two, peer = self.best(
            [(tamis, 1), (tamis, 2), ([*self.duckdb, job.statement(source, str(output))], 1)], output
        )
        rows = json.loads((work / "summary.json").read_text())["rows_out"]
        if rows != int(peer.stdout):
            raise BenchError(f"{name}: Tamis wrote {rows} rows and DuckDB {peer.stdout.strip()}")
        return {
            "Job": name,
            "Tamis s": one.wall_s,
            "DuckDB s": peer.wall_s,
            "Ratio": peer.wall_s / one.wall_s,
            "Tamis MB": round(one.peak_mb),
            "DuckDB MB": round(peer.peak_mb),
            "Gain on two cores": one.wall_s / two.wall_s,
        }

    def start_up(self) -> str:
        flow = ["run", "benchmark", "-i", "a", "--processor", "Print", "--work_dir", str(self.scratch / "work")]
        commands: list[tuple[Command, int]] = [([*self.arguments.tamis, *flow], 1), ([self.duckdb[0], "-c", ""], 1)]
        tamis, python = self.best(commands, self.scratch / "nothing")
        return f"A flow of one record takes {tamis.wall_s:.3f} s, and bare Python {python.wall_s:.3f} s."


def run(
    parser: argparse.ArgumentParser, jobs: Collection[str], peer: str, report: Callable[[Bench, list[str]], None]
) -> int:
    """Adds the usual options to `parser`, and has `report` print the figures of the chosen jobs."""
    add = parser.add_argument
    add("--only", choices=jobs, action="append", metavar="JOB", help=f"any of: {'; '.join(jobs)}")
    add("--records", type=int, default=1_000_000, metavar="N", help="default: %(default)s")
    add("--runs", type=int, default=3, metavar="N", help="default: %(default)s")
    add("--tamis", type=shlex.split, default=[str(HERE.parent / ".venv/bin/tamis")], metavar="COMMAND")
    add("--peers-python", default=str(HERE.parent / ".venv-peers/bin/python"), metavar="PATH", help=f"it needs {peer}")
    arguments = parser.parse_args()
    OUTPUTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUTPUTS) as scratch:
        try:
            report(Bench(arguments, Path(scratch)), arguments.only or list(jobs))
        except BenchError as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
    return 0


def report(bench: Bench, jobs: list[str]) -> None:
    records, runs = bench.arguments.records, bench.arguments.runs
    method = f"{describe_machine()}. {records:,} records; wall time, best of {runs}, one core."
    print(Table("Records", method, [bench.row(name) for name in jobs]).markdown())
    print(bench.start_up())


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench records", description=__doc__, allow_abbrev=False)
    return run(parser, JOBS, "duckdb", report)


if __name__ == "__main__":
    sys.exit(main())
