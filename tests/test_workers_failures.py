"""Code that raises, crashes or hangs costs its own row, and mistakes stop the run."""

import ctypes
import itertools
import os
import random
import signal
import subprocess
import sys
import threading
import time

import pytest
import tamis
from hosted import made_by, numbered, step, through
from tamis._worker.contract import Fault, Home

MISHAPS = {
    "ZeroDivisionError": lambda: 1 / 0,
    "SystemExit": sys.exit,
    "exited with status 7": lambda: os._exit(7),
    "SIGSEGV": lambda: ctypes.string_at(0),
    "SIGKILL": lambda: os.kill(os.getpid(), signal.SIGKILL),
}


def in_each_form(function, **how):
    """`function` gives the field `m` from the field `n`."""
    return {
        "row": step(lambda row: {"m": function(row["n"])}, "row", "fields", **how),
        "rows": step(lambda rows: [{"m": function(row["n"])} for row in rows], "rows", "fields", **how),
        "arrow": step(lambda batch: {"m": list(map(function, batch["n"].to_pylist()))}, "arrow", "fields", **how),
    }


@pytest.mark.parametrize("takes", ["row", "rows", "arrow"])
def test_each_mishap_costs_only_its_row(tmp_path, takes):
    mishaps = dict(zip([1, 7, 8, 13, 20], MISHAPS, strict=True))
    acts = {number: MISHAPS[said] for number, said in mishaps.items()}
    done = through(tmp_path, numbered(20), in_each_form(lambda n: acts.get(n, lambda: n * 2)())[takes])
    assert done.column("m") == [2 * n for n in range(1, 21) if n not in mishaps]
    assert done.listed("failed").keys() == mishaps.keys()
    assert all(mishaps[line] in reason for line, reason in done.listed("failed").items())


def test_no_row_is_called_twice_around_crashes(tmp_path):
    seeded = random.Random(3)
    guilty = set(seeded.sample(range(1, 1501), 8))
    sizes = [seeded.choice([0, 10, 300, 300, 70_000 if seeded.random() < 0.05 else 0]) for _ in range(1501)]

    def call(row):
        with open(tmp_path / "calls", "a") as calls:
            calls.write(f"{row['n']}\n")
        return os._exit(1) if row["n"] in guilty else {"text": "x" * sizes[row["n"]]}

    done = through(tmp_path, numbered(1500), step(call, gives="fields"))
    assert done.rows == [{"n": n, "text": "x" * sizes[n]} for n in range(1, 1501) if n not in guilty]
    assert sorted(map(int, (tmp_path / "calls").read_text().split())) == list(range(1, 1501))


@pytest.mark.parametrize("takes", ["row", "rows"])
def test_a_row_that_hangs_passes_the_runs_limit(tmp_path, takes):
    stage = in_each_form(lambda n: time.sleep(600) if n == 3 else n)[takes]
    done = through(tmp_path, numbered(5), stage, python_timeout=1.5)
    assert done.column("m") == [1, 2, 4, 5] and "time limit of 1.5 s" in done.listed("failed")[3]


def test_a_crash_leaves_the_state_of_another_step_alone(tmp_path):
    def make():
        numbers = itertools.count(1)
        return lambda row: {"seen": next(numbers)}

    records = [record | {"padding": "x" * 10_000} for record in numbered(200)]
    crash = step(lambda row: row["n"] % 70 != 1 or os._exit(1), gives="verdict")
    done = through(tmp_path, records, made_by(make, gives="fields", workers=1), crash, np=1)
    assert done.column("seen") == done.column("n") and len(done.rows) == 197


def test_the_limit_is_for_each_row(tmp_path):
    stage = in_each_form(lambda n: time.sleep(0.1) or n, timeout=2, workers=1)["row"]
    assert through(tmp_path, numbered(25), stage).column("m") == list(range(1, 26))


def test_a_crash_is_seen_though_a_child_of_the_worker_lives(tmp_path):
    def crash(row):
        if row["n"] == 1:
            os._exit(3) if os.fork() else time.sleep(600)
        return row

    assert through(tmp_path, numbered(2), step(crash)).rows == [{"n": 2}]


@pytest.mark.parametrize("home", [Home(), Home(in_process=True)])
def test_a_reject_has_the_stage_and_the_users_frames(tmp_path, home):
    def inner(row):
        return row["absent"]

    (reject,) = through(tmp_path, [{}], step(lambda row: inner(row), name="my_stage", home=home)).rejects
    first, *traceback = reject["reason"].splitlines()
    assert reject["operator"] == "my_stage" and first.startswith("KeyError: 'absent' (")
    assert [line.split()[-1] for line in traceback if line.startswith("  File")] == ["<lambda>", "inner"]


def fault(*_):
    raise Fault("it is all wrong", "mend it")


@pytest.mark.parametrize(
    ("stage", "said"),
    [
        (made_by(lambda: open("no-such-weights")), "under_test: FileNotFoundError.*no-such-weights"),  # noqa: SIM115
        (made_by(lambda: os._exit(2)), "exited with status 2"),
        (step(fault), "it is all wrong; mend it"),
        (step(id, home=Home("own", prepare=fault)), "it is all wrong; mend it"),
        (
            step(lambda rows: [True], "rows", "verdict", length_hint="see the loop"),
            "1 item for a batch of 99 rows; see",
        ),
        (step(lambda batch: {"m": batch["n"][:2]}, "arrow", "fields"), "column `m` has 2 items"),
        (step(lambda batch: True, "arrow", "verdict"), "of type `bool`"),
        (step(lambda row: os._exit(1)), "on each of the last 32 rows: .* exited with status 1"),
        (step(lambda row: os._exit(1), gives="records", holds_rows=True), "the rows that it held are lost"),
    ],
)
def test_a_mistake_stops_the_run(tmp_path, stage, said):
    with pytest.raises(tamis.RunError, match=said):
        through(tmp_path, numbered(99), stage)
    assert not (tmp_path / "out.jsonl").exists()


def test_what_cannot_be_pickled_is_refused_before_the_run(tmp_path):
    lock = threading.Lock()
    with pytest.raises(tamis.UsageError, match=r"`under_test` cannot be sent to a worker process.*lock"):
        through(tmp_path, [{}], step(lambda row: lock.locked()))


SCRIPT = """
import os, subprocess, sys, time, tamis

def hang(row):
    child = subprocess.Popen(["sleep", "600"])
    print(os.getpid(), child.pid, flush=True)
    sum(range(10**15))

try:
    tamis.from_items([{}]).map(hang).to_list()
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_busy_workers_and_their_children_end_with_the_engine(tmp_path, sent):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", SCRIPT]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as engine:
        pids = engine.stdout.readline().split()
        os.killpg(engine.pid, sent)
        # The pipe closes once all that inherited it have ended.
        assert engine.communicate(timeout=60)[0] == ("interrupted\n" if sent == signal.SIGINT else "")
    assert len(pids) == 2 and not list(tmp_path.glob("tamis-*/tmp"))
