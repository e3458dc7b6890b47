"""Pipelines in Python: inputs, operators and results."""

import csv
import datetime
import decimal
import gzip
import itertools
import json
import os
import pickle
import random
import sqlite3
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tamis
from conftest import read_lines
from tamis import ops
from videos import make_video, numbers

ROWS = [{"n": n, "text": f"row {n}"} for n in range(5)]


@pytest.fixture(autouse=True)
def places(tmp_path, monkeypatch):
    """An empty current folder, and one for temporary files."""
    for name in "here", "temporary":
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))


def any_value(rng, depth=0):
    scalars = [None, True, rng.randrange(-(2**70), 2**70), rng.randrange(99), rng.random(), 'é\n"', ""]
    if depth < 3 and rng.random() < 0.4:
        items = [any_value(rng, depth + 1) for _ in range(rng.randrange(4))]
        return items if rng.random() < 0.5 else {f"k{rng.randrange(9)}": item for item in items}
    return rng.choice(scalars)


def test_any_records_come_back_in_order_and_nothing_is_left_behind(tmp_path):
    rng = random.Random(1)
    records = [{"n": n, "value": any_value(rng)} for n in range(3000)] + [7, "text", [1]]
    pipeline = tamis.from_items(records)
    assert pipeline.to_list() == list(pipeline) == records
    assert pipeline.take(1500) == records[:1500] and pipeline.take(0) == [] and pipeline.take(9999) == records
    assert not os.listdir() and not os.listdir(tmp_path / "temporary")
    assert pipeline.write("o.jsonl").rows_out == len(records)
    assert read_lines("o.jsonl") == tamis.read("o.jsonl").to_list() == records


def test_a_pipeline_is_immutable_and_its_steps_are_apart_from_its_input():
    base = tamis.from_items(ROWS)
    chosen = base.apply(ops.Select("n")).apply(ops.Filter(ops.FieldsNonEmpty("n")))
    assert base.to_list() == ROWS
    assert repr(chosen) == "tamis.from_items(<list>)\n  .apply(Select('n'))\n  .apply(Filter(FieldsNonEmpty('n')))"
    steps = tamis.Pipeline(pickle.loads(pickle.dumps(chosen.steps)))
    assert base.apply(steps).to_list() == chosen.to_list() == [{"n": n} for n in range(1, 5)]
    assert "1.    Select" in chosen.explain()
    with pytest.raises(tamis.UsageError, match="no input"):
        steps.to_list()


def test_a_generator_runs_on_the_callers_thread_as_far_as_needed_and_once():
    cursor = sqlite3.connect(":memory:").execute("select 1 union select 2")
    assert tamis.from_items({"n": n} for (n,) in cursor).to_list() == [{"n": 1}, {"n": 2}]
    counter = itertools.count()
    endless = tamis.from_items({"n": n, "pad": "x" * 10_000} for n in counter)
    for row in endless:
        if row["n"] == 500:
            break
    assert next(counter) < 10_000
    with pytest.raises(tamis.UsageError, match="only once"):
        endless.take(1)


def test_a_generators_exception_is_its_own_and_nothing_is_published():
    with pytest.raises(ZeroDivisionError):
        tamis.from_items({"n": 1 / n} for n in range(5000, -1, -1)).write("o.jsonl")
    assert os.listdir() == ["o.jsonl.run"]


def test_files_globs_and_loaders(folder):
    (folder / "a.csv").write_bytes("名;n\n甲;1\n".encode("gbk"))
    (folder / "b.csv").write_bytes("名;n\n乙;2\n".encode("gbk"))
    both = [{"名": "甲", "n": "1"}, {"名": "乙", "n": "2"}]
    for source in folder, f"{folder}/*.csv", [folder / "a.csv", folder / "b.csv"]:
        assert tamis.read(source, encoding="gbk").to_list() == both
    assert tamis.read(ops.CSV(folder / "a.csv", header=False, encoding="gbk")).to_list() == [["名", "n"], ["甲", "1"]]
    assert tamis.read(ops.Function(lambda: iter(ROWS))).to_list() == ROWS
    assert len(tamis.read(ops.Random()).take(3)) == 3


