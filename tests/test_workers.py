"""What the host does with each form of step, and with the values that cross to it."""

import datetime
import decimal
import json
import math
import os
import random
import time
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tamis
from hosted import Stage, made_by, numbered, step, through
from tamis._modelarts.sdk import Messages, PreTrainText
from tamis._worker.contract import Drop, Fault, Held, Home, Step
from tamis._worker.reads import fields_read

LOCAL = Home("local", in_process=True)
either_home = pytest.mark.parametrize("home", [Home(), LOCAL], ids=["worker", "in_process"])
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


def random_value(seeded, depth=0):
    scalars = [None, True, 0, -(2**63), 2**64 + 1, -(10**40), 1.0, -0.0, 1e300, math.inf, "", "é中\n😀" * 9, b"\0\xff"]
    items = lambda: [random_value(seeded, depth + 1) for _ in range(seeded.randrange(4))]  # noqa: E731
    kind = seeded.randrange(7) if depth < 4 else 6
    if kind == 0:
        return dict(zip(seeded.sample(["z", "a", 1, (2, "b"), None], 3), items(), strict=False))
    return items() if kind == 1 else tuple(items()) if kind == 2 else seeded.choice(scalars)


def test_values_cross_both_ways_as_they_are():
    seeded = random.Random(7)
    records = [{"v": random_value(seeded)} for _ in range(500)] + [[1, (2,)], "text", 5, {"v": math.nan}, {"v": {3}}]
    wrapped = tamis.from_items(records).apply(step(lambda record: {"it": record, "seen": repr(record)})).to_list()
    assert [repr(row["it"]) for row in wrapped] == [row["seen"] for row in wrapped] == list(map(repr, records))


def test_any_edit_of_a_record_is_seen(tmp_path):
    def edit(row):
        seeded = random.Random(row["n"])
        for _ in range(seeded.randrange(3)):
            key = seeded.choice(["a", "b", "c", "new"])
            match seeded.randrange(5):
                case 0:
                    row.pop(key, None)
                case 1:
                    row[key] = row.pop(key, None)
                case 2:
                    row[key] = seeded.choice([1, 1.0, True, [1.0], [1], {"y": 2, "x": 1}])
                case 3 if isinstance(row.get(key), list):
                    row[key].append(0)
                case _:
                    row = dict(row)
        return row

    records = [{"n": number, "a": 1, "b": [1], "c": {"x": 1, "y": 2}} for number in range(600)]
    done = through(tmp_path, records, step(edit))
    assert list(map(repr, done.rows)) == [repr(edit(record)) for record in records]


@pytest.mark.parametrize(
    "stage",
    [
        step(lambda row: {**row, "new": 1}),
        step(lambda row: {"new": 1}, gives="fields"),
        step(lambda batch: batch | {"new": [1, 1]}, "arrow", "batch"),
    ],
)
def test_untouched_columns_keep_their_types(tmp_path, stage):
    columns = {"when": pa.array([1, None], pa.timestamp("ms")), "small": pa.array([[0.5], []], pa.list_(pa.float32()))}
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    table = tamis.read(tmp_path / "in.parquet").apply(stage).to_arrow()
    assert table.to_pydict() == pa.table(columns | {"new": [1, 1]}).to_pydict()
    assert table["small"].type.value_type == pa.float32()


@either_home
def test_numpy_values_are_written_as_data(tmp_path, home):
    fields = {"f": np.float32(0.5), "i": np.uint8(3), "b": np.bool_(True), "a": np.arange(4).reshape(2, 2)}
    done = through(tmp_path, [{}], step(lambda row: fields, gives="fields", home=home))
    assert done.rows == [{"f": 0.5, "i": 3, "b": True, "a": [[0, 1], [2, 3]]}]


def test_dates_stay_dates_for_python_and_are_written_as_text(tmp_path):
    when = datetime.datetime(2024, 5, 6, 7, 8)
    stages = [
        step(lambda row: {"when": when, "price": decimal.Decimal("1.25")}, gives="fields"),
        step(lambda row: {"year": row["when"].year}, gives="fields"),
    ]
    assert through(tmp_path, [{}], *stages).rows == [{"when": "2024-05-06T07:08:00", "price": 1.25, "year": 2024}]
    assert tamis.from_items([{"old": when}]).apply(step(lambda row: row | {"new": row["old"].date()})).to_list() == [
        {"old": when, "new": when.date()}
    ]


def test_objects_of_the_input_may_be_edited_in_place():
    def edit(row):
        row["array"] *= 2
        row["object"].seen = True
        return row

    (row,) = tamis.from_items([{"array": np.arange(2), "object": SimpleNamespace()}]).apply(step(edit)).to_list()
    assert row == {"array": [0, 2], "object": SimpleNamespace(seen=True)}


