"""The top-k, range and random selectors."""

import datetime
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import videos

TOP, RANGE, RANDOM = "topk_specified_field_selector", "range_specified_field_selector", "random_selector"


def ids(ran):
    return [row["id"] for row in ran.rows]


@pytest.mark.parametrize("limit", ["1MB", "1GB"])
def test_each_selector_gives_its_rows_in_its_order(run, table, limit):
    chance = random.Random(1)
    rows = [
        {"id": n, "a": chance.randrange(99), "m": {"b": [chance.random(), 1]}, "pad": "x" * 99} for n in range(9000)
    ]
    table(*rows)
    ran = run(
        (TOP, {"field_key": "a", "top_ratio": 0.9, "topk": 8500}),
        (RANDOM, {"select_ratio": 0.75, "seed": 2**40 + 7}),
        (RANGE, {"field_key": "m.b", "lower_percentile": 0.1, "lower_rank": 5, "upper_rank": 5000}),
        memory_limit=limit,
    )
    rows = sorted(rows, key=lambda row: -row["a"])[:8100]
    rows = [rows[place] for place in np.random.default_rng(2**40 + 7).permutation(8100)[:6075]]
    assert ran.rows == sorted(rows, key=lambda row: row["m"]["b"])[607:5000][::-1]
    assert len({it["source"] for it in ran.rejects}) == 9000 - len(ran.rows)
    assert ("spilled_bytes" in ran.step(TOP).get("counters", {})) == (limit == "1MB")


def test_rows_without_a_value_come_last_and_a_wrong_key_stops_the_run(run, folder):
    (folder / "rows.csv").write_text("id,score\na,9\nb,\nc,10\nd,-1.5\n")
    assert ids(run((TOP, {"field_key": "score", "topk": 9, "reverse": False}))) == list("dacb")
    assert "check `field_key`" in run((TOP, {"field_key": "scor", "topk": 1}), status=1).stderr
    ran = run((RANGE, {"field_key": "score", "lower_rank": 1}), (RANDOM, {"select_num": 9}))
    assert ids(ran) == list("abcd") and "keeps every row, as it lacks an upper bound" in ran.stderr
    assert run((RANDOM, {"select_ratio": 0.1}), (TOP, {"field_key": "score", "topk": 1})).rows == []


def test_held_rows_keep_their_types(run, folder):
    columns = {
        "text": ["a", "b", "a", "c"],
        "score": pa.array([0.1, 0.4, 0.3, 0.2], pa.float32()),
        "at": [datetime.datetime(2024, 1, day, tzinfo=datetime.UTC) for day in range(1, 5)],
        "price": [Decimal("1.10"), Decimal("2.25"), None, None],
    }
    pq.write_table(pa.table(columns), folder / "rows.parquet")
    ran = run("document_minhash_deduplicator", (TOP, {"field_key": "score", "topk": 2}), export="out.parquet")
    assert pq.read_table(ran.export) == pa.table(columns).take([1, 3])


def test_clips_outlast_being_held(run, folder, tmp_path):
    """The video is bytes in a table, and has an index large enough to be stored apart."""
    video = videos.make_video(tmp_path / "long.mp4", (20, 30, 2000), size=(96, 48))
    pq.write_table(pa.table({"videos": [[video.read_bytes()]]}), folder / "rows.parquet")
    shortest = {"field_key": "__dj__stats__.video_duration", "topk": 2, "reverse": False}
    ran = run("video_split_by_scene_mapper", "video_duration_filter", (TOP, shortest))
    assert [videos.numbers(row["videos"][0]) for row in ran.rows] == [list(range(20)), list(range(20, 50))]
    assert not list(tmp_path.rglob(".held*"))