def test_operators_nest_and_take_functions_and_names():
    Path("keep.txt").write_text("row 1\nrow 2\nrow 3\n")
    writer = ops.WriteJson("both.jsonl")
    pipeline = (
        tamis.from_items(ROWS)
        .apply(ops.WhiteList(ops.util.sets.from_text("keep.txt"), "text"))
        .apply("Map", ops.util.jsons.to_json, key="n", target_key="json")
        .apply(ops.RemoveFields, "text")
        .apply(
            ops.Fork(ops.If(writer, lambda row: row["n"] == 1), ops.Chain(ops.Filter(lambda r: r["n"] == 3), writer))
        )
    )
    assert pipeline.run().rows_out == 0
    assert {row["json"] for row in read_lines("both.jsonl")} >= {"1", "3"}
    once = ops.Distinct("n")
    grouped = tamis.from_items(ROWS * 2).apply(once, once, ops.AddFields(k=0), ops.Group("k"), ops.aggs.Count())
    assert grouped.to_list() == [{"key": "0", "values": 5}]


def test_arrow_data_keeps_its_types():
    table = pa.table(
        {
            "small": pa.array([1, None, 3], pa.int16()),
            "single": pa.array([0.5, 1.5, None], pa.float32()),
            "when": pa.array([datetime.datetime(2024, 2, 29, 12)] * 3, pa.timestamp("ms", "UTC")),
            "price": [decimal.Decimal("1.10")] * 3,
            "nested": [[{"a": 1}], [], None],
            "kind": pa.array(["x", "y", "x"]).dictionary_encode(),
            "data": [b"\x00", b"", None],
            "nothing": pa.array([None] * 3, pa.string()),
        }
    )
    table = pa.concat_tables([table] * 1000).combine_chunks().slice(1)
    pipeline = tamis.from_arrow(table)
    assert pipeline.to_arrow().to_pylist() == table.to_pylist() and pipeline.to_arrow().schema == table.schema
    assert pipeline.apply(ops.Select("small", "when")).to_arrow() == table.select(["small", "when"])
    assert pipeline.apply(ops.FieldsExist("absent")).to_arrow() == table.slice(0, 0)
    pipeline.write("o.parquet")
    assert pq.read_table("o.parquet").schema.field("small").type == pa.int16()
    assert pipeline.take(1)[0]["when"] == "2024-02-29T12:00:00Z"

    streamed = tamis.from_arrow(table.to_reader(100))
    assert streamed.to_arrow().to_pylist() == table.to_pylist()
    with pytest.raises(tamis.UsageError, match="only once"):
        streamed.to_list()


def test_a_table_has_one_type_for_each_column_however_late_it_shows():
    records = [{"n": 1}] * 3000 + [{"n": 0.5, "late": [1]}]
    table = tamis.from_items(records).to_arrow()
    assert table.schema == pa.schema({"n": pa.float64(), "late": pa.list_(pa.int64())})
    assert table.to_pylist() == [{"late": None} | record for record in records]


def test_data_frames():
    frame = pd.DataFrame({"id": [3, 4, 5], "x": [0.5, None, 2.0], "when": pd.to_datetime(["2024-01-01"] * 3)})
    pd.testing.assert_frame_equal(tamis.from_pandas(frame).to_pandas(), frame)
    assert tamis.from_pandas(frame.loc[[1], ["id", "x"]]).to_list() == [{"id": 4, "x": None}]
    assert tamis.from_pandas(frame.set_index("id")[["x"]]).take(1) == [{"id": 3, "x": 0.5}]


