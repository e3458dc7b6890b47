"""Steps that change a clip: what later steps see, and the one file that the export writes."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tamis
from clusters import on
from jobs import Job
from test_cluster import as_on_one_machine
from videos import (
    H264,
    damage,
    ffmpeg,
    make_video,
    numbered_frames,
    numbers,
    place_in_noise,
    probe,
    shown,
    sound_of,
    timed_numbers,
    write_video,
)

SPLIT, SIZE = "video_split_by_scene_mapper", "video_resolution_filter"
RESIZE, WRAPPED = "video_resize_resolution_mapper", "video_ffmpeg_wrapped_mapper"
NORMALIZE, CROP, TRIM = "video_normalize_mapper", "video_crop_black_borders_mapper", "video_trim_fades_mapper"


def wrapped(name, **options):
    return WRAPPED, {"filter_name": name, "filter_kwargs": options}


def files(result):
    return [row["videos"][0] for row in result.rows]


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


def tagged(path, target, *options):
    ffmpeg("-i", path, "-c", "copy", *options, target)
    return target


def faded(frames, blank, head, tail, ground=0):
    gain = np.r_[np.zeros(blank), np.arange(head) / head, np.ones(len(frames) - blank - head - tail)]
    gain = np.r_[gain, np.arange(tail)[::-1] / max(tail, 1)][:, None, None, None]
    return (ground + (frames.astype(float) - ground) * gain).round().astype(np.uint8)


def boxed(frames, across, down):
    return np.pad(frames, [(0, 0), down, across, (0, 0)])


def test_changes_are_seen_by_later_steps_and_encoded_once(run, folder):
    write_video(folder / "a.mp4", boxed(numbered_frames([30, 20]), (0, 0), (24, 16)), sound=2)
    steps = CROP, SPLIT, (RESIZE, {"max_width": 96}), wrapped("hflip"), wrapped("hflip"), SIZE
    result = run(*steps, ("video_duration_filter", {"max_duration": 1}))
    assert (result.stat("video_width"), result.stat("video_height"), result.spans) == ([96], [48], [(30, 50)])
    [clip] = files(result)
    assert [str(path) for path in Path(f"{result.export}.clips").iterdir()] == [clip]
    assert result.step("export")["counters"] == {"frames_encoded": 20}
    assert timed_numbers(clip) == [(pytest.approx(place / 25), 30 + place) for place in range(20)]
    assert place_in_noise(sound_of(clip)) == pytest.approx(1.2, abs=0.002)
    assert probe(clip, "stream=duration")["streams"][0]["duration"] == "0.800000"


def test_a_change_applies_to_the_picture_as_it_is_shown(run, folder, tmp_path):
    plain = make_video(tmp_path / "a.mp4", [3], f"{H264} -vf scale=out_color_matrix=bt709 -colorspace bt709")
    sources = [tagged(plain, folder / f"{turn}.mp4", "-metadata:s:v", f"rotate={turn}") for turn in (0, 180, 270, 90)]
    sources.append(make_video(folder / "full.avi", [3], "-c:v mjpeg -q:v 1 -pix_fmt yuvj422p"))
    sources.append(make_video(folder / "rgb.mkv", [3], "-c:v ffv1 -pix_fmt bgr0"))
    # The second filter works in RGB.
    steps = wrapped("crop", w=80, h=60, x=8, y=20), wrapped("lutrgb", r="negval"), wrapped("vflip")
    frames = "video_extract_frames_mapper", {"frame_dir": tmp_path / "frames"}
    result = run("video_black_filter", *steps, frames)
    for source, row in zip(sources, result.rows, strict=True):
        wanted = shown(source)[:, 20:80, 8:88][:, ::-1].copy()
        wanted[..., 0] = 255 - wanted[..., 0]
        assert difference(shown(row["videos"][0]), wanted) < 4
        assert difference(shown(row["video_frames"][0][0])[0], wanted[0]) < 4
        assert row["__dj__source_file__"] == [str(source)]


@pytest.mark.parametrize("fit", ["pad", *(pytest.param(it, marks=pytest.mark.slow) for it in ("crop", "stretch"))])
def test_every_clip_is_written_in_one_format_and_size(run, folder, tmp_path, fit):
    square = np.broadcast_to(np.uint8([200, 60, 40]), (3, 64, 64, 3))
    write_video(folder / "full.avi", square, "-c:v mjpeg -pix_fmt yuvj444p -c:a mp3", sound=0.2)
    write_video(folder / "odd.webm", square[:, :63, :63], "-c:v libvpx-vp9 -pix_fmt yuv420p10le")
    write_video(folder / "thin.mp4", square[:, :, :32], f"{H264} -vf setsar=2")
    tagged(folder / "thin.mp4", folder / "turned.mp4", "-metadata:s:v", "rotate=90")
    wanted = {"codec_name": "h264", "width": 96, "height": 48, "pix_fmt": "yuv420p", "sample_aspect_ratio": "1:1"}
    wanted |= {"color_range": "tv", "color_space": "bt709", "nb_frames": "3"}
    clips = files(run((NORMALIZE, {"width": 96, "height": 48, "fit": fit})))
    picture = np.broadcast_to(square[0, 0, 0], (3, 48, 48 if fit == "pad" else 96, 3))
    assert [probe(clip, f"stream={','.join(wanted)}")["streams"] for clip in clips] == [[wanted]] * 4
    for clip in clips:
        assert difference(shown(clip), boxed(picture, (24, 24), (0, 0)) if fit == "pad" else picture) < 3
    assert probe(clips[0], "stream=codec_name", "a")["streams"] == [{"codec_name": "aac"}]


def test_filters_of_time(run, folder, tmp_path):
    make_video(folder / "a.mp4", [50], sound=2)
    [clip] = files(run((RESIZE, {"max_width": 96, "save_dir": tmp_path / "mine"}), wrapped("fps", fps=5)))
    assert timed_numbers(clip) == [(pytest.approx(place / 5), 5 * place + 2) for place in range(10)]
    assert (len(sound_of(clip)), Path(clip).parent) == (pytest.approx(96_000, abs=1024), tmp_path / "mine")

    result = run(wrapped("trim", start=0.4, end=1), wrapped("reverse"), "video_duration_filter")
    assert (numbers(files(result)[0]), result.stat("video_duration")) == (list(range(24, 9, -1)), [0.6])
    assert probe(files(result)[0], "stream=index", "a")["streams"] == []

    swallowing = [("tblend", {"all_mode": "normal"}, 1), ("tmedian", {"radius": 1}, 1), ("amplify", {"factor": 0}, 3)]
    for name, options, first in swallowing:
        [clip] = files(run(wrapped(name, **options)))
        assert (numbers(clip)[0], place_in_noise(sound_of(clip))) == (first, pytest.approx(first / 25, abs=0.002))

    [clip] = files(run(wrapped("negate", enable="gte(n,48)")))
    assert numbers(clip)[:48] == list(range(48)) and numbers(clip)[48] != 48
    assert "no frame is left" in run(wrapped("trim", start=9), status=3, export="other.jsonl").rejects[0]["reason"]
    assert not list(tmp_path.glob("**/.tmp*"))


def test_mistakes_are_found_before_the_run(run):
    expected = [
        (wrapped("crop", wdth=5), "has no option `wdth`"),
        (wrapped("hue", s="1+"), "`hue` refuses its options"),
        (wrapped("movie", filename="other.mp4"), "`movie` is not among"),
        (wrapped("null,movie=other.mp4"), "`null,movie=other.mp4` is not among"),
        (wrapped("curves", psfile="other"), "`psfile` opens a file"),
        (wrapped("gblur", sigma="1,movie=other.mp4"), "`gblur` refuses its options"),
        ((WRAPPED, {"filter_name": "hflip", "global_args": ["-y", "-i", "other.mp4"]}), "`-i` needs"),
        ((RESIZE, {"min_width": 100, "max_width": 50}), "`max_width` must be at least 100"),
        (("video_resize_aspect_ratio_mapper", {"min_ratio": "1/0"}), "not `1/0`"),
        ((NORMALIZE, {"width": 64}), "`height` must be given"),
    ]
    stderr = run(*(step for step, _ in expected), status=2).stderr
    assert [message for _, message in expected if message not in stderr] == []


def test_a_clip_that_cannot_be_changed_fails_alone(run, folder):
    make_video(folder / "good.mp4", [5])
    make_video(folder / "small.mp4", [5], size=(48, 48))
    damage(make_video(folder / "worn.mp4", [40], f"{H264} -g 20 -bf 0 -sc_threshold 0"), [20])
    result = run(wrapped("crop", w=64, h=64), status=3)
    assert [shown(clip).shape for clip in files(result)] == [(5, 64, 64, 3)]
    small, worn = (reject["reason"] for reject in result.rejects)
    assert "`crop` to frames of 48x48" in small and "frame 20 is damaged" in worn


def test_fades_and_blank_frames_are_trimmed(run, folder):
    frames = numbered_frames([100])
    # So that the numbers do not change the brightness.
    frames[:, -12:] = 255 - frames[:, :12]
    write_video(folder / "black.mp4", faded(frames, 30, 20, 10), sound=4)
    write_video(folder / "blank.mp4", frames[:20] * 0)
    write_video(folder / "plain.mp4", frames[:20])
    write_video(folder / "white.mp4", faded(frames[:40], 0, 10, 0, ground=255))
    result = run(("video_split_by_duration_mapper", {"split_duration": 9}), TRIM)
    assert result.spans == [(50, 90), (0, 20), (0, 20), (10, 40)]
    [row, *_], [clip, *_] = result.rows, files(result)
    assert (row["clip_start_s"], row["clip_end_s"], row["clip_id"] in clip) == (2, pytest.approx(3.6), True)
    assert (numbers(clip), place_in_noise(sound_of(clip))) == (list(range(50, 90)), pytest.approx(2, abs=0.002))

    unsplit = files(run(TRIM))
    assert (numbers(unsplit[0]), unsplit[2]) == (list(range(50, 90)), str(folder / "plain.mp4"))


def test_statistics_from_the_input_do_not_outlive_a_change(run, table, tmp_path):
    stats = {"video_width": [192], "video_height": [96]}
    table({"videos": str(make_video(tmp_path / "a.mp4", [2])), "__dj__stats__": stats}, {"videos": []})
    result = run((RESIZE, {"max_width": 96}), SIZE)
    assert (result.stat("video_width"), shown(result.rows[0]["videos"]).shape) == ([96], (2, 48, 96, 3))


@pytest.fixture
def job(tmp_path):
    for number in range(2):
        frames = faded(numbered_frames([30, 20 + number]), 2, 6, 0)
        write_video(tmp_path / f"in/{number}.mp4", boxed(frames, (16, 16), (0, 0)))
    steps = [{TRIM: None}, {SPLIT: None}, {CROP: None}, {RESIZE: {"max_width": 96, "num_cpus": 1}}]
    steps += [{"video_motion_score_filter": {"min_score": 0}}, {"video_blur_filter": {"max_score": 1, "num_proc": 2}}]
    keys = {"dataset_path": "in", "export_path": "out/a.jsonl", "keep_stats_in_res_ds": True, "process": steps}
    return Job(tmp_path, keys)


def test_another_size_is_measured_and_written_anew(job, tmp_path):
    job.run()
    first, _ = job.result()
    job.arguments = [f"--{RESIZE}.max_width", "48"]
    job.run()
    assert job.counter("results_remembered") == {TRIM: 2, SPLIT: 2, CROP: 4}
    second, _ = job.result()
    assert all(second[name] == first[name] for name in first if name.endswith(".mp4"))
    shutil.rmtree(tmp_path / "out")
    job.run("--restart", "--np", "1")
    assert job.result()[0].items() <= second.items()
    rows = [json.loads(line) for line in second["out/a.jsonl"].splitlines()]
    assert [shown(row["videos"][0]).shape[1:3] for row in rows] == [(24, 48)] * 4


@pytest.mark.slow
def test_a_killed_job_ends_with_the_same_clips(job, tmp_path):
    for number in range(2, 30):
        shutil.copy(tmp_path / "in/0.mp4", tmp_path / f"in/{number}.mp4")
    job.run()
    wanted = job.result()
    for name in ("out", "work"):
        shutil.rmtree(tmp_path / name)
    assert job.stop_when(lambda: len(list(tmp_path.glob("out/*.clips/[!.]*.mp4"))) > 20)
    job.run()
    assert job.result() == wanted


def test_python_code_gets_the_changed_clip(folder):
    make_video(folder / "a.mp4", [3])

    def look(row):
        [clip] = row["videos"]
        return row | {"seen": [clip.width, clip.frames(1)[0].shape[1], shown(clip.path).shape[2]]}

    [row] = tamis.read(folder).apply(RESIZE, max_width=96).map(look, in_process=True).to_list()
    assert row["seen"] == [96] * 3


@on(slow=["ray", "daft"])
def test_changes_travel_on_a_cluster(job, executor):
    job.keys["process"] += [
        {WRAPPED: {"filter_name": "fps", "filter_kwargs": {"fps": 5}}},
        {NORMALIZE: {"num_cpus": 1}},
    ]
    as_on_one_machine(job, executor)
