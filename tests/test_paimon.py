"""Records in Paimon tables, with pypaimon on the other side."""

import datetime
import decimal
import random

import pyarrow as pa
import pytest
import tamis as api
from lakes import BLOB_OPTIONS, everywhere

TYPED = pa.table(
    {
        "id": pa.array([1, 2], pa.int32()),
        "small": pa.array([-3, None], pa.int16()),
        "text": ["数据", None],
        "flag": [True, None],
        "score": pa.array([0.5, None], pa.float32()),
        "raw": [b"\x00\xff", None],
        "day": [datetime.date(2024, 2, 29), None],
        "time": pa.array([datetime.datetime(2024, 2, 29, 12, 30, 1, 5), None], pa.timestamp("us")),
        "price": pa.array([decimal.Decimal("1.25"), None], pa.decimal128(10, 2)),
        "scores": [[1.5, None], []],
        "meta": [{"a": 1, "b": ["x"]}, None],
        "tags": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int64())),
    }
)
MONTHS = pa.table({"id": [1, 2, 3, 4], "month": ["01", "02", "a/b=c", None], "day": pa.array([1, 1, 2, 2], pa.int32())})


def read(lake, name="db.t", **choice):
    return api.read(f"paimon://{name}", paimon_catalog=lake.catalog, paimon_read=choice)


def write(lake, rows, name="db.t", **options):
    return api.from_items(rows).write(f"paimon://{name}", paimon_catalog=lake.catalog, **options)


def ids(rows):
    return sorted(row["id"] for row in rows)


@everywhere
def test_every_type_comes_through_a_copy(lake):
    lake.write("db.t", TYPED)
    assert read(lake).to_arrow().to_pylist() == TYPED.to_pylist()
    read(lake).write("paimon://other.copy")
    read(lake).apply("AddFields", one=1).apply("RemoveFields", "one").write("paimon://other.by_row")
    assert lake.read("other.copy") == lake.read("other.by_row") == TYPED.to_pylist()
    types = lake.describe("db.t")["types"] | {"raw": "VARBINARY(2147483647)", "tags": "MAP<STRING, BIGINT>"}
    assert lake.describe("other.copy")["types"] == lake.describe("other.by_row")["types"] == types


def test_arrow_types_that_paimon_lacks_keep_their_values(lake):
    columns = {"big": pa.array([2**64 - 1], pa.uint64()), "byte": pa.array([255], pa.uint8()), "none": [None]}
    columns |= {"word": pa.array(["a"]).dictionary_encode(), "pair": pa.array([[1, 2]], pa.list_(pa.int8(), 2))}
    api.from_arrow(pa.table(columns)).write("paimon://db.t", paimon_catalog=lake.catalog)
    assert lake.read("db.t") == pa.table(columns).to_pylist()


@pytest.mark.parametrize("options", [{"bucket": "2"}, {}], ids=["fixed", "dynamic"])
def test_the_last_row_of_a_primary_key_counts(lake, options):
    creation = {"primary_keys": "id", "options": options, "comment": "keyed"}
    write(lake, [{"id": number % 50, "v": number} for number in range(5000)], paimon_table=creation)
    write(lake, [{"id": 0, "v": -1}], export_mode="append")
    wanted = [{"id": 0, "v": -1}, *({"id": number, "v": 4950 + number} for number in range(1, 50))]
    for rows in [lake.read("db.t"), read(lake).to_list()]:
        assert sorted(rows, key=lambda row: row["id"]) == wanted
    assert (lake.describe("db.t")["primary_keys"], lake.describe("db.t")["comment"]) == (["id"], "keyed")
    with pytest.raises(api.Error, match="`id` cannot be null"):
        write(lake, [{"id": 1, "v": 0}, {"v": 0}], export_mode="append")


