"""Where the splitters cut, and the rows that they make."""

from pathlib import Path

import numpy as np
import pytest
import scenedetect
from videos import H264, make_video, numbered_frames, numbers, write_video

SCENE = "video_split_by_scene_mapper"
DURATION = "video_split_by_duration_mapper"


def test_a_row_for_each_scene_with_its_parents_fields(run, folder, table):
    source = make_video(folder / "v" / "a.mp4", [53, 41, 56])
    result = run(SCENE, dataset_path=table({"title": "题目", "videos": "v/a.mp4", "views": 2**70}))
    assert result.spans == [(0, 53), (53, 94), (94, 150)]
    row = result.rows[1]
    assert row == {
        "title": "题目",
        "videos": [f"{result.export}.clips/a_{row['clip_id']}.mp4"],
        "views": 2**70,
        "clip_id": row["clip_id"],
        "clip_source": str(source),
        "clip_start_frame": 53,
        "clip_end_frame": 94,
        "clip_start_s": 2.12,
        "clip_end_s": 3.76,
    }
    assert list((folder / "v").iterdir()) == [source]


@pytest.mark.parametrize(
    ("detector", "options"),
    [
        ("ContentDetector", {}),
        ("ContentDetector", {"threshold": 12, "min_scene_len": 4, "luma_only": True}),
        ("AdaptiveDetector", {}),
        ("AdaptiveDetector", {"window_width": 4, "min_content_val": 40, "min_scene_len": 4}),
        ("ThresholdDetector", {}),
        ("ThresholdDetector", {"fade_bias": 0.5, "add_final_scene": True}),
    ],
)
def test_cuts_are_pyscenedetects(run, folder, detector, options):
    frames = numbered_frames([40, 6, 44, 60, 50], size=(384, 192)).astype(float)
    light = np.interp(range(200), [0, 100, 112, 120, 132, 180, 192], [1, 1, 0, 0, 1, 1, 0])
    source = write_video(folder / "a.mp4", (frames * light[:, None, None, None]).astype(np.uint8))
    scenes = scenedetect.detect(str(source), getattr(scenedetect, detector)(**options), start_in_scene=True)
    assert len(scenes) > 1
    assert run((SCENE, {"detector": detector, **options})).spans == [(a.frame_num, b.frame_num) for a, b in scenes]


def test_the_result_does_not_depend_on_the_threads(run, folder):
    make_video(folder / "long.mp4", [130, 120, 500, 150], f"{H264} -g 50 -x264-params open-gop=1")
    make_video(folder / "short.mp4", [20, 30])
    steps = SCENE, ("video_duration_filter", {"min_duration": 1}), ("video_motion_score_filter", {"min_score": 0})

    def outcome(threads):
        result = run(*steps, np=threads)
        return result.spans, result.rows, result.rejects, [Path(row["videos"][0]).read_bytes() for row in result.rows]

    one = outcome(1)
    assert one[0] == [(0, 130), (130, 250), (250, 750), (750, 900), (20, 50)]
    assert one == outcome(2)


def test_ids_differ_between_rows_and_survive_a_move(run, folder, tmp_path):
    video = make_video(folder / "a" / "x.mp4", [20, 20])
    (folder / "b").mkdir()
    (folder / "b" / "x.mp4").write_bytes(video.read_bytes())
    ids = [row["clip_id"] for row in run(SCENE).rows]
    assert len(set(ids)) == 4
    make_video(folder / "0-new.mp4", [20])
    assert [row["clip_id"] for row in run(SCENE, dataset_path=folder.rename(tmp_path / "moved")).rows][1:] == ids


