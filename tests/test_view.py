"""What a run leaves for the viewer, what the viewer's server answers, and samples."""

import io
import json
import random
import signal
import subprocess
from pathlib import Path

import pytest
import tamis as api
import yaml
from clusters import on
from conftest import TAMIS, read_lines
from jobs import Job
from PIL import Image
from tamis._view.recipe import _inline
from videos import make_video, numbers
from viewers import Viewer, view  # noqa: F401

# ruff: noqa: F811

LENGTH, LETTERS, WORDS = "text_length_filter", "alphanumeric_filter", "words_num_filter"
SPLIT, DURATION = "video_split_by_scene_mapper", "video_duration_filter"
GATE = """
import os, time

def wait(row):
    while "last" in row and not os.path.exists("go"):
        time.sleep(0.01)
    return row
"""


def texts(count, seed=1):
    chance = random.Random(seed)
    pieces = ["word", "Élan", "a", "!!", "  ", "?"]
    return [{"text": " ".join(chance.choices(pieces, k=chance.randint(1, 30)))} for _ in range(count)]


def save(path, keys):
    path.write_text(json.dumps(keys, default=str))
    return path


def test_any_thresholds_give_the_count_of_a_run_with_them(tmp_path, tamis, table, view):
    process = [
        {WORDS: {"min_num": 4, "max_num": 15, "min_closed_interval": False}},
        {LENGTH: {"min_len": 20, "max_len": 90}},
        "whitespace_normalization_mapper",
        {LENGTH: {"min_len": 40, "max_len": 45, "reversed_range": True}},
        {LETTERS: {"min_ratio": 0.3}},
    ]
    export = tmp_path / "out.jsonl"
    save(tmp_path / "r.yaml", {"dataset_path": table(*texts(400)), "export_path": export, "process": process})
    tamis("run", "r.yaml")
    before = {path: path.read_bytes() for path in [export, *tmp_path.glob("out.jsonl.run/**/*")] if path.is_file()}
    assert f"tamis view {export}.sample" in tamis("run", "r.yaml", "--sample", 400, "--keep_all").stderr
    assert all(path.read_bytes() == contents for path, contents in before.items())

    ran, sample = view(export), view(f"{export}.sample")
    kept = len(read_lines(export))
    assert ran.totals() == sample.totals() == {"kept": kept, "dropped": 400 - kept, "failed": 0, "unknown": 0}
    assert all(None not in row["scores"] for row in sample.rows("dropped"))
    chance, unknown = random.Random(2), []
    for _ in range(12):
        ranges = {"num_words": (0, 20), "text_len": (0, 120), "alnum_ratio": (0, 1)}
        thresholds = []
        for bounds in (it["bounds"] for it in ran.run["statistics"]):
            low, high = ranges[bounds["statistic"]]
            draw = chance.randint if bounds["whole"] else chance.uniform
            thresholds.append(
                sorted([draw(low, high // 3), draw(high // 2, high)]) if chance.random() < 0.7 else bounds["values"]
            )
        (tmp_path / "new.yaml").write_text(sample.ask("recipe", thresholds=thresholds))
        true = api.run(tmp_path / "new.yaml", export_path=tmp_path / "new.jsonl").rows_out
        assert sample.totals(thresholds=thresholds) == {"kept": true, "dropped": 400 - true, "failed": 0, "unknown": 0}
        told = ran.totals(thresholds=thresholds)
        assert told["kept"] <= true <= told["kept"] + told["unknown"]
        unknown.append(told["unknown"])
    assert any(unknown)


def test_rows_are_sorted_searched_and_found_beside_a_threshold(run, table, view):
    rows = [*texts(300), {"text": "One ÉLÉPHANT (.*"}, {"text": 5}]
    ran = run((LENGTH, {"min_len": 40, "max_len": 80}), dataset_path=table(*rows), status=3)
    viewer, lengths = view(ran.export), sorted(len(row["text"]) for row in rows[:-1])

    def scores(found):
        return [row["scores"][0][0] for row in found]

    inside = [it for it in lengths if 40 <= it <= 80]
    assert scores(viewer.rows("kept", statistic=0, descending=True, offset=7, limit=9)) == inside[::-1][7:16]
    for end, first_above in enumerate([40, 81]):
        near = viewer.ask("near", statistic=0, end=end, limit=8)
        assert scores(near["above"]) == [it for it in lengths if it >= first_above][:8]
        assert scores(near["below"]) == [it for it in lengths if it < first_above][::-1][:8]
    [found] = viewer.rows("dropped", search="éléphant (.*")
    assert found["words"]["source"].endswith("rows.jsonl:301") and "below 40" in found["words"]["reason"]
    assert [row["scores"] for row in viewer.rows("failed")] == [[None]]
    [histogram] = viewer.ask("counts")["histograms"]
    assert list(map(sum, zip(*histogram["counts"], strict=True))) == [len(inside), len(lengths) - len(inside), 0, 0]
    assert not any("__card__" in reject for reject in ran.rejects)


def test_a_sample_is_drawn_from_the_input_and_keep_all_needs_one(run, table, view, tmp_path):
    keys = {"dataset_path": table(*texts(1000))}
    assert "--sample" in run((LENGTH, {"min_len": 50}), arguments=["--keep_all"], status=2, **keys).stderr
    run((LENGTH, {"min_len": 50}), arguments=["--sample=100"], **keys)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["rows.jsonl.sample"]
    viewer = view(tmp_path / "out/rows.jsonl.sample")
    assert viewer.run["sampled"] == {"rows": 100, "all_rows": 1000, "scale": 10, "keeps_all": False}
    lines = [int(row["words"]["source"].rsplit(":")[1]) for row in viewer.rows("kept") + viewer.rows("dropped")]
    assert len(set(lines)) == 100 and min(lines) < 100 and max(lines) > 900


def test_clips_are_cut_on_demand_and_keep_their_videos_scores(run, folder, view, tmp_path):
    make_video(folder / "a.mp4", [20, 40, 30])
    make_video(folder / "b.mp4", [50])
    steps = [(DURATION, {"min_duration": 1}), SPLIT, (DURATION, {"min_duration": 1})]
    viewer = view(run(*steps, export="out/rows.parquet", export_columns=["clip_id"]).export)
    [dropped] = viewer.rows("dropped")
    assert dropped["scores"] == [[3.6], [0.8]]
    assert viewer.totals(thresholds=[[3, None], [1, None]]) == {"kept": 2, "dropped": 2, "failed": 0, "unknown": 0}
    cuts = viewer.ask("timeline", row=dropped["id"])
    assert [cut["fate"] for cut in cuts] == ["dropped", "kept", "kept"]
    assert [cut["seconds"][1] for cut in cuts] == pytest.approx([0.8, 2.4, 3.6])
    (tmp_path / "clip.mp4").write_bytes(viewer.get(f"/clip/{cuts[1]['id']}/0")[1])
    assert numbers(tmp_path / "clip.mp4") == list(range(20, 60))
    make_video(folder / "a.mp4", [10])
    assert b"changed since the run" in viewer.get(f"/clip/{cuts[1]['id']}/0")[1]


def test_images_are_shown_and_no_other_file_is(run, folder, table, view):
    for name, size in {"wide.png": (900, 300), "small.jpg": (20, 10)}.items():
        Image.new("RGB", size, "red").save(folder / name)
    (folder / "notes.txt").write_text("not for the page")
    rows = [{"images": ["small.jpg", "wide.png"]}, {"images": ["small.jpg"]}, {"images": ["notes.txt"]}]
    viewer = view(run(("image_shape_filter", {"min_width": 100}), dataset_path=table(*rows), status=3).export)
    [kept], [dropped], [failed] = (viewer.rows(fate) for fate in ("kept", "dropped", "failed"))
    paths = [f"/thumbnail/{kept['id']}/1", f"/picture/{kept['id']}/1", f"/thumbnail/{dropped['id']}/0"]
    assert [Image.open(io.BytesIO(viewer.get(path)[1])).size for path in paths] == [(480, 160), (900, 300), (20, 10)]
    # No one image is both wide and low.
    assert viewer.totals(thresholds=[[100, None], [0, 100]])["kept"] == 0

    refused = [f"/{kind}/{failed['id']}/0" for kind in ("picture", "clip")]
    refused += ["/picture/99/0", "/picture/0/7", f"/picture/{folder}/wide.png", "/../summary.json", "/.view/run.json"]
    questions = ["[]", "{", '{"statistic":9}', '{"thresholds":[]}', '{"end":2}', '{"offset":-1}', "[" * 5000]
    for path in [*refused, *(f"/api/{name}?q={it}" for it in questions for name in ("near", "recipe"))]:
        status, body = viewer.get(path)
        assert status in (400, 404) and b"not for the page" not in body, path
    for host, status in {"localhost:9": 200, "example.test": 403, "127.0.0.1.example.test": 403, "": 403}.items():
        assert viewer.get("/api/run", Host=host)[0] == status


def test_values_come_through_the_exported_yaml():
    chance = random.Random(3)
    pieces = [*"a1.-:#,[]{}'\"\\ \n\t\x00\x7f\x85\u2028é😀~*&", "no", "Null", "1e3", "0x1", "True", ".inf"]
    values = ["".join(chance.choices(pieces, k=chance.randint(0, 3))) for _ in range(600)]
    values += [1e-7, 2e20, -0.5, 7, None, True, float("-inf"), {"a b": ["on", {}]}]
    assert yaml.safe_load(_inline(values)) == values


def test_a_run_is_seen_as_it_goes_and_each_row_once_after_a_kill(tmp_path, table, view):
    (tmp_path / "gate.py").write_text(GATE)
    rows = [{"text": f"{number:09} " * (1 + number % 20)} for number in range(30_000)]
    process = [{LENGTH: {"min_len": 45}}, "Map('gate.wait')"]
    job = Job(
        tmp_path, {"dataset_path": table(*rows, rows[-1] | {"last": 1}), "export_path": "o.jsonl", "process": process}
    )
    seen = []

    def is_under_way():
        if job.has_checkpoint():
            seen[:] = seen or [view(tmp_path / "work")]
            return (run := seen[0].ask("run"))["status"] == "running" and run["cards"] > 0 and run["rows_out"] > 0

    assert job.stop_when(is_under_way)
    (tmp_path / "go").touch()
    while (run := seen[0].ask("run"))["status"] == "running":
        pass
    assert run["status"] == "unfinished" and 0 < seen[0].totals()["kept"] < 24_001
    assert "going on after" in job.run()
    assert seen[0].ask("run")["status"] == "done"
    assert seen[0].totals() == {"kept": 24_001, "dropped": 6000, "failed": 0, "unknown": 0}


def test_a_recipe_without_statistics_lists_only_its_first_rows_of_each_fate(run, table, view):
    ran = run(process=["Filter(lambda row: row['n'] % 3)"], dataset_path=table(*({"n": n} for n in range(4500))))
    viewer = view(ran.export)
    assert viewer.run["is_full"] and viewer.totals() == {"kept": 2000, "dropped": 1500, "failed": 0, "unknown": 0}


def test_damaged_files_of_the_viewer_give_an_answer_and_never_break_a_run(run, table, view, tmp_path):
    keys = {"dataset_path": table(*texts(50))}
    folder, chance = Path(f"{run(LENGTH, **keys).export}.run"), random.Random(4)
    whole = {name: (folder / ".view" / name).read_bytes() for name in ("entries", "faces")}
    for _ in range(40):
        for name, contents in whole.items():
            damaged = bytearray(contents[: chance.randint(1, len(contents))])
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
            (folder / ".view" / name).write_bytes(damaged)
        viewer = view(folder)
        assert sum(viewer.totals().values()) == viewer.run["cards"] <= 50
        assert viewer.get('/api/rows?q={"limit":50,"search":"a"}')[0] in (200, 400)
    (folder / ".view").rename(folder / "old")
    (folder / ".view").touch()
    assert run(LENGTH, **keys).rows
    assert (state := view(folder).run)["funnel"] and not state["has_cards"]


def test_the_command(run, table, tamis, tmp_path):
    assert "not the work folder" in tamis("view", "in", status=2).stderr
    export = run(LENGTH, dataset_path=table(*texts(5))).export
    command = [*TAMIS, "view", f"{export}.run", "--no_browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        url = process.stdout.readline().strip()
        try:
            viewer = Viewer(int(url.split(":")[2].strip("/")))
            assert url == viewer.url and viewer.ask("run")["status"] == "done"
            assert "choose another" in tamis("view", export, "--port", viewer.port, status=2).stderr
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def test_a_notebook_shows_the_funnel(tmp_path, table):
    keys = {"dataset_path": table({"text": "a"}, {"text": "long enough"}), "export_path": tmp_path / "o.jsonl"}
    shown = api.run(save(tmp_path / "r.yaml", keys | {"process": [LENGTH]}))._repr_html_()
    assert all(part in shown for part in [LENGTH, 'title="1 dropped"', "bottleneck"]) and "<script" not in shown


@on(slow=["daft"])
def test_a_run_on_a_cluster(run, folder, view, executor):
    make_video(folder / "a.mp4", [20, 40, 30])
    viewer = view(run(SPLIT, (DURATION, {"min_duration": 1}), **executor).export)
    assert viewer.totals(thresholds=[[1.5, None]]) == {"kept": 1, "dropped": 2, "failed": 0, "unknown": 0}
    assert [viewer.get(f"/thumbnail/{row}/0")[0] for row in range(3)] == [200] * 3
