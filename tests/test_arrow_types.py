"""Cells from Parquet and Arrow keep their types and values through the steps that hold rows."""

import datetime
import decimal
import json
import random
import zoneinfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tamis as api
from tamis import ops

ROWS = 3000
EXACT = decimal.Context(prec=80)


def number(rng, digits, scale):
    return decimal.Decimal(rng.randrange(1 - 10**digits, 10**digits) // 10 ** rng.randrange(digits)).scaleb(
        -scale, EXACT
    )


def value(rng, kind):
    """A random cell of an Arrow type."""
    is_a = lambda *names: any(getattr(pa.types, f"is_{name}")(kind) for name in names)  # noqa: E731
    if rng.random() < 0.15 or is_a("null"):
        return None
    if is_a("dictionary"):
        return f"word {rng.randrange(120)}"
    if is_a("struct"):
        return {field.name: value(rng, field.type) for field in kind}
    if is_a("map"):
        return [(f"k{place}", value(rng, kind.item_type)) for place in range(rng.randrange(3))]
    if is_a("list", "large_list", "fixed_size_list"):
        return [value(rng, kind.value_type) for _ in range(getattr(kind, "list_size", rng.randrange(3)))]
    if is_a("decimal"):
        return number(rng, kind.precision - 1, kind.scale)
    if is_a("string", "large_string", "string_view"):
        return rng.choice(["", "数据", "x" * 200])
    if is_a("binary", "large_binary", "fixed_size_binary"):
        return rng.randbytes(4)
    if is_a("floating"):
        return rng.uniform(-9, 9)
    if is_a("boolean"):
        return rng.random() < 0.5
    return rng.randrange(2 ** {"timestamp[ns": 62, "duration[ns]": 62}.get(str(kind)[:12], min(16, kind.bit_width - 1)))


ZONED = pa.timestamp("ns", "Europe/Paris")
IN_PAIMON = {
    "money": pa.decimal128(38, 10),
    "cents": pa.decimal128(9, 2),
    "whole": pa.decimal128(38, 0),
    "day": pa.date32(),
    "local": pa.timestamp("us"),
    "clock": pa.time32("ms"),
    "raw": pa.binary(),
    "tiny": pa.int8(),
    "small": pa.int32(),
    "single": pa.float32(),
    "flag": pa.bool_(),
    "vector": pa.list_(pa.float32()),
    "stay": pa.struct({"day": pa.date32(), "nights": pa.int16(), "prices": pa.list_(pa.decimal128(38, 9))}),
    "prices": pa.map_(pa.string(), pa.decimal128(20, 4)),
}
TYPES = IN_PAIMON | {
    "huge": pa.decimal256(60, 20),
    "zoned": ZONED,
    "fine": pa.time64("ns"),
    "took": pa.duration("ns"),
    "hash": pa.binary(4),
    "large": pa.large_string(),
    "view": pa.string_view(),
    "word": pa.dictionary(pa.int8(), pa.string()),
    "unsigned": pa.uint16(),
    "none": pa.null(),
    "visits": pa.large_list(pa.struct({"at": ZONED, "tiny": pa.int64(), "seen": pa.list_(pa.bool_())})),
}


def table(types):
    rng = random.Random(3)
    columns = {name: pa.array([value(rng, kind) for _ in range(ROWS)], kind) for name, kind in types.items()}
    return pa.table({"n": range(ROWS), "text": [f"row {n}" for n in range(ROWS)], **columns})


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("types") / "in.parquet"
    pq.write_table(table(TYPES), path, row_group_size=1100)
    return path


def assert_same(got, wanted):
    assert got.column_names == wanted.column_names
    for name in wanted.column_names:
        a, b = got[name], wanted[name]
        assert a.type == b.type, name
        if pa.types.is_dictionary(a.type):
            a, b = a.cast(pa.string()), b.cast(pa.string())
        assert a.equals(b), name