def test_a_primary_key_table_of_pypaimon_is_merged(lake):
    schema = pa.schema([pa.field("id", pa.int64(), nullable=False), ("v", pa.string())])
    lake.write("db.t", pa.table([[1, 2], ["a", "b"]], schema), primary_keys=["id"], options={"bucket": "1"})
    lake.add("db.t", pa.table([[2, 3], ["c", "d"]], schema))
    assert [row["v"] for row in read(lake).to_list()] == ["a", "c", "d"]


def test_columns_partitions_and_a_snapshot_can_be_chosen(lake):
    lake.write("db.t", MONTHS, partition_keys=["month", "day"])
    lake.add("db.t", MONTHS.slice(0, 1))
    assert ids(read(lake, snapshot=1)) == [1, 2, 3, 4]
    assert ids(read(lake, partitions={"month": ["a/b=c", None]})) == [3, 4]
    # The other partitions are not opened.
    for file in lake.files("db.t", "month=01/*/*/*"):
        file.unlink()
    assert read(lake, columns=["day", "id"], partitions={"month": "02", "day": "1"}).to_list() == [{"day": 1, "id": 2}]
    with pytest.raises(api.Error, match=r"cannot read the table `db\.t`.*month=01"):
        read(lake).to_list()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"dataset_path": "paimon://db.tabel"}, "did you mean `table`?"),
        ({"dataset_path": "paimon://table"}, "write `paimon://DATABASE.TABLE`"),
        ({"export": "paimon://db../x"}, "does not name a table"),
        ({"paimon_read": {"columns": ["mnth"]}}, "did you mean `month`?"),
        ({"paimon_read": {"partitions": {"id": 1}}}, "`id` is not a partition key"),
        ({"paimon_read": {"partitions": {"day": "x"}}}, '`day` is INT, and cannot be "x"'),
        ({"paimon_read": {"snapshot": 7}}, "the newest is 1"),
        ({"paimon_read": {"column": "id"}}, "unknown field `column`"),
        ({"export_columns": ["mnth"]}, "did you mean `month`?"),
        ({"paimon_catalog": {"warehouse": "hdfs://cluster/lake"}}, "`hdfs://` paths are not supported"),
        ({"paimon_catalog": {"metastore": "hive"}}, "the metastore `hive` is not supported"),
        ({"paimon_catalog": {"warehuose": "x"}}, "did you mean `warehouse`?"),
        ({"export": "out.jsonl", "export_mode": "append"}, "`export_mode` needs a table"),
        ({"export": "paimon://db.table", "paimon_table": {"partition_keys": "id"}}, "its partition keys are"),
    ],
)
def test_a_mistake_is_named(lake, into, keys, message):
    lake.write("db.table", MONTHS, partition_keys=["day"])
    assert message in into(**{"dataset_path": "paimon://db.table", **keys}, status=2).stderr


def test_flows_read_and_write_the_folder_warehouse(flow, lake, tmp_path):
    flow("WritePaimon('db.t', partition_keys=['month'], options={'file.format': 'parquet'})", MONTHS.to_pylist())
    lake.catalog = {"warehouse": str(tmp_path / "warehouse")}
    assert sorted(lake.read("db.t"), key=lambda row: row["id"]) == MONTHS.to_pylist()
    loader = "Paimon('db.t', columns=['id'], partitions={'month': ['01', '02']})"
    assert ids(flow("Chain()", (), "--paimon_catalog.warehouse", "in/../warehouse", loader=loader).records) == [1, 2]
    assert "never does" in flow("WritePaimon('db.t')", loader="Random()", status=2).stderr


@everywhere
def test_an_overwrite_is_one_snapshot_and_leaves_the_old_one(lake):
    lake.write("db.t", MONTHS.slice(0, 2), partition_keys=["month"])
    write(lake, [{"id": 9, "month": "01"}], export_mode="overwrite")
    assert lake.read("db.t") == [{"id": 9, "month": "01", "day": None}]
    assert lake.describe("db.t")["snapshot"] == 2
    assert ids(read(lake, snapshot=1)) == lake.column("db.t", "id", **{"scan.snapshot-id": "1"}) == [1, 2]
    write(lake, [], export_mode="overwrite")
    assert read(lake).to_list() == []


