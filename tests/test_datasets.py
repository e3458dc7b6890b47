"""Folders and tables in; JSONL and Parquet out."""

import datetime
import decimal
import gzip
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import read_lines
from files import workbook, write, zipped
from videos import make_video, timed_numbers

SCENE = "video_split_by_scene_mapper"
DURATION = "video_duration_filter"
PARQUET = "out/rows.parquet"


def test_a_folder_is_sorted_and_takes_any_name(run, folder):
    names = ["100% a:b [1].mp4", "B.MP4", "concat:x|y.mp4", "sub/视频.mkv", "x" * 250 + ".mp4"]
    for name in names:
        make_video(folder / name, [5])
    (folder / "notes.txt").touch()
    (folder / "._B.MP4").touch()
    result = run(SCENE)
    assert [row["clip_source"] for row in result.rows] == [str(folder / name) for name in names]
    assert "ignoring 1 file, such as" in result.stderr
    assert run(dataset_path=folder / "?.mp4").rows == [{"videos": [str(folder / "B.MP4")], "text": ""}]


def test_a_run_does_not_eat_its_own_or_another_runs_output(run, folder):
    make_video(folder / "a.mp4")
    for export in ("in/one.jsonl", "in/two.jsonl", "in/two.jsonl"):
        assert len(run(SCENE, DURATION, export=export).rows) == 1
    assert len(run(SCENE, dataset_path=folder / "**/*.mp4").rows) == 1
    assert len(run(dataset_path=folder / "t*.jsonl").rows) == 1
    for _ in range(2):
        assert len(run(SCENE, DURATION, export="in/three.jsonl", work_dir="work").rows) == 1


def test_the_input_is_never_the_output(run, folder, table):
    dataset = table({"a": 1})
    (folder / "link.jsonl").symlink_to(dataset)
    for path in (dataset, folder / "link.jsonl", folder / "r*.jsonl", folder):
        assert "is both the input and an output" in run(dataset_path=path, export="in/rows.jsonl", status=2).stderr
    assert read_lines(dataset) == [{"a": 1}]


def test_a_folder_of_tables_or_videos_but_not_both(run, folder, table):
    make_video(folder / "videos" / "a.mp4")
    table({"videos": ["videos/a.mp4"], "text": "title"})
    assert run().rows == [{"videos": [str(folder / "videos/a.mp4")], "text": "title"}]
    make_video(folder / "b.mp4")
    assert "both videos and tables" in run(status=2).stderr


def test_what_only_accompanies_a_dataset_is_ignored(run, folder):
    write(folder, {"README.txt": "about", "info.json": "{}", "titles.csv": "videos\nsub/a.mp4\n"})
    assert run().rows == [{"videos": str(folder / "sub/a.mp4")}]
    write(folder, {"old.jsonl.gz": gzip.compress(b"{}")})
    make_video(folder / "sub" / "a.mp4")
    result = run()
    assert result.rows == [{"videos": [str(folder / "sub/a.mp4")], "text": ""}]
    assert "ignoring 4 files" in result.stderr


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.CSV", "\ufefftext\r\nx\r\n中\r\n"),
        ("a.tsv.gz", gzip.compress("text\nx\n中\n".encode())),
        ("a.xlsx", workbook(One=[["text"], ["x"]], Two=[["text"], ["中"]])),
        ("array.json", '[{"text": "x"},\n{"text": "中"}]'),
        ("lines.json", '{"text": "x"}\n{"text": "中"}\n'),
        ("objects.json", '{\n"text": "x"\n}\n{\n"text": "中"\n}'),
        ("a.yaml", "- text: x\n- text: 中"),
        ("a.txt", "x\n\n中\n"),
        ("a.zip", zipped({"README.txt": "about", "a.csv": "text\nx", "b.png": "", "c.jsonl": '{"text": "中"}'})),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_table_in_any_format_gives_plain_rows(run, folder, name, contents):
    write(folder, {name: contents})
    assert run(dataset_path=folder / name).rows == [{"text": "x"}, {"text": "中"}]


