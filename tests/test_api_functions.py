"""Plain functions and classes as a pipeline's steps."""

import os
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import tamis
from tamis import datajuicer, ops, smartetl
from videos import frame_number, make_video, numbers

ROWS = [{"n": n} for n in range(10)]


@pytest.mark.parametrize("in_process", [False, True])
def test_map_filter_and_flat_map_keep_the_order(in_process):
    def repeat(row):
        yield from [row] * (row["n"] % 4)

    pipeline = (
        tamis.from_items({"n": n} for n in range(3000))
        .map(lambda row: {"n": row["n"] * 3, "is_here": os.getpid() == here}, in_process=in_process)
        .filter(lambda row: row["n"] % 5, in_process=in_process)
        .flat_map(repeat, in_process=in_process)
    )
    here = os.getpid()
    assert pipeline.to_list() == [
        {"n": n, "is_here": in_process} for n in range(0, 9000, 3) if n % 5 for _ in range(n % 4)
    ]


def test_batches_in_each_format():
    pipeline = (
        tamis.from_items([*ROWS, {"other": "x"}])
        .map_batches(lambda batch: {"n": batch["n"], "size": np.full(len(batch["n"]), len(batch["n"]))}, batch_size=4)
        .map_batches(lambda table: table.filter(pc.field("n") >= 2), batch_format="arrow")
        .map_batches(lambda frame: frame[frame.n < 9].assign(half=frame.n / 2), batch_format="pandas")
    )
    table = pipeline.to_arrow()
    assert table.select(["n", "half"]) == pa.table({"n": range(2, 9), "half": [n / 2 for n in range(2, 9)]})
    assert max(table["size"].to_pylist()) <= 4 and table.column_names == ["n", "size", "half"]


def test_a_class_is_constructed_once_in_its_worker():
    class Numberer:
        def __init__(self, start, *, step):
            self.number, self.step, self.lock = start, step, threading.Lock()

        def __call__(self, row):
            self.number += self.step
            return self.number

    pipeline = tamis.from_items([{}] * 2500).map(Numberer, init_args=(10,), init_kwargs={"step": 2}, workers=1)
    assert pipeline.map(str).to_list() == [str(n) for n in range(12, 5012, 2)]


def test_each_kind_of_failure_costs_its_row():
    def work(row):
        if row["n"] == 1:
            os._exit(1)
        time.sleep(60 * (row["n"] == 2))
        return None if row["n"] == 3 else row

    pipeline = (
        tamis.from_items(ROWS)
        .map(work, timeout=1)
        .flat_map(lambda row: row if row["n"] == 4 else [row])
        .map_batches(lambda batch: batch | {"m": [0 for n in batch["n"] if n != 5]})
    )
    with pytest.raises(tamis.RowsFailed) as caught:
        pipeline.to_list()
    assert [row["n"] for row in caught.value.result] == [0, 6, 7, 8, 9]
    reasons = {failure["source"]: failure["reason"] for failure in caught.value.failures}
    assert "returned None" in reasons["items, record 4"] and "returned one dict" in reasons["items, record 5"]
    assert "differ in length" in reasons["items, record 6"]


def test_what_cannot_be_pickled_is_a_mistake():
    lock = threading.Lock()
    with pytest.raises(tamis.UsageError, match="pickle"):
        tamis.from_items(ROWS).filter(lambda row: lock).to_list()


def test_a_function_reads_a_clips_frames(folder, tmp_path):
    make_video(folder / "a.mp4", (30, 40))
    rows = (
        tamis.read(folder, work_dir=tmp_path / "work")
        .apply(ops.video_split_by_scene_mapper())
        .map(lambda row: row | {"first": row["videos"][0].frames(numbers=[0])[0].tolist()})
        .map_batches(
            lambda frame: frame.assign(size=frame.videos.map(lambda it: os.path.getsize(it[0]))), batch_format="pandas"
        )
        .to_list()
    )
    assert [frame_number(np.array(row["first"])) for row in rows] == [0, 30]
    assert numbers(rows[1]["videos"][0]) == list(range(30, 70)) and rows[1]["size"] > 0