def holding(file):
    """Ways through the steps that give every record back, in its order."""
    return {
        "sort": [ops.Sort(key="n", reverse=True), ops.Sort(key="n")],
        "collect": [ops.Collect("single")],
        "collect in a list": [ops.Collect("batch"), ops.Flat()],
        "group": [ops.Group("text", emit_fast=False), ops.Flat(key="values")],
        "neighbours": [ops.AddFields(k=1), ops.Group("k"), ops.Flat(key="values"), ops.RemoveFields("k")],
        "buffer": [ops.Buffer(700), ops.Flat()],
        "distinct": [ops.Distinct()],
        "join": [ops.Select("n"), ops.Join(str(file), on="n")],
        "deduplicator": [ops.Collect("single"), ops.document_deduplicator()],
        "selector": [ops.topk_specified_field_selector(field_key="n", topk=ROWS, reverse=False)],
    }


@pytest.mark.parametrize("limit", [None, "1MB"])
@pytest.mark.parametrize("way", holding(""))
def test_every_type_comes_through(file, tmp_path, way, limit):
    rows, wanted = api.read(file, memory_limit=limit), pq.read_table(file)
    for step in holding(file)[way]:
        rows = rows.apply(step)
    assert_same(rows.to_arrow(), wanted)
    summary = rows.write(tmp_path / "out.parquet")
    assert_same(pq.read_table(tmp_path / "out.parquet"), wanted)
    assert ("spilled_bytes" in str(summary.operators)) == bool(limit) or way == "distinct"


def test_records_read_the_same_after_they_were_held(file):
    assert api.read(file).apply(ops.Collect("single")).to_list() == api.read(file).to_list()


@pytest.mark.parametrize("is_global", [True, False])
def test_the_members_of_a_group_keep_their_types(file, is_global):
    wanted = pq.read_table(file).append_column("k", pa.array([1] * ROWS))
    groups = api.read(file).apply(ops.AddFields(k=1)).apply(ops.Group("k", emit_fast=not is_global)).to_arrow()
    assert_same(pa.Table.from_struct_array(groups["values"].chunk(0).flatten()), wanted)


def test_a_joined_file_keeps_its_types(file, tmp_path):
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"n": n}) + "\n" for n in [*range(ROWS), -1]))
    joined = api.read(tmp_path / "in.jsonl").apply(ops.Join(str(file), on="n", how="left")).to_arrow()
    assert_same(joined.slice(0, ROWS), pq.read_table(file))


def test_types_reach_a_table(lake):
    rows = table(IN_PAIMON)
    api.from_arrow(rows).write("paimon://db.plain", paimon_catalog=lake.catalog)
    held = api.read("paimon://db.plain", paimon_catalog=lake.catalog, memory_limit="1MB").apply(ops.Sort(key="n"))
    held.write("paimon://db.sorted")
    assert lake.describe("db.sorted")["types"] == lake.describe("db.plain")["types"]
    assert lake.read("db.sorted") == rows.to_pylist()


@pytest.mark.parametrize("reverse", [False, True])
def test_keys_are_sorted_by_their_values_and_not_their_text(reverse):
    rng, paris = random.Random(5), zoneinfo.ZoneInfo("Europe/Paris")
    clocks_go_back = datetime.datetime(2024, 10, 27, 0, 59, 58, tzinfo=datetime.timezone.utc)
    steps = [datetime.timedelta(milliseconds=250 * rng.randrange(-60, 60)) for _ in range(300)]
    near = [EXACT.add(decimal.Decimal(base), number(rng, 2, 28)) for base in ["0.1", "-0.1", "9.5", "10"] * 25]
    columns = {
        "time": pa.array([(clocks_go_back + step).astimezone(paris) for step in steps], pa.timestamp("ms", paris)),
        "took": pa.array(steps),
        "money": pa.array(near + [number(rng, 37, 28) for _ in range(200)], pa.decimal128(38, 28)),
    }
    rows = pa.table(columns)
    for name in columns:
        wanted = rows.sort_by([(name, "descending" if reverse else "ascending")])
        assert_same(api.from_arrow(rows).apply(ops.Sort(key=name, reverse=reverse)).to_arrow(), wanted)


def test_held_cells_keep_their_types_past_a_function(file):
    rows = api.read(file).apply(ops.Sort(key="n")).map(lambda row: {**row, "twice": 2 * row["n"]})
    assert_same(rows.to_arrow().drop_columns("twice"), pq.read_table(file))