def test_every_format_is_written():
    records = [{"a": 1, "b": "x,y"}] * 1500 + [{"a": 2, "c": b"\xff"}]
    pipeline = tamis.from_items(records)
    for name, opener, separator in ("o.csv", open, ","), ("o.tsv.gz", gzip.open, "\t"):
        pipeline.write(name)
        with opener(name, "rt") as file:
            rows = list(csv.DictReader(file, delimiter=separator))
        assert len(rows) == len(records) and rows[0] == {"a": "1", "b": "x,y", "c": ""}
    pipeline.write("o.jsonl.gz")
    assert json.loads(gzip.decompress(Path("o.jsonl.gz").read_bytes()).splitlines()[-1]) == {"a": 2, "c": "/w=="}
    pipeline.write("o.table", export_type="parquet", export_columns={"id": "a"})
    assert pq.read_table("o.table").to_pydict() == {"id": [record["a"] for record in records]}
    tamis.from_items(["one", "two"]).write("o.txt")
    assert Path("o.txt").read_text() == "one\ntwo\n"


@pytest.mark.parametrize("count", [0, 3])
def test_a_parquet_file_always_has_a_column(count):
    tamis.from_items([{}] * count).write("o.parquet")
    assert pq.read_table("o.parquet").to_pydict() == {"_empty": [None] * count}


def test_a_pipeline_writes_what_the_recipe_does_and_gives_clips_that_stay(folder, tmp_path):
    make_video(folder / "a.mp4", (30, 60, 55))
    steps = [{"video_split_by_scene_mapper": {}}, {"video_duration_filter": {"min_duration": 2}}]
    Path("r.yaml").write_text(json.dumps({"process": steps}))
    summary = tamis.run("r.yaml", dataset_path=folder, export_path="o.jsonl", export_columns=["clip_id", "videos"])
    by_recipe = read_lines("o.jsonl"), read_lines("o_stats.jsonl"), read_lines(summary.rejects_path)
    clips = tamis.read(folder).apply(ops.video_split_by_scene_mapper(), ops.video_duration_filter(min_duration=2))
    summary = clips.write("o.jsonl", export_columns=["clip_id", "videos"])
    assert (read_lines("o.jsonl"), read_lines("o_stats.jsonl"), read_lines(summary.rejects_path)) == by_recipe

    before = os.listdir()
    first, frame = next(iter(clips)), clips.to_pandas()
    assert numbers(first["videos"][0]) == list(range(30, 90)) and first["__dj__stats__"] == {"video_duration": [2.4]}
    assert numbers(frame["videos"][1][0]) == list(range(90, 145)) and list(frame["video_duration"]) == [2.4, 2.2]
    assert os.listdir() == before
    assert Path(clips.take(1, work_dir="work")[0]["videos"][0]).parent == tmp_path / "here/work/clips"


def test_a_flow_runs_with_its_arguments():
    Path("f.yaml").write_text("arguments: 1\nloader: String('a b c', ' ')\nprocessor: WriteText(arg1)")
    assert tamis.run("f.yaml", Path("o.txt"), limit=2, work_dir="work", np=None).rows_in == 2
    assert Path("o.txt").read_text() == "a\nb\n"


def test_failed_rows_never_pass_silently(folder):
    (folder / "a.jsonl").write_text('{"n": 1}\nbroken\n{"n": 3}\n')
    pipeline, good = tamis.read(folder), [{"n": 1}, {"n": 3}]
    with pytest.raises(tamis.RowsFailed, match=r"1 row failed\n.*a.jsonl:2") as caught:
        pipeline.to_list()
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.result, error.summary.failed, error.failures) == (good, 1, read_lines(error.rejects_path))
    for result in pipeline.to_arrow, pipeline.run, lambda: list(pipeline), lambda: pipeline.take(2):
        with pytest.raises(tamis.RowsFailed):
            result()
    with pytest.warns(RuntimeWarning, match="1 row failed"):
        next(iter(pipeline))
    assert pipeline.to_list(allow_failed=1) == list(pipeline.options(allow_failed="50%")) == good

    with pytest.raises(tamis.RowsFailed):
        pipeline.write("o.jsonl")
    with pytest.raises(tamis.RowsFailed, match="earlier result was kept"):
        pipeline.apply(ops.AddFields(new=1)).write("o.jsonl")
    assert read_lines("o.jsonl") == good
    with pytest.raises(tamis.RunError, match=r"a\.jsonl:2"):
        pipeline.to_list(skip_op_error=False)