def test_operators_in_every_form_are_applied():
    class Short(datajuicer.Filter):
        def __init__(self, most, **kwargs):
            super().__init__(**kwargs)
            self.most = most

        def compute_stats_single(self, sample):
            sample[datajuicer.Fields.stats]["length"] = len(sample["text"])
            return sample

        def process_single(self, sample):
            return sample[datajuicer.Fields.stats]["length"] <= self.most

    class Numbering(smartetl.Processor):
        count = 0

        def on_data(self, data, *args):
            self.count += 1
            return data | {"number": self.count}

    numbering, texts = Numbering(), ["because", "because of it", "because of all that", "prizes"]
    pipeline = (
        tamis.from_items({"text": text} for text in texts)
        .apply(
            ops.custom_operator(path=Path(__file__).parents[1] / "examples/custom-operator", op_args={"min_score": 1})
        )
        .apply(Short, most=15)
        .apply(Short(10), numbering, datajuicer.VideoDurationFilter(min_duration=1))
    )
    assert "video_duration_filter  (native)" in pipeline.explain()
    assert [(row["text"], row["number"]) for row in pipeline.to_list()] == [("because", 1)] and numbering.count == 0


def test_integers_beside_nulls_stay_integers_in_frames():
    big = 1234567890123456789
    rows = [
        {"id": big, "full": 1, "list": [big, None], "dict": {"a": big}, "deep": [{"a": big}, {"a": None}]},
        {"id": None, "full": 2, "list": [1], "dict": {"a": None}, "deep": []},
    ]
    source = tamis.from_items(rows)
    frame = source.to_pandas()
    assert (frame["id"].dtype, frame["full"].dtype) == (pd.Int64Dtype(), np.dtype("int64"))
    assert repr(tamis.from_pandas(frame).to_list()) == repr(rows)
    for turn in (lambda it: it.iloc[::-1], lambda it: dict(it.iloc[::-1].items())):
        assert repr(source.map_batches(turn, batch_format="pandas").to_list()) == repr(rows[::-1])
    unsigned = tamis.from_arrow(pa.table({"u": pa.array([2**64 - 1, None], pa.uint64())}))
    assert unsigned.to_pandas()["u"].tolist() == [2**64 - 1, pd.NA]


@pytest.mark.parametrize("in_process", [False, True])
def test_frames_tables_and_series_become_records(in_process):
    rows = [{"a": 1, "b": "x"}, {"a": 2, "b": None}]
    source = tamis.from_items(rows)
    for pipeline in [
        source.map(lambda row: pd.Series(row, dtype=object), in_process=in_process),
        source.flat_map(lambda row: pd.DataFrame([row]), in_process=in_process),
        source.flat_map(lambda row: pa.Table.from_pylist([row]), in_process=in_process),
        source.flat_map(lambda row: (it for _, it in pd.DataFrame([row]).iterrows()), in_process=in_process),
    ]:
        assert pipeline.to_list() == rows
    counted = source.map(lambda row: {"counts": pd.Series(list("aba")).value_counts(), "list": pd.Series([3])})
    assert counted.take(1) == [{"counts": {"a": 2, "b": 1}, "list": [3]}]


@pytest.mark.parametrize(
    ("method", "function", "said"),
    [
        ("map", lambda row: pa.Table.from_pylist([row]), "a Table is not one record"),
        ("flat_map", lambda row: [pd.DataFrame([row])], "a DataFrame is not one record"),
        ("flat_map", lambda row: pd.Series(row), "returned one Series"),
        ("map_batches", lambda batch: pd.Series(batch["n"]), "returned Series; return a dict of columns"),
        ("map_batches", lambda batch: pa.chunked_array([batch["n"]]), "returned ChunkedArray"),
        ("map_batches", lambda batch: pa.table([[1], [2]], names=["a", "a"]), "more than one column is named `a`"),
        ("filter", lambda row: (False for _ in row), "returned a generator"),
    ],
    ids=range(7),
)
def test_a_result_with_no_plain_meaning_fails_its_row(method, function, said):
    with pytest.raises(tamis.RowsFailed, match=said):
        getattr(tamis.from_items(ROWS[:1]), method)(function, in_process=True).run()


def test_a_function_whose_body_would_not_run_is_refused():
    async def waits(row): ...

    async def streams(row):
        yield row

    def yields(row):
        yield False

    for body in (waits, streams, yields):
        kind = type("Kind", (), {"__call__": body})
        for function in (body, partial(body), kind, kind(), kind().__call__):
            for method in ["map", "filter", "map_batches"] + ["flat_map"] * (body is not yields):
                with pytest.raises(tamis.UsageError, match="may yield" if body is yields else "`async`"):
                    getattr(tamis.Pipeline(), method)(function)


def test_two_columns_of_one_name_are_refused():
    table = pa.table([[1], [2]], names=["a", "a"])
    for start, data in [
        (tamis.from_arrow, table),
        (tamis.from_arrow, table.to_reader()),
        (tamis.from_pandas, table.to_pandas()),
        (tamis.from_pandas, pd.DataFrame([[1, 2]], columns=[1, "1"])),
    ]:
        with pytest.raises(tamis.UsageError, match=r"more than one column is named `[a1]`"):
            start(data)
