"""What the host does with each form of step."""

import json
import os
import time

import numpy as np
import pyarrow as pa
import pytest
import tamis
from hosted import Stage, either_home, made_by, numbered, step, through
from tamis._worker.contract import Drop, Fault, Held, Home, Step

two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")


@either_home
def test_each_kind_of_result(tmp_path, home):
    done = through(
        tmp_path,
        numbered(8),
        step(lambda row: row["n"] != 1, gives="verdict", home=home),
        step(
            lambda row: Drop("two", {"__dj__stats__": {"x": 2}}) if row["n"] == 2 else {"m": 1},
            gives="fields",
            home=home,
        ),
        step(lambda row: None if row["n"] == 3 else {"first": 0, **row}, home=home),
        step(
            lambda row: ({**row, "k": k} for k in range(row["n"] - 4)) if row["n"] < 7 else [row],
            gives="records",
            home=home,
        ),
        step(lambda rows: [row["n"] != 7 for row in rows], "rows", "verdict", home=home),
        step(lambda rows: {"m": np.array([row["n"] for row in rows]) * 2}, "rows", "fields", home=home),
    )
    assert [list(row.items()) for row in done.rows] == [
        [("first", 0), ("n", 5), ("m", 10), ("k", 0)],
        [("first", 0), ("n", 6), ("m", 12), ("k", 0)],
        [("first", 0), ("n", 6), ("m", 12), ("k", 1)],
        [("first", 0), ("n", 8), ("m", 16)],
    ]
    assert sorted(done.listed("dropped")) == [1, 2, 3, 4, 7]
    assert next(it for it in done.rejects if it["reason"] == "two")["__dj__stats__"] == {"x": 2}


@either_home
def test_arrow_columns_are_built_only_when_read(tmp_path, home):
    def lengths(batch):
        import pyarrow.compute as pc

        assert isinstance(batch, dict) and list(batch) == ["text", "mixed", "rare"]
        return {"length": pc.utf8_length(batch["text"]), "built": [list(batch.fetched)] * 3}

    records = [{"text": "ab", "mixed": 1}, {"text": None, "mixed": {"a": [1]}}, {"mixed": "x", "rare": 2**70}, [1]]
    done = through(tmp_path, records, step(lengths, "arrow", "fields", home=home))
    assert done.rows == [it | {"length": n, "built": ["text"]} for it, n in zip(records, [2, None, None], strict=False)]
    assert "not an object" in done.listed("failed")[4]


@pytest.mark.parametrize(
    "function",
    [
        lambda batch: batch,
        lambda batch: {**batch},
        lambda batch: batch.copy(),
        lambda batch: pa.table(batch),
        lambda batch: pa.table(batch).to_pandas(),
        lambda batch: {name: batch.pop(name) for name in list(batch)},
    ],
)
def test_columns_that_come_back_unchanged_leave_the_records_alone(tmp_path, function):
    records = [{"mixed": 1, "o": {"a": "x"}}, {"mixed": "one", "o": {"b": "y"}, "rare": "z"}]
    assert through(tmp_path, records, step(function, "arrow", "batch")).rows == records


def test_a_batch_may_give_any_number_of_records(tmp_path):
    done = through(
        tmp_path,
        numbered(10),
        step(lambda batch: pa.table(batch).slice(1), "arrow", "batch", batch_size=5),
        step(lambda rows: [{"sum": sum(row["n"] for row in rows)}], "rows", "batch", batch_size=4),
    )
    assert done.rows == [{"sum": 14}, {"sum": 34}]


def test_absent_columns_are_filled_for_the_call_only(tmp_path):
    records = [{"a": 1}] * 50 + [{"b": 2}]
    done = through(tmp_path, records, step(lambda row: row | {"keys": sorted(row)}, fills_columns=True))
    assert done.rows == [record | {"keys": ["a", "b"]} for record in records]


def test_one_worker_gets_every_row_in_order(tmp_path):
    def make():
        seen = iter(range(1, 10**6))
        return lambda row: {"seen": next(seen)}

    records = [record | {"padding": "x" * 300} for record in numbered(3000)]
    assert through(tmp_path, records, made_by(make, gives="fields", workers=1)).column("seen") == list(range(1, 3001))


@two_cores
def test_a_few_slow_rows_are_spread_over_the_workers(tmp_path):
    def meet(row):
        (tmp_path / f"pid-{os.getpid()}").touch()
        while len(list(tmp_path.glob("pid-*"))) < 2:
            time.sleep(0.01)
        return {"pid": os.getpid(), "threads": os.environ["OMP_NUM_THREADS"]}

    done = through(tmp_path, numbered(6), step(meet, gives="fields", timeout=60), np=2)
    assert done.column("n") == [1, 2, 3, 4, 5, 6] and len(set(done.column("pid")) - {os.getpid()}) == 2
    assert set(done.column("threads")) == {os.environ.get("OMP_NUM_THREADS", "1")}


class Longest:
    """Keeps the three longest texts."""

    def __init__(self, closed):
        self.rows, self.closed = [], closed

    def __call__(self, rows):
        self.rows += rows
        return []

    def flush(self):
        least = sorted(len(row["text"]) for row in self.rows)[-3]
        for place, row in enumerate(self.rows):
            yield Held(place, row if len(row["text"]) >= least else Drop("short"))
        yield {"text": "the end"}

    def close(self):
        self.closed.write_text(str(len(self.rows)))


@either_home
def test_held_rows_come_out_at_the_end_and_keep_their_places(tmp_path, home):
    records = [{"text": "x" * (number % 1000)} for number in range(3000)]
    holder = made_by(lambda: Longest(tmp_path / "closed"), "rows", "batch", holds_rows=True, home=home)
    done = through(
        tmp_path, records, holder, step(lambda row: 1 / (len(row["text"]) - 999), gives="verdict", name="later")
    )
    assert done.rows == [{"text": "the end"}] and sorted(done.listed("failed")) == [1000, 2000, 3000]
    assert done.step("under_test")["dropped"] == 2997 and (tmp_path / "closed").read_text() == "3000"


def test_steps_of_a_home_share_its_workers_and_are_made_in_order(tmp_path):
    def maker(name):
        def make():
            os.environ["MADE"] += name
            return lambda row: {name: os.environ["MADE"]}

        return make

    home = Home("own", prepare=lambda: os.environ.update(MADE="-"), single=True)
    stage = Stage([Step(name, maker(name), "row", "fields", home, workers=1) for name in "abc"])
    assert through(tmp_path, [{}], stage).rows == [dict.fromkeys("abc", "-abc")]


def test_the_planner_can_ask_a_worker():
    class Asking:
        def __tamis_steps__(self, planner):
            with pytest.raises(Fault, match="exited with status 9"):
                planner.ask(Home(), lambda: os._exit(9))
            with pytest.raises(Fault, match="ZeroDivisionError"):
                planner.ask(Home(), lambda: 1 / 0)
            asked = planner.ask(Home(), os.getpid)
            return [Step("same", lambda: lambda row: asked == os.getpid(), "row", "record")]

    assert tamis.from_items([{}]).apply(Asking()).to_list(np=1) == [True]


def test_what_workers_print_is_shown_and_they_read_no_input(tmp_path, capfd):
    def chat(row):
        print("from the worker", json.dumps(os.read(0, 10).decode()))
        return row

    assert through(tmp_path, numbered(1), step(chat)).rows == numbered(1)
    assert 'from the worker ""' in capfd.readouterr().out
