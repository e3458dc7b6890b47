"""Flow operators in recipes, and recipe operators in flows."""

import csv
import json
from pathlib import Path

import pyarrow.parquet as pq
from videos import make_video, numbers

ROOT = Path(__file__).parent.parent
SPLIT = "video_split_by_scene_mapper"


def test_flow_operators_in_a_recipe_in_each_form(run, table):
    table(*[{"k": n % 3, "n": n, "text": f" t{n} "} for n in range(7)])
    process = [
        "Filter(lambda r: r['n'] != 1)",
        {"Map": {"mapper": "lambda text: text.strip()", "key": "text"}},
        {"If": {"node": "AddFields(late=True)", "matcher": "lambda r: r['n'] > 3"}},
        {"Distinct": "k"},
        {"RemoveFields": ["n", "k"]},
        "Count",
    ]
    assert run(process=process).rows == [{"text": "t0"}, {"text": "t2"}, {"text": "t4", "late": True}]
    stderr = run(process=[{"Select": {"short": True}}, "Fiter(len)"], status=2).stderr
    assert "`short_key`?" in stderr and "`Filter`?" in stderr
    assert "two writers" in run(process=[{"WriteJson": "out/rows.jsonl"}], status=2).stderr


def test_flow_operators_see_clips(run, folder):
    make_video(folder / "a.mp4", shots=(30, 60, 40))
    process = [SPLIT, "Filter(lambda r: r['clip_start_frame'] > 0)", "Sort(key='clip_end_frame', reverse=True)"]
    ran = run(process=[*process, "Map(lambda videos: videos[0].endswith('.mp4'), key='videos', target_key='is_mp4')"])
    assert ran.spans == [(90, 130), (30, 90)]
    assert all(row["is_mp4"] and Path(row["videos"][0]).parent.name == "rows.jsonl.clips" for row in ran.rows)


def test_recipe_operators_in_the_branches_of_a_flow(flow, tmp_path, folder):
    make_video(folder / "a.mp4", shots=(30, 60, 40))
    (folder / "bad.mp4").write_text("no video")
    ran = flow(
        f"Chain({SPLIT}(video_key='filepath'), long, Fork(WriteParquet('t.parquet'), Chain(by_name, groups)))",
        loader="Directory('in', '.mp4', filename_only=True)",
        nodes={
            "long": "video_duration_filter(min_duration=1.5)",
            "by_name": "Group('filename')",
            "groups": "WriteJson('groups.jsonl')",
        },
        status=3,
    )
    rows = pq.read_table(tmp_path / "t.parquet").to_pylist()
    assert [row["video_duration"] for row in rows] == [2.4, 1.6]
    assert [numbers(row["filepath"][0]) for row in rows] == [list(range(30, 90)), list(range(90, 130))]
    [group] = ran.lines("groups.jsonl")
    assert [clip["filepath"] for clip in group["values"]] == [row["filepath"] for row in rows]
    assert ["bad.mp4" in reject["source"] for reject in ran.failed] == [True]


def test_the_example_of_a_gbk_table(tamis, folder, tmp_path):
    with (ROOT / "examples/titles.csv").open(encoding="gbk") as file:
        titles = list(csv.DictReader(file))
    for title, frames in zip(titles, [10, 60, 10], strict=True):
        make_video(folder / title["文件名"], shots=(frames,), speed=2)
    options = ["--dataset_path", ROOT / "examples/titles.csv", "--media_root", folder, "--export_path", "out.jsonl"]
    tamis("run", ROOT / "examples/titled-videos.yaml", *options, "--video_motion_score_filter.min_score", "0")
    [row] = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert row["title"] == titles[1]["标题"] and row["caption"] and len(numbers(row["clip"][0])) == 60
