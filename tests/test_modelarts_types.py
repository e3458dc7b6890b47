"""Declared column types, and the dataset classes."""

import datetime as dt
import random
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from tamis._modelarts import casts, sdk
from tamis._modelarts.datatypes import INTEGERS, Schema
from tamis._modelarts.datatypes import DataType as T

POINT = T.struct({"x": T.int8(), "tags": T.list(T.string())})
CASES = [
    (T.int64(), [(np.int32(3), 3), (3.0, 3), ("12", 12), (True, 1), (pa.scalar(4), 4), (pd.NA, None)]),
    (T.float64(), [(3, 3.0), ("1.5", 1.5), (np.float32(0.5), 0.5), (Decimal("0.25"), 0.25)]),
    (T.float32(), [(0.1, float(np.float32(0.1)))]),
    (T.string(), [(12, "12"), (True, "true"), (np.str_("é"), "é"), (b"ab", "ab"), (Path("a/b"), "a/b")]),
    (T.bool(), [(np.True_, True), (0, False), ("False", False)]),
    (T.binary(), [("é", "é".encode()), (bytearray(b"a"), b"a")]),
    (T.embedding(T.float32(), 2), [(np.array([1, 2]), [1.0, 2.0]), ((1, None), [1.0, None])]),
    (POINT, [({"tags": [1]}, {"x": None, "tags": ["1"]})]),
    (T.map(T.string(), T.int8()), [({1: "2"}, {"1": 2}), ([("a", 1)], {"a": 1})]),
    (T.decimal128(4, 2), [(1.1, Decimal("1.10")), ("99.99", Decimal("99.99"))]),
    (T.date(), [("2024-02-29", dt.date(2024, 2, 29)), (np.datetime64("2024-02-29"), dt.date(2024, 2, 29))]),
    (T.timestamp("ms"), [(1500, dt.datetime(1970, 1, 1, 0, 0, 1, 500_000)), (pd.NaT, None)]),
    (T.duration(timeunit="s"), [(2, dt.timedelta(seconds=2))]),
    (T.tensor(T.uint8()), [(np.eye(2, dtype=np.uint8), [[1, 0], [0, 1]])]),
]
REFUSED = [
    (T.int64(), [1.5, "1.5", "many", "", float("nan"), float("inf"), 2**63, "1e999999999", [1], {}]),
    (T.uint8(), [-1, 256]),
    (T.float64(), [2**53 + 1, 10**400, "x", [1.0]]),
    (T.float32(), [1e39]),
    (T.string(), [["a"], {"a": 1}, b"\xff", float("nan"), object()]),
    (T.bool(), [2, 0.5, "no", []]),
    (T.binary(), [3]),
    (T.fixed_size_binary(2), [b"abc"]),
    (T.list(T.int8()), ["12", 1, [1, 128]]),
    (T.embedding(T.float32(), 2), [[1.0], np.zeros(3)]),
    (POINT, [{"y": 1}, [1]]),
    (T.map(T.string(), T.int8()), [{1: 1, "1": 2}]),
    (T.decimal128(4, 2), [0.001, 100]),
    (T.date(), ["2024-02-29 10:00", "soon", 3]),
    (T.timestamp("s"), ["2024-02-29 10:00:00.500"]),
]


@pytest.mark.parametrize(("kind", "pairs"), CASES, ids=lambda it: it.name if isinstance(it, T) else "")
def test_values_are_cast(kind, pairs):
    cast = casts.caster(kind)
    assert [repr(cast(value)) for value, _ in pairs] == [repr(expected) for _, expected in pairs]
    assert cast(None) is None


@pytest.mark.parametrize(("kind", "values"), REFUSED, ids=lambda it: it.name if isinstance(it, T) else "")
def test_a_value_that_would_lose_something_is_refused(kind, values):
    for value in values:
        with pytest.raises(casts.REFUSALS):
            casts.caster(kind)(value)


def test_numbers_fit_an_integer_when_arrow_says_so():
    def result(cast, value):
        try:
            return cast(value)
        except casts.REFUSALS:
            return "refused"

    chance = random.Random(1)
    for _ in range(1000):
        kind = getattr(T, chance.choice(INTEGERS))
        value = chance.choice([1, -1]) * 2 ** chance.choice([0, 7, 8, 15, 16, 31, 32]) + chance.choice(
            [-1, 0, 0.0, 0.5]
        )
        expected = result(lambda it, kind=kind: pa.scalar(it).cast(kind.to_arrow_dtype()).as_py(), value)
        assert result(casts.caster(kind), value) == expected


def test_types_survive_arrow():
    kinds = [kind for kind, _ in CASES + REFUSED if kind.name not in ("embedding", "tensor")]
    schema = Schema.from_pydict({str(place): kind for place, kind in enumerate([*kinds, T.time("us"), T.null])})
    assert Schema.from_pyarrow_schema(schema.to_pyarrow_schema()) == schema


def test_dataset_classes_keep_what_they_do_not_know():
    row = {"id": 1, "messages": [{"role": "user", "content": "hi", "name": "Wu"}], "text": "a", "file_path": "a.mp4"}
    for kind, field in [(sdk.PreTrainText, "text"), (sdk.Messages, "messages"), (sdk.Video, "file_path")]:
        assert list(kind.to_dict(kind.from_dict(row)).items()) == list(row.items())
        assert kind(**row).to_dict() == row
        assert getattr(kind.from_dict({}), field) is None
    talk = sdk.Messages.from_dict(row)
    talk.messages[0].content = "bye"
    assert talk.to_dict()["messages"] == [{"role": "user", "content": "bye", "name": "Wu"}]
    assert row["messages"][0]["content"] == "hi"
