"""`tamis check` and `ops`, overrides, and what is said about a mistake."""

import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import TAMIS
from videos import make_video

ROOT = Path(__file__).parent.parent
MISTAKES = """\
dataset_pth: videos
np: many
process:
  - video_split_by_scene_mapper:
      treshold: 27
      detector: ContentDetecter
      window_width: 3
      ffmpeg_extra_args: -vf scale=64:64
  - video_duraton_filter:
  - video_duration_filter:
    min_duration: 2
  - video_motion_score_filter: {min_score: 2, max_score: 1, sampling_fps: 0}
  - video_captioning_from_vlm_mapper: {sampling_params: {beams: 2}}
executor_type: spark
export_path: out.csv
"""
MESSAGES = """\
error: r.yaml:1: a recipe has no option `dataset_pth`
hint: did you mean `dataset_path`?
error: r.yaml:2: `np` takes a whole number, not "many"
error: r.yaml:5: `video_split_by_scene_mapper` has no option `treshold`
hint: did you mean `threshold`?
error: r.yaml:6: `detector` takes `ContentDetector`, `AdaptiveDetector` or `ThresholdDetector`, not "ContentDetecter"
hint: did you mean `ContentDetector`?
error: r.yaml:7: ContentDetector has no option `window_width`
hint: remove it, or choose the `detector` that it belongs to
error: r.yaml:8: `-vf scale=64:64` in `ffmpeg_extra_args` is not supported
hint: it takes `-an`, `-c:v libx264`, `-preset NAME`, `-crf 0..51`, `-c:a aac` and `-movflags`
error: r.yaml:9: there is no operator `video_duraton_filter`
hint: did you mean `video_duration_filter`?
error: r.yaml:10: a step is one operator, but `video_duration_filter` has other keys beside it
hint: indent parameters under their operator, and start each step with `-`
error: r.yaml:12: `sampling_fps` must be above 0
error: r.yaml:12: `min_score` must be at most `max_score`, which is 1
error: r.yaml:13: `sampling_params`: unknown field `beams`, expected one of `max_new_tokens`, `max_tokens`, \
`do_sample`, `temperature`, `top_p`, `top_k`, `repetition_penalty`
error: r.yaml:14: `executor_type` takes `default`, `ray` or `daft`, not "spark"
hint: its default is "default"
error: r.yaml:15: cannot tell how to write `out.csv`
hint: end it in `.jsonl`, `.parquet` or `.tar`
"""


@pytest.mark.parametrize("command", ["check", "run"])
def test_all_mistakes_are_reported_together_before_anything_is_made(tamis, tmp_path, command):
    (tmp_path / "r.yaml").write_text(MISTAKES)
    assert tamis(command, "r.yaml", status=2).stderr == MESSAGES
    assert os.listdir(tmp_path) == ["r.yaml"]


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("process:\n\t- a\n", [], "r.yaml:2: not valid YAML"),
        ("np: 1\nnp: 2\nprocess: []", [], "r.yaml:2: duplicate key `np`"),
        ("np: -1\nprocess: []", [], "r.yaml:1: `np` cannot be negative"),
        ("np:\u00a01\nprocess: []", [], "no-break or full-width space"),
        ("", [], "it has no `process:` list"),
        ("proces: []", [], "did you mean `process`?"),
        ("process: []\n---\nprocess: []", [], "r.yaml:3: a second YAML document"),
        ("process: " + "[" * 200 + "]" * 200, [], "nested more than 128 levels"),
        ("process: []", [], "the recipe names no input"),
        ("process: []", ["--dataset_path", "r.yml"], "did you mean `r.yaml`?"),
        ("process: []", ["--dataset_path", "hdfs://b/k"], "--dataset_path: `hdfs://` paths are not supported"),
        ("process: []", ["--allow_failed", "some"], "--allow_failed: `allow_failed` takes a number of rows"),
        ("process: []", ["--npp", "2"], "--npp: a recipe has no option `npp`"),
        ("process: []", ["videos"], "a recipe takes no argument `videos`"),
        (
            "process: [video_duration_filter]",
            ["--video_duration_filtre.x", "1"],
            "did you mean `video_duration_filter`?",
        ),
        ("process: [video_duration_filter]", ["--video_duration_filter.min_duration"], "`min_duration` takes a number"),
        ("process: [video_nsfw_filter: {hf_nsfw_model: ./none}]", [], "r.yaml:1: "),
    ],
)
def test_a_mistake_names_its_place(tamis, tmp_path, text, arguments, message):
    (tmp_path / "r.yaml").write_text(text)
    assert message in tamis("run", "r.yaml", *arguments, status=2).stderr


