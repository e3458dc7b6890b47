"""The filters that need no model, and the rules that all filters share."""

import cv2
import numpy as np
import pytest
from PIL import Image
from videos import H264, make_video, numbered_frames, shown, texture, write_video

DURATION = "video_duration_filter"
MOTION = "video_motion_score_filter"


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"min_duration": 2}, [2, 3]),
        ({"min_duration": 2, "min_closed_interval": False}, [3]),
        ({"max_duration": 2, "max_closed_interval": False}, [1]),
        ({"min_duration": 1, "max_duration": 2.5, "reversed_range": True}, [1, 3]),
    ],
)
def test_bounds(run, folder, options, kept):
    for seconds in (1, 2, 3):
        make_video(folder / f"{seconds}.mkv", [25 * seconds], sound=4)
    result = run((DURATION, options))
    assert result.stat("video_duration") == kept
    assert sorted(kept + [it["__dj__stats__"]["video_duration"][0] for it in result.rejects]) == [1, 2, 3]


def test_any_or_all_and_the_reject(run, folder, table):
    make_video(folder / "small.mp4")
    make_video(folder / "large.mp4", size=(384, 192))
    dataset = table({"videos": ["small.mp4", "large.mp4"]})
    assert run(("video_resolution_filter", {"min_height": 100}), dataset_path=dataset).stat("video_width") == [192, 384]
    result = run(("video_resolution_filter", {"min_height": 100, "any_or_all": "all"}), dataset_path=dataset)
    assert (result.rows, result.rejects) == (
        [],
        [
            {
                "status": "dropped",
                "operator": "video_resolution_filter",
                "reason": "video_height is 96, below 100",
                "source": f"{dataset}:1 ({folder / 'small.mp4'})",
                "__dj__stats__": {"video_width": [192, 384], "video_height": [96, 192]},
            }
        ],
    )


def test_a_statistic_from_the_input_is_reused_but_one_from_another_step_is_not(run, folder, table):
    make_video(folder / "a.mp4")
    dataset = table({"videos": ["a.mp4"], "__dj__stats__": {"video_duration": [9.5]}})
    assert run(DURATION, dataset_path=dataset).stat("video_duration") == [9.5]
    too_few = table({"videos": ["a.mp4"] * 2, "__dj__stats__": {"video_duration": [9.5]}})
    assert run(DURATION, dataset_path=too_few).stat("video_duration") == [2, 2]
    relative = MOTION, {"min_score": 0, "relative": True}
    assert run(MOTION, relative, dataset_path=folder / "a.mp4").stat("video_motion_score")[0] < 0.1


def opencv_motion(frames, settings=(0.5, 3, 15, 3, 5, 1.2, 0)):
    greys = [cv2.cvtColor(np.ascontiguousarray(frame), cv2.COLOR_RGB2GRAY) for frame in frames]
    flows = [cv2.calcOpticalFlowFarneback(a, b, None, *settings) for a, b in zip(greys, greys[1:], strict=False)]  # noqa: RUF007
    return np.mean([np.hypot(flow[..., 0], flow[..., 1]).mean() for flow in flows])


@pytest.mark.parametrize(
    ("fps", "count", "options", "used"),
    [
        ("25", 40, {}, [0, 1, 12, 24, 36]),
        ("30000/1001", 40, {}, [0, 1, 15, 30]),
        ("25", 6, {}, [0, 1, 5]),
        ("25", 4, {"sampling_fps": 100}, [0, 1, 2, 3]),
    ],
)
def test_motion_is_opencvs_on_data_juicers_frames(run, folder, fps, count, options, used):
    source = make_video(folder / "a.mp4", [count], fps=fps, speed=0.6)
    score = run((MOTION, {"min_score": 0, **options})).stat("video_motion_score")
    assert score == pytest.approx([opencv_motion(shown(source)[used])], rel=0.01)


def test_motion_resizes_keeping_the_aspect_and_takes_farnebacks_settings(run, folder):
    frames = shown(make_video(folder / "a.mp4", [14], speed=1))[[0, 1, 12]]
    small = [cv2.resize(frame, (96, 48), interpolation=cv2.INTER_AREA) for frame in frames]
    settings = {
        "pyr_scale": 0.7,
        "levels": 2,
        "winsize": 9,
        "iterations": 2,
        "poly_n": 7,
        "poly_sigma": 1.5,
        "flags": 256,
    }
    result = run((MOTION, {"min_score": 0, "size": 50, "divisible": 8, "relative": True, **settings}))
    wanted = opencv_motion(small, settings.values()) / np.hypot(96, 48)
    assert result.stat("video_motion_score") == pytest.approx([wanted], rel=0.01)


def test_still_clips_score_zero_and_are_dropped(run, folder):
    write_video(folder / "one.mp4", numbered_frames([1]))
    write_video(folder / "still.mp4", numbered_frames([1]).repeat(30, axis=0))
    scores = [reject["__dj__stats__"]["video_motion_score"][0] for reject in run(MOTION).rejects]
    assert scores == [0, pytest.approx(0, abs=0.02)]


def test_motion_on_a_frame_column_falls_back_to_the_clip_below_two_frames(run, folder):
    frames = shown(make_video(folder / "a.mp4", [40], f"{H264} -g 999"))
    on_column = MOTION, {"frame_field": "video_frames"}
    uniform = "video_extract_frames_mapper", {"frame_sampling_method": "uniform"}
    assert run(uniform, on_column).stat("video_motion_score") == pytest.approx(
        [opencv_motion(frames[[0, 20, 39]])], 0.01
    )
    assert run("video_extract_frames_mapper", on_column).rows == run(MOTION).rows


def test_flow_between_image_files_can_be_output(run, folder, table):
    for step in range(3):
        Image.fromarray((128 + 100 * np.roll(texture(64, 48), step, axis=1)).astype(np.uint8)).save(
            folder / f"{step}.png"
        )
    options = {"frame_field": "stills", "original_fps": 4, "if_output_optical_flow": True}
    [row] = run((MOTION, options), dataset_path=table({"stills": [["0.png", "1.png", "2.png"]]})).rows
    flow = np.array(row["__dj__meta__"]["video_optical_flow"])
    assert flow.shape == (1, 1, 48, 64, 2)
    assert flow[0, 0, 24, 32] == pytest.approx([2, 0], abs=0.1)
