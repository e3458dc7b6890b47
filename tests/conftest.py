import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

TAMIS = [sys.executable, "-m", "tamis"]
pytest_plugins = ["stores", "lakes", "clusters", "databases"]

# No test may reach a real store, or find the keys of one.
for name in [name for name in os.environ if name.startswith(("AWS_", "OSS_", "ALIBABA_"))]:
    del os.environ[name]
os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull)


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    export: Path

    @property
    def rows(self):
        return read_lines(self.export)

    @property
    def rejects(self):
        return read_lines(f"{self.export}.run/rejects.jsonl")

    @property
    def summary(self):
        return json.loads(Path(f"{self.export}.run/summary.json").read_text())

    @property
    def spans(self):
        return [(row["clip_start_frame"], row["clip_end_frame"]) for row in self.rows]

    def step(self, name):
        return next(step for step in self.summary["operators"] if step["name"] == name)

    def stat(self, name):
        return [value for row in self.rows for value in row["__dj__stats__"][name]]


@pytest.fixture
def folder(tmp_path):
    """Where a test puts its input."""
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def tamis(tmp_path):
    """Runs the command in the test's folder, and checks its exit status."""

    def call(*arguments, status=0, export="out/rows.jsonl", **options):
        done = subprocess.run([*TAMIS, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stderr
        return Run(done.returncode, done.stdout, done.stderr, tmp_path / export)

    return call


@pytest.fixture
def run(tmp_path, folder, tamis):
    """Runs steps over `folder`. A step is an operator's name, or a pair of name and parameters."""

    def call(*steps, status=0, export="out/rows.jsonl", arguments=(), **keys):
        process = [{step: None} if isinstance(step, str) else {step[0]: step[1]} for step in steps]
        recipe = {"dataset_path": folder, "export_path": export, "keep_stats_in_res_ds": True, "process": process}
        (tmp_path / "recipe.yaml").write_text(json.dumps(recipe | keys, default=str))
        return tamis("run", "recipe.yaml", *arguments, status=status, export=export)

    return call


@pytest.fixture
def table(folder):
    """Writes rows as a JSONL file in `folder`."""

    def write(*rows):
        (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return folder / "rows.jsonl"

    return write


@dataclass
class Ran:
    folder: Path
    stdout: str
    stderr: str

    def lines(self, name):
        return [json.loads(line) for line in (self.folder / name).read_text().split("\n") if line]

    @property
    def records(self):
        return self.lines("result.jsonl")

    @property
    def failed(self):
        return [reject for reject in self.lines("work/rejects.jsonl") if reject["status"] == "failed"]

    @property
    def summary(self):
        return json.loads((self.folder / "work/summary.json").read_text())


@pytest.fixture
def flow(tamis, tmp_path):
    """Sends `records`, or what `loader` gives, through `processor` to `result.jsonl`, and checks the exit status."""

    def flow(processor="Chain()", records=(), *options, loader=None, status=0, **keys):
        if loader is None:
            (tmp_path / "in.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        nodes = {**keys.pop("nodes", {}), "processor_under_test": processor}
        processor = "Chain(processor_under_test, WriteJson('result.jsonl'))"
        text = {**keys, "nodes": nodes, "loader": loader or "JsonLine('in.jsonl')", "processor": processor}
        (tmp_path / "flow.yaml").write_text(json.dumps(text, ensure_ascii=False))
        done = tamis("run", "flow.yaml", *options, "--work_dir", "work", status=status)
        return Ran(tmp_path, done.stdout, done.stderr)

    return flow
