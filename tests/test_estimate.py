"""`tamis estimate` and `tamis check --fetch`."""

import json
import random
import re

import pytest
from tiny_models import make_nsfw_model
from videos import make_video

UNITS = {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9}


def rows_out(text, step):
    return int(re.search(rf"^{step} +\d+ +(\d+)", text, re.MULTILINE)[1])


def output_bytes(text):
    number, unit = re.search(r"^output +(\S+) (\S+)", text, re.MULTILINE).groups()
    return float(number) * UNITS[unit]


def files(folder):
    return {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("export", ["out/rows.jsonl", "paimon://db.clips"])
def test_videos_are_estimated_from_a_tenth(tamis, folder, tmp_path, export):
    kinds = [make_video(tmp_path / f"kinds/{count}.mp4", [30, 20] * count).read_bytes() for count in range(1, 6)]
    for number, video in enumerate(random.Random(1).choices(kinds, k=50)):
        (folder / f"{number}.mp4").write_bytes(video)
    process = [
        {"video_split_by_scene_mapper": {"save_dir": "out/clips"}},
        {"video_duration_filter": {"min_duration": 1}},
    ]
    (tmp_path / "r.yaml").write_text(json.dumps({"dataset_path": "in", "export_path": export, "process": process}))
    before = files(tmp_path)
    text = tamis("estimate", "r.yaml", "--sample", 5, "--deadline=1h").stdout
    assert files(tmp_path) == before
    assert "machines    1 like this one" in text and rows_out(text, "read") == 50

    tamis("run", "r.yaml", "--work_dir", "work")
    kept = json.loads((tmp_path / "work/summary.json").read_text())["rows_out"]
    written = sum(size for name in ("out", "warehouse") for size in files(tmp_path / name).values())
    assert rows_out(text, "video_duration_filter") == pytest.approx(kept, rel=0.25)
    assert output_bytes(text) == pytest.approx(written, rel=0.25)


def test_a_flow_is_estimated_and_its_outputs_are_left_alone(tamis, table, tmp_path):
    source = table(*({"n": n, "text": "x" * (n % 90), "name": f"{n % 9}"} for n in range(40_000)))
    writers = "WriteJson('a.jsonl', append=True), WriteCSV('a.csv', 'n'), WriteParquet('a.parquet')"
    flow = ["f", "--loader", f"JsonLine('{source}')", "--processor"]
    flow += [f"Chain(Filter(lambda r: r['n'] % 4), {writers}, If(WriteFiles('each', 'name'), lambda r: r['n'] < 9))"]
    text = tamis("estimate", *flow, "--sample", 4000).stdout
    assert list(files(tmp_path)) == [source]
    tamis("run", *flow)
    assert rows_out(text, "Filter") == pytest.approx(30_000, rel=0.05)
    assert output_bytes(text) == pytest.approx(sum(it.stat().st_size for it in tmp_path.glob("a.*")), rel=0.25)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--deadline", "soon"], 2, "--deadline takes a time such as"),
        (["--sample", "0"], 2, "--sample takes a number of rows"),
        (["--loader", "Random(5)"], 2, "cannot be read twice"),
        (["--processor", "Map(lambda r: 1 / 0)"], 1, "the sample failed, such as in"),
    ],
)
def test_what_cannot_be_estimated_is_explained(tamis, options, status, message):
    flow = ["f", "--loader", "Array([1, 2])", "--processor", "Chain()"]
    assert message in tamis("estimate", *flow, *options, status=status).stderr


def test_fetch_loads_each_model(tamis, tmp_path):
    model = make_nsfw_model(tmp_path / "nsfw")
    process = ["video_duration_filter", {"video_nsfw_filter": {"hf_nsfw_model": str(model)}}]
    (tmp_path / "r.yaml").write_text(json.dumps({"process": process}))
    assert "models of 1 step are here" in tamis("check", "r.yaml", "--fetch").stdout
    (model / "preprocessor_config.json").unlink()
    assert "found no preprocessor_config.json" in tamis("check", "r.yaml", "--fetch", status=1).stderr
