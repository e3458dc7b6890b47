"""The API within its process: threads, Ctrl-C, the exit, and what type checkers see."""

import inspect
import os
import pydoc
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tamis
from tamis import ops
from tamis._api import stub


def script(tmp_path, text):
    (tmp_path / "script.py").write_text(text)
    command = [sys.executable, "script.py"]
    return subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def test_two_threads_run_at_once():
    meeting = threading.Barrier(2, timeout=60)

    def run(start):
        rows = tamis.from_items(range(start, start + 3000))
        return rows.apply(ops.Filter(lambda n: n != start or meeting.wait() >= 0)).map(lambda n: -n).to_list()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, [1, 9000])) == [[-n for n in range(start, start + 3000)] for start in (1, 9000)]


@pytest.mark.parametrize(
    "run",
    [
        "tamis.from_items(itertools.count()).apply(ops.Map(announce)).write('o.jsonl')",
        "tamis.read(ops.Function(lambda: map(announce, itertools.count()))).write('o.jsonl')",
        "tamis.from_items([0]).map(lambda n: time.sleep(600 + announce(n))).write('o.jsonl')",
    ],
    ids=["items", "loader", "worker"],
)
def test_ctrl_c_publishes_nothing_and_the_next_run_works(tmp_path, run):
    child = script(
        tmp_path,
        f"""
import itertools, os, time, tamis
from tamis import ops
def announce(n):
    if n == 0:
        print("begun", flush=True)
    return n
try:
    {run}
except KeyboardInterrupt:
    print(os.path.exists("o.jsonl"), tamis.from_items([1]).map(lambda n: n + 1).write("o.jsonl").rows_out)
""",
    )
    assert child.stdout.readline() == "begun\n"
    os.killpg(child.pid, signal.SIGINT)
    assert child.communicate(timeout=60) == ("False 1\n", "")


def test_a_run_that_is_left_open_does_not_hold_up_the_exit(tmp_path):
    text = (
        "import tamis\nrows = iter(tamis.read(tamis.ops.Random()).apply(tamis.ops.Map(lambda n: 1)))\nprint(next(rows))"
    )
    child = script(tmp_path, text)
    assert (child.communicate(timeout=60), child.returncode) == (("1\n", ""), 0)


def test_the_package_imports_the_api_only_when_it_is_used(tmp_path):
    child = script(tmp_path, "import sys, tamis\nprint([name for name in sys.modules if name.startswith('tamis.')])")
    assert child.communicate(timeout=60) == ("['tamis._native']\n", "")
    assert all(hasattr(tamis, name) for name in tamis.__all__)


def test_signatures_and_manuals_come_from_the_registry():
    shortest = inspect.signature(ops.video_duration_filter).parameters["min_duration"]
    assert (shortest.default, shortest.annotation, shortest.kind) == (0, float, shortest.KEYWORD_ONLY)
    assert str(inspect.signature(ops.Select)).startswith("(*keys")
    assert "min_duration: " in ops.video_duration_filter.__doc__
    assert "video_duration_filter(" in pydoc.plain(pydoc.render_doc(ops))
    with pytest.raises(AttributeError, match="did you mean `Count`"):
        ops.aggs.Cuont()


def test_the_stub_is_current():
    made = Path(tamis.__file__).with_name("ops.pyi").read_text()
    assert made == stub.text(), "run `python -m tamis._api.stub > python/tamis/ops.pyi`"


def test_mypy_finds_a_users_mistakes(tmp_path):
    (tmp_path / "user.py").write_text(
        """import tamis
rows = tamis.read("a.csv", sep=";").apply(tamis.ops.Chain(tamis.ops.Select("a"), tamis.ops.Map(lambda row: row["a"])))
count: int = rows.map(len, workers=1).write("o.jsonl", allow_failed=3, export_columns=["a"]).rows_out
tamis.ops.video_duration_filter(min_duraton=2)
tamis.ops.aggs.Count(target_key=3)
rows.to_list(alow_failed=1)
tamis.raed("a")
"""
    )
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nfollow_imports = silent\n[mypy-numpy.*,pandas.*,pyarrow.*]\nfollow_imports = skip\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "user.py"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in said.splitlines() if ": error:" in line] == ["4", "5", "6", "7"], said