def test_a_sample_does_not_wait_for_every_row_to_fail():
    with pytest.raises(tamis.RowsFailed, match="ZeroDivisionError"):
        tamis.from_items(itertools.count()).apply(ops.Map(lambda n: n / 0)).take(1)


MISTAKES = [
    (lambda: ops.video_duration_filter(min_duraton=2), "did you mean `min_duration`"),
    (lambda: ops.video_duration_filter(2), "go by name"),
    (lambda: ops.aggs.Count(target="n"), "did you mean `target_key`"),
    (lambda: tamis.from_items([]).apply(ops.video_duration_filter(min_duration="long")), "takes a number"),
    (lambda: tamis.from_items([]).apply(ops.Chain(ops.WriteJson())), "`output_file` is missing"),
    (lambda: tamis.from_items([]).apply(ops.JsonLine("a.jsonl")), "not an operator"),
    (lambda: tamis.from_items([]).apply(len), "give it to `map`"),
    (lambda: tamis.from_items([]).apply("Selct", "a").explain(), "did you mean `Select`"),
    (lambda: tamis.from_items([]).map(ops.Select("a")), "goes to `apply`"),
    (lambda: tamis.from_items([]).map(len, worker=1), "did you mean `workers`"),
    (lambda: tamis.from_items([]).map_batches(len, batch_size=0), "at least 1"),
    (lambda: tamis.from_items([]).options(np=0), "at least 1"),
    (lambda: tamis.from_items([]).to_list(alow_failed=1), "did you mean `allow_failed`"),
    (lambda: tamis.from_items([]).write("o.csv", sep=";"), "option of `tamis.read"),
    (lambda: tamis.from_items([]).write("o.xlsx"), "`.csv`"),
    (lambda: tamis.from_items({"a": [1]}), "not one dict"),
    (lambda: tamis.from_items(pd.DataFrame({"a": [1]})), "from_pandas"),
    (lambda: tamis.from_pandas(pd.DataFrame({"a": [1, "x"]})), "from_items"),
    (lambda: tamis.from_arrow(pa.chunked_array([[1]])).to_list(), "not a table"),
    (lambda: tamis.read("absent.jsonl"), "does not exist"),
    (lambda: tamis.read(ops.JsonLine("absent.jsonl")), "does not exist"),
    (lambda: tamis.read(ROWS), "from_items"),
    (lambda: tamis.run("absent.yaml"), "cannot read"),
]


@pytest.mark.parametrize(("mistake", "words"), MISTAKES, ids=[words for _, words in MISTAKES])
def test_a_mistake_raises_at_once(mistake, words, tmp_path):
    with pytest.raises(tamis.UsageError, match=words):
        mistake()
    assert not os.listdir() and not os.listdir(tmp_path / "temporary")


def test_an_earlier_result_beside_the_input_is_not_read(folder, table):
    table(*ROWS)
    for _ in range(2):
        assert tamis.read(folder).write(folder / "o.jsonl", work_dir="work").rows_in == len(ROWS)


def test_lines_of_every_length_and_kind_are_written_in_order():
    records = [{"a": "x" * (9 << 20)}, *ROWS * 500, {"a": 1, "__dj__stats__": {"s": 1}}, *ROWS]
    tamis.from_items(records).write("o.jsonl", keep_stats_in_res_ds=True)
    assert read_lines("o.jsonl") == records
    assert read_lines("o_stats.jsonl") == [{"__dj__stats__": it.get("__dj__stats__", {})} for it in records]
    tamis.read("o.jsonl").apply(ops.Select("n")).write("n.jsonl")
    assert read_lines("n.jsonl") == [{"n": record.get("n")} for record in records]


def test_the_input_is_not_overwritten(table):
    with pytest.raises(tamis.UsageError, match="both the input and an output"):
        tamis.read(table(*ROWS)).write(table(*ROWS))
