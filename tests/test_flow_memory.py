"""The whole process stays within `--memory_limit` on data several times as large."""

import json
import subprocess
import sys

import pytest

ROWS = 1_000_000
# A process starts with its parent's peak, so a small one stands between the tests and the run.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "in.jsonl"
    line = '{"half": %d, "pair": %d, "text": "%07d' + "x" * 470 + '"}\n'
    with path.open("w") as file:
        file.writelines(line % (row % 2, row * 7919 % (ROWS // 2), row) for row in range(ROWS))
    assert path.stat().st_size > 500 * 10**6
    yield path
    path.unlink()


@pytest.mark.parametrize(
    ("steps", "lines", "limit_mb"),
    [
        ("Group('half', False)", 2, 100),
        ("Group('half', False), Flat(key='values')", ROWS, 100),
        ("Group('pair', False)", ROWS // 2, 100),
        ("Distinct('text'), Sort(key='pair')", ROWS, 100),
    ],
)
def test_peak_memory(tmp_path, large, steps, lines, limit_mb):
    flow = {"loader": f"JsonLine({str(large)!r})", "processor": f"Chain({steps}, WriteJson('out.jsonl'))"}
    (tmp_path / "flow.yaml").write_text(json.dumps(flow))
    command = ["-m", "tamis", "run", "flow.yaml", "--memory_limit", f"{limit_mb}MB", "--np", "2", "--work_dir", "work"]
    peak_kib = subprocess.check_output([sys.executable, "-c", MEASURE, sys.executable, *command], cwd=tmp_path)
    assert int(peak_kib) * 1024 < limit_mb * 10**6
    output = tmp_path / "out.jsonl"
    assert output.stat().st_size >= large.stat().st_size
    with output.open("rb") as file:
        assert sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b"")) == lines
    output.unlink()