@pytest.mark.parametrize(
    ("options", "spans"),
    [
        ({}, [(0, 150)]),
        ({"split_duration": 1.5}, [(0, 38), (38, 75), (75, 113), (113, 150)]),
        ({"split_duration": 4, "overlap_duration": 3}, [(0, 100), (25, 125), (50, 150)]),
        ({"split_duration": 2.5, "min_last_split_duration": 1.5}, [(0, 63), (63, 125)]),
        ({"split_duration": 20, "min_last_split_duration": 10}, [(0, 150)]),
    ],
)
def test_windows_by_duration(run, folder, options, spans):
    make_video(folder / "a.mp4", [150])
    assert run((DURATION, options)).spans == spans


def test_without_explode_one_row_lists_the_clips(run, folder, table):
    make_video(folder / "a.mp4", [50])
    make_video(folder / "b.mp4", [25])
    dataset = table({"text": "<__dj__video> one <__dj__video> two", "videos": ["a.mp4", "b.mp4"]})
    original, split = run((DURATION, {"split_duration": 1, "explode": False}), dataset_path=dataset).rows
    assert original["videos"] == [str(folder / "a.mp4"), str(folder / "b.mp4")]
    assert split["text"] == "<__dj__video><__dj__video> one <__dj__video> two"
    assert [numbers(clip)[0] for clip in split["videos"]] == [0, 25, 0]
    assert split["__dj__source_file__"] == [str(folder / name) for name in ("a.mp4", "a.mp4", "b.mp4")]


def test_save_field_and_save_dir_leave_the_source_and_write_only_survivors(run, folder):
    source = make_video(folder / "a.mp4", [20, 60])
    split = SCENE, {"save_field": "clips", "save_dir": folder / "cut"}
    for _ in range(2):
        [row] = run(split, ("video_duration_filter", {"min_duration": 1, "video_key": "clips"})).rows
        assert row["videos"] == [str(source)]
        assert [str(clip) for clip in (folder / "cut").iterdir()] == row["clips"]


def test_what_was_measured_on_the_whole_video_is_not_inherited(run, folder):
    make_video(folder / "a.mp4", [25, 50])
    frames = "video_extract_frames_mapper", {"frame_dir": "frames"}
    result = run("video_resolution_filter", "video_duration_filter", frames, SCENE, "video_duration_filter")
    assert [row["__dj__stats__"] for row in result.rows] == [{"video_duration": [1.0]}, {"video_duration": [2.0]}]
    assert "video_frames" not in result.rows[0]


def test_rows_without_video_pass_and_are_counted(run, table):
    rows = [{"text": "none", "videos": []}, {"text": "absent"}, {"videos": None}]
    result = run(SCENE, dataset_path=table(*rows))
    assert result.rows == rows
    assert result.step(SCENE)["counters"] == {"rows_without_video": 3}


@pytest.mark.parametrize("motion", [{}, {"frame_field": "video_frames", "video_key": "videos"}])
def test_later_steps_measure_the_clip_in_save_field(run, folder, motion):
    frames = numbered_frames([50], speed=1)
    frames[25:] = frames[25]
    write_video(folder / "a.mp4", frames, f"{H264} -g 25 -sc_threshold 0")
    split = "video_split_by_key_frame_mapper", {"save_field": "clips"}
    assert run(split, "video_extract_frames_mapper", ("video_motion_score_filter", motion)).spans == [(0, 25)]


def test_frames_and_statistics_from_an_earlier_run_are_not_inherited(run, folder):
    make_video(folder / "a.mp4", [50])
    frames = "video_extract_frames_mapper", {"frame_dir": "frames", "frame_field": "stills"}
    earlier = run(SCENE, "video_duration_filter", frames, export="earlier.parquet").export
    first, second = run((DURATION, {"split_duration": 1}), frames, dataset_path=earlier).rows
    assert first["stills"] != second["stills"]
    assert "video_duration" not in first


@pytest.mark.parametrize("weights", [[0, 0, 0, 0], [1, -1, 1, 0]])
def test_weights_that_pyscenedetect_refuses_are_refused(run, folder, weights):
    make_video(folder / "a.mp4")
    assert "at least 0 each" in run(("video_split_by_scene_mapper", {"weights": weights}), status=2).stderr
