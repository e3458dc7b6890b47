"""Steps of the workers' contract as stages of a pipeline."""

import json
from dataclasses import dataclass

import pytest
import tamis
from tamis._worker.contract import Home, Step

LOCAL = Home("local", in_process=True)
either_home = pytest.mark.parametrize("home", [Home(), LOCAL], ids=["worker", "in_process"])


@dataclass
class Stage:
    steps: list

    def __tamis_steps__(self, planner):
        return self.steps


def step(function, takes="row", gives="record", name="under_test", **how):
    return Stage([Step(name, lambda: function, takes, gives, **how)])


def made_by(make, takes="row", gives="record", name="under_test", **how):
    return Stage([Step(name, make, takes, gives, **how)])


@dataclass
class Result:
    lines: list
    rejects: list
    summary: dict

    @property
    def rows(self):
        return list(map(json.loads, self.lines))

    def column(self, name):
        return [row.get(name) for row in self.rows]

    def listed(self, status):
        """The reasons, by the line of the input."""
        rejects = (reject for reject in self.rejects if reject["status"] == status)
        return {int(reject["source"].split(" ")[0].rpartition(":")[2]): reject["reason"] for reject in rejects}

    def step(self, name):
        return next(step for step in self.summary["operators"] if step["name"] == name)


def through(folder, source, *stages, **options):
    """Writes `folder/out.jsonl` from a path, or from records or lines, with any number of rows allowed to fail."""
    if isinstance(source, list):
        lines = (record if isinstance(record, str) else json.dumps(record) for record in source)
        source = folder / "in.jsonl"
        source.write_text("".join(line + "\n" for line in lines))
    tamis.read(source).apply(*stages).write(folder / "out.jsonl", allow_failed="100%", **options)
    work = folder / "out.jsonl.run"
    rejects = list(map(json.loads, (work / "rejects.jsonl").read_bytes().splitlines()))
    return Result(
        (folder / "out.jsonl").read_bytes().splitlines(), rejects, json.loads((work / "summary.json").read_text())
    )


def numbered(count):
    return [{"n": number} for number in range(1, count + 1)]