def test_a_gbk_table_of_videos(run, folder):
    make_video(folder / "海.mp4")
    write(folder, {"a.csv": "片单\r\nvideos,text\r\n海.mp4,日出\r\n海.mp4,一,二\r\n".encode("gbk")})
    result = run(DURATION, dataset_path=folder / "a.csv", encoding="gbk", status=3)
    assert [(row["videos"], row["text"]) for row in result.rows] == [(str(folder / "海.mp4"), "日出")]
    assert [(it["source"], it["reason"][:19]) for it in result.rejects] == [
        (f"{folder}/a.csv:4", "the row has 3 cells")
    ]


def test_one_unreadable_table_of_several_is_a_failed_row(run, folder):
    write(folder, {"a.parquet": "not Parquet", "b.jsonl": '{"n": 1}'})
    result = run(status=3)
    assert (result.rows, [it["source"] for it in result.rejects]) == ([{"n": 1}], [f"{folder}/a.parquet"])


def test_several_inputs_and_media_root(run, folder, tmp_path):
    make_video(tmp_path / "media" / "a.mp4")
    for name in "ab":
        (folder / f"{name}.jsonl").write_text(json.dumps({"from": name, "videos": "a.mp4"}))
    configs = {"configs": [{"type": "local", "path": f"in/{name}.jsonl", "weight": 1} for name in "ba"]}
    for keys in ({"dataset_path": "0.5 in/b.jsonl 1 in/a.jsonl"}, {"dataset_path": None, "dataset": configs}):
        result = run(DURATION, media_root="media", **keys)
        assert [(row["from"], row["videos"]) for row in result.rows] == [
            (n, str(tmp_path / "media/a.mp4")) for n in "ba"
        ]


def test_bad_lines_fail_alone_with_their_numbers(run, folder):
    deep = b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}"
    lines = [
        b'\xef\xbb\xbf{"n": 1}\r',
        b"",
        b'{"n": 3',
        b" \r",
        b'{"n": "\xff"}',
        deep,
        b'{"n": "\\ud83d"}',
        b'{"n": 8}',
    ]
    (folder / "a.JSONL").write_bytes(b"\n".join(lines))
    result = run(status=3)
    assert result.rows == [{"n": 1}, {"n": 8}]
    assert [reject["source"] for reject in result.rejects] == [f"{folder}/a.JSONL:{line}" for line in (3, 5, 6, 7)]


def test_pythons_nan_and_infinity_cost_no_row(run, table):
    [row] = run(dataset_path=table({"a": float("nan"), "b": [float("-inf")], "c": 'say "NaN" or Infinity\\'})).rows
    assert row == {"a": None, "b": [float("-inf")], "c": 'say "NaN" or Infinity\\'}


def random_value(pick, depth=0):
    makers = [
        lambda: None,
        lambda: pick.random() < 0.5,
        lambda: pick.randint(-(2 ** pick.choice([8, 63, 90])), 2 ** pick.choice([8, 63, 90])),
        lambda: pick.uniform(-1, 1) * 10 ** pick.randint(-300, 300),
        lambda: "".join(pick.choices('a "\\\n\x00\u2028中😀', k=pick.randint(0, 9))),
        lambda: [random_value(pick, depth + 1) for _ in range(pick.randint(0, 3))],
        lambda: {pick.choice("abc\n中"): random_value(pick, depth + 1) for _ in range(pick.randint(0, 3))},
    ]
    return pick.choice(makers[: 7 if depth < 3 else 5])()


def test_any_json_passes_through_unchanged_and_in_order(run, table):
    pick = random.Random(0)
    rows = [{"n": n, **{key: random_value(pick) for key in pick.sample("abcdef", 3)}} for n in range(30_000)]
    dataset = table(*rows)
    assert dataset.stat().st_size > 2 << 20
    assert [list(row.items()) for row in run(dataset_path=dataset).rows] == [list(row.items()) for row in rows]
    assert pq.read_table(run(dataset_path=dataset, export=PARQUET).export)["n"].to_pylist() == list(range(30_000))


def test_statistics_go_beside_the_rows_unless_kept(run, folder):
    make_video(folder / "a.mp4")
    result = run(DURATION, keep_stats_in_res_ds=False)
    assert list(result.rows[0]) == ["videos", "text"]
    assert read_lines(result.export.with_name("rows_stats.jsonl")) == [{"__dj__stats__": {"video_duration": [2.0]}}]