def test_a_table_that_asks_for_it_is_overwritten_by_partition(lake):
    lake.write("db.t", MONTHS.slice(0, 2), partition_keys=["month"], options={"dynamic-partition-overwrite": "true"})
    write(lake, [{"id": 9, "month": "01"}], export_mode="overwrite")
    assert lake.column("db.t", "id") == [2, 9]


def test_without_a_mode_only_the_same_recipe_may_overwrite(lake, into, table, tmp_path):
    table({"id": 1}, {"id": 2})
    into()
    into(np=1, keep_stats_in_res_ds=False)
    assert lake.column("db.out", "id") == [1, 2]
    (tmp_path / "other.jsonl").write_text('{"id": 3}\n')
    assert "holds rows that this recipe did not write" in into(("AddFields", {"id": 5}), status=2).stderr
    assert "`export_mode`" in into(dataset_path="other.jsonl", status=2).stderr
    lake.add("db.out", pa.table({"id": [7]}))
    into(status=2)
    assert lake.column("db.out", "id") == [1, 2, 7]
    into(export_mode="overwrite")
    into()


def test_a_pipeline_is_known_by_its_code(lake, table):
    rows = api.read(table({"id": 1}), paimon_catalog=lake.catalog)

    def adding(amount):
        return rows.map(lambda row: {"id": row["id"] + amount}, in_process=True)

    adding(1).write("paimon://db.t")
    adding(1).write("paimon://db.t")
    with pytest.raises(api.UsageError, match="did not write"):
        adding(2).write("paimon://db.t")
    write(lake, [{"id": 1}], "db.items")
    with pytest.raises(api.UsageError, match="did not write"):
        write(lake, [{"id": 2}], "db.items")


def test_what_sets_a_functions_pace_does_not_change_the_pipeline_but_its_data_does(lake, table):
    rows = api.read(table({"id": 1}), paimon_catalog=lake.catalog)

    def adding(timeout, **how):
        return rows.map(lambda row: {"id": row["id"] + timeout}, in_process=True, **how)

    adding(1).write("paimon://db.t")
    adding(1, num_cpus=2).write("paimon://db.t")
    with pytest.raises(api.UsageError, match="did not write"):
        adding(2).write("paimon://db.t")


def test_values_take_the_tables_types_or_fail(lake, into, table):
    lake.create("db.out", TYPED.schema)
    good = {"id": "7", "small": 2.0, "text": {"a": 1}, "day": "2024-02-29", "price": 1.25, "scores": 3, "flag": ""}
    good |= {"meta": {"a": 1}, "tags": {"k": 2}, "score": [0.5]}
    bad = [{"id": 2**40}, {"id": 1.5}, {"id": "seven"}, {"price": 1.255}, {"day": 3}, {"meta": {"c": 1}}, {"raw": "x"}]
    table(*bad[:3], good, *bad[3:], {"id": [1, 2]}, {"id": True})
    done = into(status=3)
    assert [reject["source"].rsplit(":")[-1] for reject in done.failed] == [*"12356789", "10"]
    assert done.failed[2]["reason"] == "the column `id` is INT, which cannot hold 'seven'"
    stored = {
        "id": 7,
        "text": '{"a":1}',
        "day": datetime.date(2024, 2, 29),
        "scores": [3.0],
        "flag": None,
        "score": 0.5,
    }
    stored |= {"meta": {"a": 1, "b": None}, "tags": [("k", 2)], "raw": None, "time": None}
    assert lake.read("db.out") == [good | stored]


