"""`WriteParquet`, read back with PyArrow."""

import datetime
import decimal
import json
import os
import random
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

WRITE = "Fork(WriteParquet('o.parquet'))"
PAD = {"pad": "x" * 100_000}


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


def maker(rng, depth=0):
    """Gives values of one random type. Late ones have more keys, and floats where early ones have integers."""
    kind = rng.choice(["bool", "int", "number", "text", "late"] + ["list", "object"] * (3 - depth))
    if kind == "list":
        item = maker(rng, depth + 1)
    elif kind == "object":
        fields = {key: (maker(rng, depth + 1), rng.randrange(3)) for key in rng.sample("abcd中", 3)}

    def make(age):
        if rng.random() < 0.2:
            return None
        if kind == "list":
            return [item(age) for _ in range(rng.randrange(3))]
        if kind == "object":
            keys = [key for key, (_, born) in fields.items() if born <= age and rng.random() < 0.7]
            return {key: fields[key][0](age) for key in rng.sample(keys, len(keys))}
        number = rng.randint(-99, 99)
        scalars = {"bool": number > 0, "int": number << 55, "number": number / 4 if age else number}
        return scalars.get(kind, f"é\n{number}" if kind == "text" or age == 2 else None)

    return make


@pytest.mark.parametrize(("seed", "threads", "singly"), [(1, 1, False), (2, 3, False), (3, 2, True)])
def test_random_records_come_back_though_the_schema_keeps_widening(flow, tmp_path, seed, threads, singly):
    rng = random.Random(seed)
    columns = {f"c{n}": (maker(rng), n % 3) for n in range(30)}
    ages = [n // 300 for n in range(900)]
    records = [{name: make(age) for name, (make, born) in columns.items() if born <= age} for age in ages]
    # A node that is used twice makes the stretch between run record by record.
    processor = "Fork(Chain(first, Map(lambda r: r | pad), WriteParquet('o.parquet'), first))" if singly else None
    keys = {"consts": {"pad": PAD}, "nodes": {"first": "TakeN(9999)"}}
    flow(processor or f"Chain(AddFields(pad), {WRITE})", records, "--np", threads, **keys)
    assert pq.read_metadata(tmp_path / "o.parquet").num_row_groups > 2
    written = pq.read_table(tmp_path / "o.parquet")
    assert without_nulls(written.drop_columns("pad").to_pylist()) == without_nulls(records)
    assert written["pad"].unique().to_pylist() == [PAD["pad"]]


@pytest.mark.parametrize("early_rows", [1, 400])
def test_types_that_clash_lose_nothing(flow, tmp_path, early_rows):
    cases = {
        "number": (1, 0.5, [1.0, 0.5]),
        "mixed": (1, "one", ["1", "one"]),
        "flag": (True, 2, ["true", "2"]),
        "wide": (2**60, 0.5, [str(2**60), "0.5"]),
        "huge": (1, 2**70, ["1", str(2**70)]),
        "hash": (1, 2**64 - 1, [1, 2**64 - 1]),
        "signed": (-1, 2**63, ["-1", str(2**63)]),
        "one": ("a", ["b", 1], [["a"], ["b", "1"]]),
        "many": ([{"a": 1}], {"b": 2}, [[{"a": 1, "b": None}], [{"a": None, "b": 2}]]),
        "object": ({"a": [1]}, "x", ['{"a":[1]}', "x"]),
        "empty": ({}, {}, ["{}", "{}"]),
        "filled": ({}, {"a": 1}, [{"a": None}, {"a": 1}]),
        "items": ([], [[1]], [[], [[1]]]),
        "free": ({"a": 1}, dict.fromkeys(map(str, range(300)), 1), None),
    }
    early, last = ({name: case[which] for name, case in cases.items()} for which in (0, 1))
    flow(WRITE, [early | PAD] * early_rows + [last | {"new": True}])
    written = pq.read_table(tmp_path / "o.parquet").drop_columns("pad").take([0, early_rows]).to_pydict()
    assert list(map(json.loads, written.pop("free"))) == [early["free"], last["free"]]
    assert written == {name: case[2] for name, case in cases.items() if case[2]} | {"new": [None, True]}


def test_values_that_json_lacks(flow, tmp_path):
    record = (
        "{'t': (1, 2), 's': {'a'}, 'b': b'\\xff', 1: {2: None, None: 3}, 'twice': {1: 2, '1': 3}, 'f': float('inf')}"
    )
    ran = flow(WRITE, loader=f"Array([{record}, [1], {{1: 1, '1': 2}}])", status=3)
    assert pq.read_table(tmp_path / "o.parquet").to_pylist() == [
        {
            "t": [1, 2],
            "s": ["a"],
            "b": b"\xff",
            "1": {"2": None, "null": 3},
            "twice": '{"1":2,"1":3}',
            "f": float("inf"),
        }
    ]
    assert ["needs an object" in ran.failed[0]["reason"], "column `1`" in ran.failed[1]["reason"]] == [True, True]


def test_deep_and_sparse_records(flow, tmp_path):
    deep = json.loads('{"a": [' * 100 + "1" + "]}" * 100)
    flow(WRITE, [{}, deep] + [{f"k{n}": n} for n in range(2000)])
    written = pq.read_table(tmp_path / "o.parquet")
    assert (written.shape, written["k1999"].to_pylist()) == ((2002, 2001), [None] * 2001 + [1999])
    cell = {"a": written["a"][1].as_py()}
    while not isinstance(cell, str):
        cell, deep = (cell["a"], deep["a"]) if isinstance(cell, dict) else (cell[0], deep[0])
    assert json.loads(cell) == deep
    assert "over 10000 different keys" in flow(WRITE, [{f"k{n}": n} for n in range(10_001)], status=1).stderr


def test_untouched_cells_keep_their_types(flow, tmp_path):
    columns = {
        "small": pa.array([7, None], pa.int8()),
        "huge": pa.array([2**64 - 1, 1], pa.uint64()),
        "single": pa.array([0.1, None], pa.float32()),
        "when": pa.array([datetime.datetime(2024, 2, 29, 12), None], pa.timestamp("us", "Asia/Shanghai")),
        "never": pa.array([None, None], pa.date32()),
        "price": pa.array([decimal.Decimal("1.10"), None]),
        "kind": pa.array(["cat", None]).dictionary_encode(),
        "tags": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int32())),
        "nested": pa.array([{"xs": [1, None]}, None], pa.struct({"xs": pa.large_list(pa.int16())})),
        "vector": pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)),
        "pad": pa.array([PAD["pad"] + "a", PAD["pad"] + "b"]),
    }
    given = pa.concat_tables([pa.table(columns | {"n": [n, -1]}) for n in range(200)])
    pq.write_table(given, tmp_path / "in.parquet", row_group_size=75, use_dictionary=False)
    late = "Map(lambda r: r | {'late': 1} if r['n'] == 199 else r)"
    flow(f"Chain({late}, {WRITE})", loader="parquet.Parquet('in.parquet')")
    written, given = (pq.read_table(tmp_path / name) for name in ("o.parquet", "in.parquet"))
    assert written.schema.types == [*given.schema.types, pa.int64()]
    assert written.drop_columns("late").to_pylist() == given.to_pylist()