def test_a_misspelt_column_is_found(run, folder):
    (folder / "a.mp4").touch()
    result = run("video_split_by_scene_mapper", export_columns={"id": "clipid"}, status=2)
    assert "names `clipid`, which no step makes\nhint: did you mean `clip_id`?" in result.stderr
    result = run("video_extract_frames_mapper", ("video_motion_score_filter", {"frame_field": "frames"}), status=2)
    assert "names `frames`, which no step makes\nhint: did you mean `video_frames`?" in result.stderr


def test_recipes_as_people_write_them_and_overrides(tamis, folder, tmp_path):
    make_video(folder / "a.mp4", [75])
    recipe = """\ufeff# saved on Windows
project_name: demo
keep_stats_in_res_ds: yes
process:
  - video_split_by_duration_mapper: &shared {batch_mode: True, video_backend: av}
  - video_duration_filter: {<<: *shared, min_duration: '0.5', max_duration: .inf}
  - video_resolution_filter: {max_width: 1_000, min_width: 10.0, max_height: 9223372036854775807}
  - video_duration_filter
"""
    (tmp_path / "r.yaml").write_text(recipe, newline="\r\n")
    options = ["--dataset-path=in", "--export_path", "out/rows.jsonl", "--np", "999"]
    options += ["--video_split_by_duration_mapper.split_duration", "2", "--video_duration_filter.min_duration", "1.5"]
    result = tamis("run", "r.yaml", *options)
    assert result.stat("video_duration") == [2.0]
    assert (result.stdout, result.summary["threads"] <= len(os.sched_getaffinity(0))) == ("", True)
    assert re.search(r"\nvideo_duration_filter +2 +1 +1 +0 +\d+\.\d\n", result.stderr)
    totals = {key: result.summary[key] for key in ("status", "rows_in", "rows_out", "dropped", "failed")}
    assert totals == {"status": "done", "rows_in": 1, "rows_out": 1, "dropped": 1, "failed": 0}


def test_check_prints_the_plan_with_cheap_filters_first_and_reads_nothing(tamis, folder, tmp_path):
    (folder / "unreadable.mp4").write_text("no video")
    plan = tamis("check", ROOT / "examples/video-curation.yaml", "--dataset_path", folder).stdout
    assert plan.startswith("read     1 video\n")
    assert re.findall(r"\d\. +video_(\w+?)_", plan) == [
        *("split", "duration", "extract", "motion", "nsfw", "aesthetics", "captioning"),
    ]
    assert os.listdir(tmp_path) == ["in"]


def test_the_reference_is_current(tamis):
    wanted = tamis("ops", "--markdown").stdout
    assert (ROOT / "docs/reference.md").read_text() == wanted, "run `tamis ops --markdown > docs/reference.md`"


def test_ops_lists_and_explains(tamis):
    assert re.search(r"\nvideo_duration_filter +Keeps clips by their length\.\n", tamis("ops").stdout)
    assert "max_score (a number; default 0.5)\n      Highest score to keep." in tamis("ops", "video_nsfw_filter").stdout
    assert "did you mean `video_nsfw_filter`?" in tamis("ops", "video_nsfw", status=2).stderr


def test_a_terminal_gets_a_bar_with_rate_and_time_left_but_no_escape_codes_from_names(run, folder, tmp_path):
    make_video(folder / "a.mp4", [20] * 8)
    (folder / "\x1b]0;title\x07.mp4").touch()
    run("video_split_by_scene_mapper", "video_motion_score_filter", allow_failed=1)
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [*TAMIS, "run", "recipe.yaml"], cwd=tmp_path, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ):
        text = b""
        while b"wrote " not in text and b"error" not in text:
            text += os.read(screen, 65536)
    assert re.search(rb"\d+%, \d+ kept, \d+ rejected, [\d.]+ inputs/(s|min), .+ left", text)
    assert b"\x1b]0;" not in text


def test_ffmpeg_is_not_loaded_at_the_start():
    maps = subprocess.check_output([sys.executable, "-c", "import tamis; print(open('/proc/self/maps').read())"])
    assert b"_native" in maps and b"libavutil" not in maps


def test_a_summary_does_not_end_inside_code(tamis):
    assert [line for line in tamis("ops").stdout.splitlines() if line.count("`") % 2] == []
