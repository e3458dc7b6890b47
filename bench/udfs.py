"""Measure ModelArts operators beside the same functions as Daft UDFs, on two cores, and print a Markdown table."""

import argparse
import json
import shlex
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from contenders import HERE, OUTPUTS
from machine import describe_machine, separate_cores
from measure import BenchError, Command, Usage, measure
from records import Bench
from report import Cell, Table

OPERATOR = """
import daft
from modelarts.data.refiner.op.base_op import {base}
from udf_functions import *

class Process({base}):
    def process(self, sample):
        return {result}

    @staticmethod
    def __return_extend_columns_type__():
        types = daft.DataType
        return daft.schema.Schema.from_pydict({columns})
"""
# By the operator's base class, its result and its columns.
JOBS = {
    "Mapper": ('describe(sample["title"], sample["content"])', '{"size": types.int64(), "level": types.string()}'),
    "Filter": ('is_wanted(sample["lang"], sample["content"])', "{}"),
    "BatchMapper": ('lengths(sample["content"])', '{"size": types.int64()}'),
}
DAFT_FORMS = ["threads", "processes"]


def best(commands: list[Command], runs: int, output: Path) -> list[Usage]:
    """Runs the commands in turn, and keeps each one's quickest run. All must write as many rows to `output`."""
    usages, counts = [], set()
    for command in commands * runs:
        # Daft sometimes crashes while Python shuts down, after its output is complete.
        usages.append(measure(command, separate_cores()[:2], (0, -signal.SIGABRT, -signal.SIGSEGV)))
        counts.add(sum(map(count_lines, filter(Path.is_file, output.iterdir()))))
        shutil.rmtree(output)
    if len(counts) > 1:
        raise BenchError(f"the numbers of rows differ: {sorted(counts)}")
    return [min(usages[place :: len(commands)], key=lambda usage: usage.wall_s) for place in range(len(commands))]


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def row(bench: Bench, name: str) -> dict[str, Cell]:
    source, output, operator = (
        bench.arguments.input or bench.input("articles.jsonl"),
        bench.scratch / "out",
        bench.scratch / name,
    )
    operator.mkdir()
    shutil.copy(HERE / "udf_functions.py", operator)
    (operator / "process.py").write_text(OPERATOR.format(base=name, result=JOBS[name][0], columns=JOBS[name][1]))
    recipe = {
        "dataset_path": source,
        "export_path": output / "rows.jsonl",
        "process": [{"custom_operator": {"path": operator}}],
    }
    (operator / "recipe.yaml").write_text(json.dumps(recipe, default=str))
    commands: list[Command] = [[*bench.arguments.tamis, "run", operator / "recipe.yaml"]]
    commands += [
        [bench.arguments.peers_python, HERE / "peers/daft_udfs.py", name, form, source, output] for form in DAFT_FORMS
    ]
    tamis, *forms = best(commands, bench.arguments.runs, output)
    daft, form = min(zip(forms, DAFT_FORMS, strict=True), key=lambda it: it[0].wall_s)
    return {
        "Operator": name,
        "Tamis s": tamis.wall_s,
        "Daft s": daft.wall_s,
        "Ratio": daft.wall_s / tamis.wall_s,
        "Tamis CPU s": tamis.cpu_s,
        "Daft CPU s": daft.cpu_s,
        "Tamis MB": round(tamis.peak_mb),
        "Daft MB": round(daft.peak_mb),
        "Daft's quicker form": form,
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench udfs", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--only", choices=JOBS, action="append", metavar="JOB", help=f"any of: {'; '.join(JOBS)}")
    add("--records", type=int, default=1_000_000, metavar="N", help="default: %(default)s")
    add("--input", type=Path, metavar="JSONL", help="your own records, with `title`, `content` and `lang`")
    add("--runs", type=int, default=3, metavar="N", help="default: %(default)s")
    add("--tamis", type=shlex.split, default=[str(HERE.parent / ".venv/bin/tamis")], metavar="COMMAND")
    add("--peers-python", default=str(HERE.parent / ".venv-peers/bin/python"), metavar="PATH", help="it needs daft")
    arguments = parser.parse_args()
    OUTPUTS.mkdir(parents=True, exist_ok=True)
    records = arguments.input or f"{arguments.records:,} records"
    method = f"{describe_machine()}. {records}, JSONL in and out; wall time, best of {arguments.runs}, two cores."
    with tempfile.TemporaryDirectory(dir=OUTPUTS) as scratch:
        bench = Bench(arguments, Path(scratch))
        try:
            print(Table("Python operators", method, [row(bench, name) for name in arguments.only or JOBS]).markdown())
        except BenchError as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