@pytest.mark.parametrize("codec", ["snappy", "zstd", "gzip", None])
def test_chosen_columns_and_codecs_and_no_records(flow, tmp_path, codec):
    writer, records = f"WriteParquet('sub/o', 'b', 'a', compression={codec!r})", [{"a": 1, "c": 2}]
    assert flow(writer, records).records == records
    assert pq.read_table(tmp_path / "sub/o").to_pydict() == {"b": [None], "a": [1]}
    assert pq.read_metadata(tmp_path / "sub/o").row_group(0).column(1).compression == (codec or "uncompressed").upper()
    flow(f"Chain({writer}, {WRITE})")
    assert [pq.read_table(tmp_path / name).shape for name in ("sub/o", "o.parquet")] == [(0, 2), (0, 1)]


def test_a_pipe_gets_one_whole_file(flow, tmp_path):
    os.mkfifo(tmp_path / "o.parquet")
    received = []
    reader = threading.Thread(target=lambda: received.append((tmp_path / "o.parquet").read_bytes()), daemon=True)
    reader.start()
    flow(WRITE, [{"a": 1}])
    reader.join()
    assert pq.read_table(pa.BufferReader(received[0])).to_pylist() == [{"a": 1}]


def test_groups_that_lie_on_disk(flow, tmp_path):
    records = [{"k": n % 3, "text": f"{n:1000}"} for n in range(30_000)]
    flow(f"Chain(Group('k', emit_fast=False), {WRITE})", records, "--memory_limit", "50MB")
    assert pq.read_table(tmp_path / "o.parquet").to_pylist() == [
        {"key": str(k), "values": records[k::3]} for k in range(3)
    ]


def test_endless_input_is_refused(flow):
    assert "never ends" in flow(WRITE, loader="TimedLoader(Array([{'a': 1}]))", status=2).stderr
