"""Tables whose columns are not known yet, and batches that pass through a run without becoming rows."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tamis as api
from lakes import everywhere

ROWS = 60_000


def write(lake, rows, **options):
    return api.from_items(rows).write("paimon://db.t", paimon_catalog=lake.catalog, export_mode="append", **options)


def read(lake, name="db.t", **choice):
    return api.read(f"paimon://{name}", paimon_catalog=lake.catalog, paimon_read=choice)


@everywhere
def test_no_rows_make_a_table_that_later_rows_shape(lake):
    write(lake, [])
    assert read(lake).to_list() == lake.read("db.t") == []
    write(lake, [{"id": 1}])
    assert lake.describe("db.t")["types"] == {"id": "BIGINT"}


@everywhere
def test_a_column_of_nulls_gets_the_type_of_its_first_values(lake):
    first = {"score": None, "id": 1, "tags": None, "note": None, "later": None}
    second = {"score": 0.5, "id": 2, "tags": [1], "note": "a", "later": None}
    write(lake, [first])
    write(lake, [second])
    write(lake, [{"id": 3, "note": 5, "later": True}])
    third = {"score": None, "id": 3, "tags": None, "note": "5", "later": True}
    assert lake.read("db.t") == read(lake).to_list() == [first, second, third]
    assert list(lake.describe("db.t")["types"]) == list(first)
    assert read(lake, snapshot=1).to_list() == [first]


@pytest.mark.parametrize("keys", [[], ["id"]])
def test_such_a_column_may_widen_within_its_run(lake, keys):
    write(lake, [{"id": -1, "pad": "", "score": None}], paimon_table={"primary_keys": keys})
    write(lake, [{"id": n, "pad": "x" * 5000, "score": n if n < 2999 else 0.5} for n in range(3000)])
    assert [row["score"] for row in sorted(lake.read("db.t"), key=lambda row: row["id"])] == [None, *range(2999), 0.5]


def test_what_another_program_put_in_such_a_column_stays(lake):
    write(lake, [{"id": 1, "score": None}])
    lake.add("db.t", pa.table({"id": [2], "score": ["high"]}))
    write(lake, [{"id": 3, "score": 0.5}])
    assert [row["score"] for row in lake.read("db.t")] == [None, "high", "0.5"]


def counts(summary):
    return {(step["rows_in"], step["rows_out"]) for step in summary.operators}


@pytest.mark.parametrize("nested", [False, True])
def test_batches_keep_their_rows_order_and_counts(lake, tmp_path, nested):
    columns = {"n": pa.array(range(ROWS), pa.int32()), "text": [f"t{n}" if n % 7 else None for n in range(ROWS)]}
    rows = pa.table(columns | ({"pair": [[n, None] for n in range(ROWS)]} if nested else {}))
    summary = api.from_arrow(rows).write("paimon://db.t", paimon_catalog=lake.catalog)
    assert (summary.rows_out, counts(summary)) == (ROWS, {(ROWS, ROWS)})
    lake.write("db.theirs", rows)
    read(lake).write(tmp_path / "out.parquet")
    copies = [read(lake).to_arrow(), read(lake, "db.theirs").to_arrow(), pq.read_table(tmp_path / "out.parquet")]
    assert all(copy.equals(rows) for copy in copies)
    assert read(lake, columns=["text", "n"]).to_arrow().equals(rows.select(["text", "n"]))


def test_a_late_row_of_a_batch_fails_alone(lake):
    lake.create("db.t", {"n": pa.int16()})
    rows = pa.table({"n": [10**6 if n == 50_000 else n % 100 for n in range(ROWS)]})
    with pytest.raises(api.RowsFailed, match="record 50001"):
        api.from_arrow(rows).write("paimon://db.t", paimon_catalog=lake.catalog)
    assert len(lake.read("db.t")) == ROWS - 1