def test_rows_that_do_not_fit_change_nothing(lake, into, table):
    lake.write("db.out", pa.table({"id": [1]}))
    table({"id": "x"})
    assert "no row fits: the column `id` is BIGINT" in into(export_mode="overwrite", status=1).stderr
    table({"id": 2}, {"id": 3, "more": "x"})
    assert "it has no column `more`" in into(export_mode="overwrite", status=1).stderr
    assert "it has no column `more`" in into(export_mode="append", export_columns=["id", "more"], status=2).stderr
    assert (lake.read("db.out"), len(lake.files("db.out", "*.parquet"))) == ([{"id": 1}], 1)
    into(export_mode="append", paimon_table={"add_columns": True})
    assert lake.read("db.out") == [{"id": 1, "more": None}, {"id": 2, "more": None}, {"id": 3, "more": "x"}]


@pytest.mark.parametrize(
    ("lake", "creation"),
    [("disk", {}), ("disk", {"primary_keys": "id", "options": {"bucket": 1}}), ("rest", {"partition_keys": "part"})],
    indirect=["lake"],
)
def test_a_key_or_type_first_seen_in_the_last_row_is_kept(lake, creation):
    usual = {"part": "a", "n": 1, "mixed": 1, "meta": {"a": 1}, "none": None, "pad": "x" * 1000}
    last = {"id": 15_000, **usual, "n": 0.5, "mixed": "one", "meta": {"b": 2}, "none": [1], "late": True}
    write(lake, [*({"id": number, **usual} for number in range(15_000)), last], paimon_table=creation)
    rows = lake.read("db.t")
    assert [row["id"] for row in rows] == list(range(15_001))
    assert rows[0] == {"id": 0, **usual, "mixed": "1", "meta": {"a": 1, "b": None}, "late": None}
    assert rows[-1] == last | {"meta": {"a": None, "b": 2}}
    assert list(rows[0]) == list(last)
    assert lake.describe("db.t")["snapshot"] == 1


def test_a_first_run_that_breaks_binds_no_later_one(lake):
    def rows():
        yield from ({"id": "x" * 1000, "wrong": 1} for _ in range(30_000))
        raise KeyError

    with pytest.raises(KeyError):
        write(lake, rows())
    assert not lake.files("db.t", "*.parquet*")
    write(lake, [{"id": 1, "blob": b"x"}])
    assert lake.read("db.t") == [{"id": 1, "blob": b"x"}]


def test_many_rows_keep_their_order(lake):
    chance = random.Random(2)
    rows = [{"id": number, "text": chance.randbytes(300).hex()} for number in range(100_000)]
    write(lake, rows)
    assert len(lake.files("db.t", "*.parquet")) > 1
    assert lake.read("db.t") == read(lake).to_list() == rows


@pytest.mark.parametrize("column", [pa.large_binary(), pa.binary()], ids=["blob", "bytes"])
def test_bytes_that_look_like_a_descriptor_stay_as_they_are(lake, pypaimon, tmp_path, column):
    (tmp_path / "secret").write_text("not for the table")
    lookalike = pypaimon("descriptor", str(tmp_path / "secret"), 0, -1)
    rows = [{"id": place, "data": data} for place, data in enumerate([lookalike, lookalike[:12], b"", None, b"plain"])]
    lake.create("db.t", [("id", pa.int64()), ("data", column)], options=BLOB_OPTIONS)
    write(lake, rows)
    read(lake).write("paimon://db.copy")
    assert read(lake).to_list() == read(lake, "db.copy").to_list() == rows
    assert not any(b"not for the table" in file.read_bytes() for file in lake.folder.rglob("*") if file.is_file())


def test_an_update_follows_its_rows_through_a_batch(lake):
    write(lake, [{"id": number, "g": number % 2} for number in range(4)], paimon_table={"options": BLOB_OPTIONS})

    def update(pipeline):
        pipeline.write("paimon://db.t", export_mode="update")
        return [row["y"] for row in sorted(lake.read("db.t"), key=lambda row: row["id"])]

    def in_batches(function):
        return read(lake).map_batches(function, batch_format="pandas")

    backwards = in_batches(lambda rows: rows[rows.id > 0].sort_values("id", ascending=False).eval("y = id * 100"))
    assert update(backwards) == [None, 100, 200, 300]
    for mixing, message in [
        (read(lake).apply("Group", "g", emit_fast=False), "left out `_ROW_ID`"),
        (in_batches(lambda rows: rows[["id"]].assign(z=1)), "left out `_ROW_ID`"),
        (in_batches(lambda rows: rows.iloc[[0, 0]].assign(z=1)), "several rows for one"),
    ]:
        with pytest.raises(api.Error, match=message):
            update(mixing)