def test_parquet_keeps_its_types_and_gains_scalar_statistics(run, folder):
    make_video(folder / "a.mp4", [20, 30])
    columns = {
        "small": pa.array([7], pa.int8()),
        "huge": pa.array([2**64 - 1], pa.uint64()),
        "when": pa.array([datetime.datetime(2024, 2, 29, 12)], pa.timestamp("us", "Asia/Shanghai")),
        "price": pa.array([decimal.Decimal("1.10")]),
        "kind": pa.array(["cat"]).dictionary_encode(),
        "tags": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int32())),
        "nested": pa.array([{"xs": [1.5, None]}]),
    }
    pq.write_table(pa.table(columns | {"videos": [["a.mp4"]]}), folder / "a.parquet")
    source = {"dataset_path": folder / "a.parquet"}
    written = pq.read_table(run(SCENE, DURATION, export=PARQUET, **source).export)
    for name, column in columns.items():
        assert (written[name].type, written[name].to_pylist()) == (column.type, column.to_pylist() * 2)
    assert written["video_duration"].to_pylist() == [0.8, 1.2]
    [row] = run(**source).rows
    assert [row[name] for name in columns] == [
        *(7, 2**64 - 1, "2024-02-29T20:00:00+08:00", 1.1, "cat"),
        *({"a": 1}, {"xs": [1.5, None]}),
    ]


def test_keys_and_types_that_first_appear_in_the_last_row_reach_parquet(run, table):
    early = {"pad": "x" * 100_000, "number": 1, "mixed": 1, "wide": 2**60, "meta": {"a": 1}, "later": None, "list": "a"}
    last = {"number": 0.5, "mixed": "one", "wide": 0.5, "meta": {"b": "x"}, "later": [1], "list": ["b"], "new": True}
    written = pq.read_table(run(dataset_path=table(*[early] * 400, last), export=PARQUET).export).drop_columns("pad")
    assert written.take([0, 400]).to_pydict() == {
        "number": [1.0, 0.5],
        "mixed": ["1", "one"],
        "wide": [str(2**60), "0.5"],
        "meta": [{"a": 1, "b": None}, {"a": None, "b": "x"}],
        "later": [None, [1]],
        "list": [["a"], ["b"]],
        "new": [None, True],
    }


def test_video_bytes_in_and_chosen_columns_out(run, folder, tmp_path):
    video = make_video(tmp_path / "a.mp4", [20, 30]).read_bytes()
    pq.write_table(pa.table({"video_bytes": [[video]]}), folder / "a.parquet")
    columns = {"id": "clip_id", "clips": "video_bytes", "seconds": "video_duration"}
    result = run(SCENE, DURATION, video_key="video_bytes", export=PARQUET, export_columns=columns, export_media="bytes")
    row = pq.read_table(result.export).to_pylist()[1]
    assert (list(row), row["seconds"]) == (list(columns), 1.2)
    assert [number for _, number in timed_numbers(io.BytesIO(row["clips"][0]))] == list(range(20, 50))


def test_an_unreadable_table_stops_the_run_by_name(run, folder):
    (folder / "a.parquet").write_text("not Parquet")
    assert f"cannot read {folder}/a.parquet" in run(status=1).stderr


@pytest.mark.parametrize("export", ["out/rows.jsonl", PARQUET])
def test_a_filter_that_leaves_nothing_gives_a_valid_empty_result(run, folder, export):
    make_video(folder / "a.mp4")
    run(DURATION, export=export)
    result = run((DURATION, {"min_duration": 99}), export=export)
    assert (pq.read_table(result.export).to_pylist() if export == PARQUET else result.rows) == []


def test_objects_with_free_form_keys_become_json_text_in_parquet(run, table):
    rows = [{"counts": {f"word{n}": n}} for n in range(5000)]
    written = pq.read_table(run(dataset_path=table(*rows), export=PARQUET).export)
    assert [{"counts": json.loads(text)} for text in written["counts"].to_pylist()] == rows


def test_row_groups_are_read_in_order(run, folder):
    for name in "ab":
        pq.write_table(pa.table({name: range(10_000)}), folder / f"{name}.parquet", row_group_size=ord(name) * 50)
    assert run().rows == [{name: n} for name in "ab" for n in range(10_000)]
