"""Holding pictures, skipping frames and sharing an encoding among threads change no result."""

from pathlib import Path

import pytest
from tiny_models import make_nsfw_model
from videos import H264, make_video, numbers, place_in_noise, sound_of, timed_numbers

X265 = "-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=none"
SCENES = "video_split_by_scene_mapper"


def test_held_pictures_give_the_scores_of_decoded_ones(run, folder, tmp_path):
    make_video(folder / "a.mp4", [70, 131, 20, 100], f"{H264} -g 40 -sc_threshold 0")
    model = {"hf_nsfw_model": make_nsfw_model(tmp_path / "model"), "frame_sampling_method": "uniform", "max_score": 1}
    steps = [SCENES, ("video_motion_score_filter", {"min_score": 0}), ("video_nsfw_filter", model)]
    held = run(*steps, np=1, export="held.jsonl")
    # Frames 0, 1, 12, 24… of each clip, and its middle and last ones.
    assert held.step(SCENES)["counters"] == {"frames_held": (7 + 2) + (12 + 2) + (3 + 2) + (10 + 2)}
    shared = run(*steps, np=2, export="shared.jsonl")
    plain = run(*steps, np=1, memory_limit="64KB", export="plain.jsonl")
    assert "counters" not in plain.step(SCENES)
    for other in (shared, plain):
        assert [row["__dj__stats__"] for row in other.rows] == [row["__dj__stats__"] for row in held.rows]


def test_a_long_encoding_is_one_file_for_any_threads(run, folder):
    slowing = "-vf settb=1/1000,setpts='N*40+80*floor(N/7)' -fps_mode passthrough -enc_time_base 1/1000"
    source = make_video(folder / "a.mp4", [900], f"{H264} -g 50 {slowing}", sound=5)
    resize = "video_resize_resolution_mapper", {"max_width": 96, "max_height": 48}
    one, three = (run(resize, np=np, export=f"{np}.jsonl").rows[0]["videos"][0] for np in (1, 3))
    assert Path(one).read_bytes() == Path(three).read_bytes()
    assert numbers(three) == list(range(900))
    assert [time for time, _ in timed_numbers(three)] == pytest.approx([time for time, _ in timed_numbers(str(source))])
    assert place_in_noise(sound_of(three)) == pytest.approx(0, abs=0.002)


def test_frames_that_are_skipped_in_hevc_are_never_needed(run, folder):
    for name, more in {"a.mp4": "", "b.ts": ":open-gop=0", "c.mp4": ":temporal-layers=1"}.items():
        make_video(folder / name, [90], f"{X265}:keyint=40:bframes=4:b-adapt=0{more}", speed=1)
    extract = "video_extract_frames_mapper"
    some = run((extract, {"frame_sampling_method": "uniform", "frame_num": 8, "frame_dir": "some"}))
    every = run((extract, {"frame_sampling_method": "all_frames", "frame_dir": "every"}), export="every.jsonl")
    for few, many in zip(some.rows, every.rows, strict=True):
        by_name = {Path(path).name: Path(path).read_bytes() for path in many["video_frames"][0]}
        assert [by_name[Path(path).name] == Path(path).read_bytes() for path in few["video_frames"][0]] == [True] * 8