def test_the_options_of_a_table_that_exists_are_honoured_or_refused(lake):
    write(lake, [{"id": 1, "p": "a"}], paimon_table={"partition_keys": "p"})
    with pytest.raises(api.Error, match="its option `bucket` is not `2`"):
        write(lake, [{"id": 2, "p": "b"}], export_mode="overwrite", paimon_table={"options": {"bucket": 2}})
    by_partition = {"options": {"dynamic-partition-overwrite": True}}
    write(lake, [{"id": 2, "p": "b"}], export_mode="overwrite", paimon_table=by_partition)
    assert ids(lake.read("db.t")) == [1, 2]
    with pytest.raises(api.Error, match="put the value in quotes"):
        read(lake, partitions={"p": 1}).to_list()


@pytest.mark.parametrize(
    ("kind", "fits", "stored", "misfit"),
    [
        (pa.decimal128(10, 2), "1.250", decimal.Decimal("1.25"), "1.239"),
        (pa.decimal128(10, 2), decimal.Decimal("1.2"), decimal.Decimal("1.20"), decimal.Decimal("1.255")),
        (pa.float32(), 0.5, 0.5, 1e300),
        (pa.float32(), "0.5", 0.5, "1e300"),
        (pa.date32(), "2024-01-02", datetime.date(2024, 1, 2), "2024-01-02T10:00:00"),
    ],
)
def test_no_value_is_rounded_to_fit(lake, kind, fits, stored, misfit):
    lake.create("db.t", [("v", kind)])
    write(lake, [{"v": fits}, {"v": misfit}], export_mode="append", allow_failed=1)
    assert lake.read("db.t") == [{"v": stored}]


@pytest.mark.parametrize("wrong", [{"options": {"bucket": 4}}, {"partition_keys": "share"}])
def test_a_table_that_could_not_be_written_is_not_made(lake, wrong):
    with pytest.raises(api.Error, match=r"`bucket-key`|cannot be a partition key"):
        write(lake, [{"id": 1, "share": 0.5}], paimon_table=wrong)
    write(lake, [{"id": 1, "share": 0.5}], paimon_table={"partition_keys": "id", "options": {"file.format": "orc"}})
    assert lake.read("db.t") == [{"id": 1, "share": 0.5}]


def test_seeded_records_come_back_as_they_went(lake):
    seeded = random.Random(5)
    makers = [
        lambda: seeded.randint(-(2**63), 2**63 - 1),
        lambda: seeded.uniform(-1e9, 1e9),
        lambda: "".join(seeded.choices('a \n"数😀', k=seeded.randint(0, 9))),
        lambda: seeded.random() < 0.5,
        lambda: seeded.randbytes(seeded.randint(0, 9)),
        lambda: [seeded.random() for _ in range(seeded.randint(0, 3))],
        lambda: {"n": seeded.randint(0, 9), "tags": seeded.choices("xy", k=seeded.randint(1, 2))},
    ]
    for name in (f"db.t{number}" for number in range(10)):
        columns = {f"c{place}": maker for place, maker in enumerate(seeded.choices(makers, k=5))}
        rows = [
            {"id": row} | {key: maker() if seeded.random() < 0.8 else None for key, maker in columns.items()}
            for row in range(seeded.randint(1, 3000))
        ]
        write(lake, rows, name)
        assert read(lake, name).to_list() == sorted(lake.read(name), key=lambda row: row["id"]) == rows