def random_json(seeded, depth=0):
    def space():
        return seeded.choice(["", "", " ", "\t \r"])

    def string():
        parts = [
            "a",
            "é中😀",
            " ",
            ",:]}",
            *[r"\n", r"\"", r"\\", r"\/", r"\b", r"\f", r"\r", r"\t", r"\u00e9", r"\ud83d\ude00", r"\u0000"],
            "x" * 3000,
        ]
        return '"' + "".join(seeded.choices(parts, k=seeded.randrange(4))) + '"'

    kind, count = seeded.randrange(5) if 0 < depth < 4 else 4 * bool(depth), seeded.randrange(4)
    if kind == 0:
        text = "{" + ",".join(f"{space()}{string()}{space()}:{random_json(seeded, depth + 1)}" for _ in range(count))
        return text + space() + "}"
    if kind == 1:
        return "[" + ",".join(random_json(seeded, depth + 1) for _ in range(count)) + space() + "]"
    words = (
        "null true false 0 -0 -0.0 0.1 1e2 1.5E-7 1e999 1.0e999 NaN -Infinity 9223372036854775808 -9223372036854775808"
    )
    return space() + (string() if kind == 2 else seeded.choice(words.split())) + space()


def test_workers_read_json_as_python_does(tmp_path):
    seeded = random.Random(11)
    lines = [random_json(seeded) for _ in range(3000)]
    done = through(tmp_path, lines, step(lambda row: {"seen": repr(row)}, gives="fields"))
    assert done.column("seen") == [repr(json.loads(line)) for line in lines]


def test_a_value_that_no_record_can_hold_fails_its_row(tmp_path):
    def result(row):
        itself = []
        itself.append(itself)
        return {"v": {1: object(), 2: itself, 3: "\ud800"}.get(row["n"], 0)}

    for stage in (step(result), step(lambda rows: list(map(result, rows)), "rows")):
        done = through(tmp_path, numbered(4), stage)
        failed = done.listed("failed")
        assert done.rows == [{"v": 0}]
        assert "type `object`" in failed[1] and "holds itself" in failed[2] and "surrogate" in failed[3]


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


@pytest.mark.parametrize(
    ("code", "reads"),
    [
        ('r["a"] + r["b"]["c"] + r["a"]', ["a", "b"]),
        ('[r.get("a"), r.get("b", 0), r.get("c", []), len(r.get("d", "x"))]', ["a", "b", "c", "d"]),
        ('[tag for tag in r["tags"] if tag]', ["tags"]),
        ("1", []),
        ('r["a"] and len(r)', None),
        ('r["a" + x]', None),
        ('r["a" if x else "b"]', None),
        ('r.get("a".upper())', None),
        ('r.get("a", r)', None),
        ('f(r, "a"[0])', None),
        ('r.pop("a")', None),
        ("r.get", None),
        ('"a" in r', None),
        ('(lambda: r)()["a"]', None),
        ('locals()["r"]', None),
        ('(r := x)["a"]', None),
    ],
)
def test_which_fields_a_function_reads(code, reads):
    assert fields_read(eval(f"lambda r: {code}")) == reads


@pytest.mark.parametrize(
    ("code", "reads"),
    [
        ("it = PreTrainText.from_dict(r); return len(it.text.strip()) > 1 and it.title", ["text", "title"]),
        ('return Messages.from_dict(r).messages, r["n"]', ["messages", "n"]),
        ("it = Messages.from_dict(r); return sum(len(m.content) for m in it.messages)", ["messages"]),
        ("it = PreTrainText.from_dict(r); return it", None),
        ("it = PreTrainText.from_dict(r); return it.to_dict()", None),
        ("it = PreTrainText.from_dict(r); return it.__dict__", None),
        ("it = PreTrainText.from_dict(r); return f(it, it.text)", None),
        ("it = PreTrainText.from_dict(r); other = it; return other.text", None),
        ("it = other = PreTrainText.from_dict(r); return other.title", None),
        ("it = PreTrainText.from_dict(r); return lambda: it.title", None),
        ("self.last = PreTrainText.from_dict(r)", None),
        ("return PreTrainText.from_dict(r)", None),
        ("return (Own if x else PreTrainText).from_dict(r).text", None),
        ("return PreTrainText.from_dict(r or x).text", None),
        ("return Own.from_dict(r).text", None),
    ],
)
def test_which_fields_are_read_through_a_dataset_class(code, reads):
    names = {"PreTrainText": PreTrainText, "Messages": Messages, "Own": type("Own", (PreTrainText,), {})}
    exec(f"def process(r): {code}", names)
    assert fields_read(names["process"]) == reads


def test_a_function_cannot_tell_that_it_gets_only_what_it_reads(tmp_path):
    def narrow(row):
        return {"seen": [row["a"], row.get("b", "absent"), row.get("never", "absent")]}

    records = [{"a": "é\n" * 20, "c": 1}, {"b": {"x": [1.5]}}, {"a": None, "b": 2**70}]
    for fills in (False, True):
        direct, wrapped = (
            through(tmp_path, records, step(function, gives="fields", fills_columns=fills, workers=1))
            for function in (narrow, lambda row: narrow(row))
        )
        assert direct.lines == wrapped.lines and len(direct.lines) == 2 + fills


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
