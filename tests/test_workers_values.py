"""The values that cross to a worker and back."""

import datetime
import decimal
import json
import math
import random
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tamis
from hosted import either_home, numbered, step, through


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
