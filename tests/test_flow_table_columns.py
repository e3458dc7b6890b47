"""After `Select`, CSV and Parquet are read and written by the column. The files must be those that rows give."""

import csv
import datetime
import decimal
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TEXTS = ["", "a", "-5", "=A1", 'say "no"', "a,b", "two\nlines", "中文" * 20, "x" * 40 + ",", "\\", None]
KEYS = "'id', 'text', 'tags', 'mixed', 'blank', 'place.geo.city', 'place.geo', 'place.name', 'text.none', 'missing'"
STEPS = [
    "Chain()",
    "Filter(lambda r: r['text']), RenameFields(text='t'), AddFields(n=2, s='=x', l=[1, 'a'], none=None)",
    "Flat(key='tags', inherit_props=True), ConcatFields('key', 'id', 'tags', 'mixed')",
    "Flat(key='place.geo', inherit_props=True), Map(lambda r: {'text': str(r)})",
    "Flat(key='text', inherit_props=True)",
    "Select('text')",
]


def records(count, mixed):
    rng = random.Random(count)

    def place():
        return {"geo": rng.choice([None, {"zip": [1], "city": rng.choice(TEXTS)}]), "name": rng.choice(TEXTS)}

    return [
        {
            "id": rng.choice([number, -number, None]),
            "place": rng.choice([None, place(), place()]),
            "text": rng.choice(TEXTS),
            "tags": rng.choice([None, rng.sample(TEXTS, rng.randrange(4))]),
            "mixed": rng.choice(mixed),
            "blank": None,
            "pad": f"{number:04000}",
        }
        for number in range(count)
    ]


@pytest.fixture(params=["JSON", "CSV", "small Parquet", "large Parquet"])
def loader(request, tmp_path):
    if request.param == "JSON":
        rows = records(600, ["a", "b\n", 1, 2.5, True, None, 2**70])
        (tmp_path / "in").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return "JsonLine('in')"
    rows = records(1500 if request.param == "large Parquet" else 600, [1.0, 2.5, None])
    if request.param == "CSV":
        with (tmp_path / "in").open("w", newline="") as file:
            lines = [list(row.values())[: 3 if number % 7 == 0 else None] for number, row in enumerate(rows)]
            csv.writer(file).writerows([list(rows[0]), *lines])
        return "CSV('in')"
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "in")
    return "Parquet('in')"


@pytest.mark.parametrize("steps", STEPS)
def test_columns_and_rows_give_the_same_files(flow, tmp_path, loader, steps):
    chosen = "'text', 'id', 'other', 'tags', 'text'"
    writers = ", ".join(f"Write{kind}('a.{kind}'), Write{kind}('b.{kind}', {chosen})" for kind in ("Parquet", "CSV"))

    def files(first):
        flow(f"Chain({first}, Select({KEYS}), {steps}, {writers})", loader=loader)
        texts = [(tmp_path / name).read_bytes() for name in ("result.jsonl", "a.CSV", "b.CSV", "work/rejects.jsonl")]
        tables = [pq.read_table(tmp_path / name) for name in ("a.Parquet", "b.Parquet")]
        return texts, [(table.schema, table.to_pylist()) for table in tables]

    texts, tables = files("Filter(lambda r: True)")
    assert texts[0] or texts[-1], "the records were written, or listed as dropped"
    assert (texts, tables) == files("Map(lambda r: dict(r))")


def test_selected_cells_keep_their_types(flow, tmp_path):
    cells = {
        "small": (pa.int8(), 3),
        "huge": (pa.uint64(), 2**63),
        "single": (pa.float32(), 1.5),
        "when": (pa.timestamp("ms", "UTC"), datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc)),
        "price": (pa.decimal128(6, 2), decimal.Decimal("1.50")),
        "large": (pa.large_string(), "a"),
        "coded": (pa.dictionary(pa.int32(), pa.string()), "a"),
        "days": (pa.list_(pa.date32()), [datetime.date(2020, 1, 2)]),
        "pairs": (pa.map_(pa.string(), pa.float32()), [("j", 0.5), ("k", 2.5)]),
    }
    pq.write_table(
        pa.table({name: pa.array([cell, None] * 9, kind) for name, (kind, cell) in cells.items()}), tmp_path / "in"
    )
    flow(f"Chain(Select({[*cells, 'pairs.k']}), WriteParquet('out'))", loader="Parquet('in')")
    expected = pq.read_table(tmp_path / "in").append_column("pairs.k", pa.array([2.5, None] * 9, pa.float32()))
    assert pq.read_table(tmp_path / "out").equals(expected)


@pytest.fixture
def damaged(tmp_path):
    """A row group that is decoded on demand, with damage in its column `pad`."""
    pq.write_table(pa.Table.from_pylist(records(3000, [1])), tmp_path / "in", compression="gzip", use_dictionary=False)
    data, columns = bytearray((tmp_path / "in").read_bytes()), pq.read_metadata(tmp_path / "in").row_group(0)
    start = columns.column(columns.num_columns - 1).data_page_offset
    data[start : start + 50] = b"\xff" * 50
    (tmp_path / "in").write_bytes(data)
    return "Parquet('in')"


@pytest.mark.parametrize(
    "steps",
    [
        "Select('pad')",
        "Select('pad.inner')",
        "Select('pad'), WriteParquet('out')",
        "Select('pad'), WriteCSV('out')",
        "Filter(lambda r: r['pad']), Select('id')",
        "Map(lambda r: __import__('copy').deepcopy(r))",
        "Select('id', 'pad'), Group('id', emit_fast=False)",
    ],
)
def test_damage_that_is_found_late_stops_the_run(flow, tmp_path, damaged, steps):
    stderr = flow(f"Chain({steps})", loader=damaged, status=1).stderr
    assert "the column `pad` of in is damaged" in stderr
    assert "internal error" not in stderr
    assert not (tmp_path / "result.jsonl").exists()
    assert not (tmp_path / "out").exists()


def test_listing_a_dropped_row_decodes_no_other_column(flow, damaged):
    ran = flow("Chain(FieldsNonEmpty('text'), Select('text'))", loader=damaged)
    assert ran.records == [{"text": row["text"]} for row in records(3000, [1]) if row["text"]]
