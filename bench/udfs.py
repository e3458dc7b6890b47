"""Measure ModelArts operators beside the same functions as Daft UDFs, on two cores, and print a Markdown table."""

import argparse
import json
import shutil
import signal
import sys
from pathlib import Path

from contenders import HERE, rows_written
from machine import describe_machine, separate_cores
from measure import BenchError, Command, Usage, measure
from records import Bench, run
from report import Cell, Table

OPERATOR = """
import daft
from modelarts.data.refiner.dataset.dpt import PreTrainText
from modelarts.data.refiner.op.base_op import {base}
from udf_functions import *

class Process({base}):
    def process(self, sample):
        {body}

    @staticmethod
    def __return_extend_columns_type__():
        types = daft.DataType
        return daft.schema.Schema.from_pydict({columns})
"""
DESCRIPTION = '{"size": types.int64(), "level": types.string()}'
# The base class, the body of `process`, and the columns. Daft's job is that of the base class.
JOBS = {
    "Mapper": ("Mapper", 'return describe(sample["title"], sample["content"])', DESCRIPTION),
    "Mapper-dataset": (
        "Mapper",
        "it = PreTrainText.from_dict(sample); return describe(it.title, it.text)",
        DESCRIPTION,
    ),
    "Mapper-whole": ("Mapper", 'return describe(*map(sample.get, ("title", "content")))', DESCRIPTION),
    "Filter": ("Filter", 'return is_wanted(sample["lang"], sample["content"])', "{}"),
    "BatchMapper": ("BatchMapper", 'return lengths(sample["content"])', '{"size": types.int64()}'),
}
DAFT_FORMS = ["threads", "processes"]


def best(commands: list[Command], runs: int, output: Path) -> list[Usage]:
    """Runs the commands in turn, and keeps each one's quickest run. All must write as many rows to `output`."""
    usages, counts = [], set()
    for command in commands * runs:
        # Daft sometimes crashes while Python shuts down, after its output is complete.
        usages.append(measure(command, separate_cores()[:2], (0, -signal.SIGABRT, -signal.SIGSEGV)))
        counts.add(rows_written(output))
        shutil.rmtree(output)
    if len(counts) > 1:
        raise BenchError(f"the numbers of rows differ: {sorted(counts)}")
    return [min(usages[place :: len(commands)], key=lambda usage: usage.wall_s) for place in range(len(commands))]


def row(bench: Bench, name: str) -> dict[str, Cell]:
    source, output, operator = (
        bench.arguments.input or bench.input("articles.jsonl"),
        bench.scratch / "out",
        bench.scratch / name,
    )
    operator.mkdir()
    shutil.copy(HERE / "udf_functions.py", operator)
    base, body, columns = JOBS[name]
    (operator / "process.py").write_text(OPERATOR.format(base=base, body=body, columns=columns))
    recipe = {
        "dataset_path": source,
        "text_keys": "content",
        "export_path": output / "rows.jsonl",
        "process": [{"custom_operator": {"path": operator}}],
    }
    (operator / "recipe.yaml").write_text(json.dumps(recipe, default=str))
    commands: list[Command] = [[*bench.arguments.tamis, "run", operator / "recipe.yaml"]]
    commands += [
        [bench.arguments.peers_python, HERE / "peers/daft_udfs.py", base, form, source, output] for form in DAFT_FORMS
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


def report(bench: Bench, jobs: list[str]) -> None:
    records, runs = bench.arguments.input or f"{bench.arguments.records:,} records", bench.arguments.runs
    method = f"{describe_machine()}. {records}, JSONL in and out; wall time, best of {runs}, two cores."
    print(Table("Python operators", method, [row(bench, name) for name in jobs]).markdown())


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench udfs", description=__doc__, allow_abbrev=False)
    parser.add_argument("--input", type=Path, metavar="JSONL", help="your records, with `title`, `content` and `lang`")
    return run(parser, JOBS, "daft", report)


if __name__ == "__main__":
    sys.exit(main())
