"""A bad file costs its own row, and an earlier result is never lost."""

import fcntl
import json
import os
import random
import resource
import signal
import subprocess
import time

import pytest
from conftest import TAMIS
from videos import H264, damage, ffmpeg, make_video, numbers

SCENE = "video_split_by_scene_mapper"


def cut_off(path, options=H264):
    data = make_video(path, [100], options).read_bytes()
    path.write_bytes(data[: len(data) * 2 // 3 | 1])


BAD_FILES = {
    "empty.mp4": (lambda path: path.touch(), "is empty"),
    "noise.mp4": (lambda path: path.write_bytes(random.Random(0).randbytes(50_000)), "corrupt or not a video"),
    "page.mp4": (lambda path: path.write_text("<html>404 Not Found</html>"), "corrupt or not a video"),
    "sound.mp4": (lambda path: ffmpeg("-f", "lavfi", "-i", "sine=d=1", path), "no video stream"),
    "no-index.mp4": (cut_off, "truncated"),
    "index-first.mp4": (lambda path: cut_off(path, f"{H264} -movflags faststart"), "truncated"),
    "fragments.mp4": (lambda path: cut_off(path, f"{H264} -g 30 -movflags frag_keyframe+empty_moov"), "truncated"),
    "half.mkv": (cut_off, "truncated"),
    "half-live.mkv": (lambda path: cut_off(path, f"{H264} -live 1"), "truncated"),
    "half.avi": (cut_off, "truncated"),
    "half.flv": (cut_off, "truncated"),
    "half.m2ts": (cut_off, "truncated"),
    "half.ts": (cut_off, "truncated"),
    "link.mp4": (lambda path: path.symlink_to("gone.mp4"), "No such file"),
    "pipe.mp4": (os.mkfifo, "not a file"),
    "playlist.mp4": (lambda path: path.write_text("ffconcat version 1.0\nfile good.mp4\n"), "not a video"),
    "hls.ts": (lambda path: path.write_text("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\ngood.mp4\n"), "not a video"),
}


@pytest.mark.parametrize("step", [SCENE, "video_duration_filter", "video_extract_frames_mapper"])
def test_each_bad_file_is_one_failed_row_with_its_reason(run, folder, step):
    make_video(folder / "good.mp4")
    for name, (make, _) in BAD_FILES.items():
        make(folder / name)
    result = run(step, status=3)
    assert len(result.rows) == 1
    assert [(it["status"], it["source"]) for it in result.rejects] == [
        ("failed", str(folder / n)) for n in sorted(BAD_FILES)
    ]
    for reject, name in zip(result.rejects, sorted(BAD_FILES), strict=True):
        assert BAD_FILES[name][1] in reject["reason"], name


@pytest.mark.parametrize("step", [SCENE, "video_split_by_key_frame_mapper"])
def test_a_video_with_much_damage_fails_whole(run, folder, step):
    damage(make_video(folder / "a.mp4", [100], f"{H264} -g 25"), range(30, 60))
    result = run(step, status=3)
    [reject] = result.rejects
    assert (result.rows, reject["reason"].startswith("the video is corrupt")) == ([], True)


def test_a_glitch_costs_only_its_clip(run, folder):
    damage(make_video(folder / "a.mp4", [100, 100, 100], f"{H264} -g 20 -bf 0 -sc_threshold 0"), [140])
    result = run(SCENE, status=3)
    assert [numbers(row["videos"][0]) for row in result.rows] == [[*range(100)], [*range(200, 300)]]
    [reject] = result.rejects
    assert "20 of 300 frames are damaged, the first at 5.60 s; the clips of frames [100..200]" in reject["reason"]


def test_random_damage_never_costs_a_neighbour(run, folder, tmp_path):
    kinds = {"a.mp4": H264, "a.ts": H264, "a.mkv": H264, "a.webm": "-c:v libvpx", "a.avi": "-c:v mpeg4 -bf 2"}
    pick = random.Random(7)
    for name, options in kinds.items():
        whole = make_video(folder / name, [20, 20], f"{options} -g 15", sound=2).read_bytes()
        for number in range(200):
            data = bytearray(whole)
            for _ in range(pick.choice([1, 3, 30])):
                at, length = pick.randrange(len(data)), pick.choice([1, 4, 200])
                data[at : at + length] = pick.choice([pick.randbytes(length), bytes(length), b""])
            (folder / f"damaged-{number}-{name}").write_bytes(data)
    result = run(("video_split_by_duration_mapper", {"split_duration": 1}), "video_motion_score_filter", status=3)
    sources = [row["clip_source"] for row in result.rows]
    assert all(sources.count(str(folder / name)) == 2 for name in kinds)
    assert {*sources, *(it["source"].split(",")[0] for it in result.rejects)} == set(map(str, folder.iterdir()))
    assert not [it for it in result.rejects if "internal error" in it["reason"]]


def test_one_bad_video_of_a_row_leaves_the_others_clips(run, folder, table):
    make_video(folder / "a.mp4")
    rows = {"videos": ["gone.mp4", "a.mp4"]}, {"videos": [7]}, {"videos": ["https://example.com/a.mp4?key=secret"]}, [1]
    result = run(SCENE, dataset_path=table(*rows), status=3)
    assert result.spans == [(0, 50)]
    assert [reject["reason"].split(";")[0] for reject in result.rejects] == [
        f"{folder}/gone.mp4: cannot read the file: No such file or directory (os error 2)",
        "`videos` holds a number, not a path or bytes",
        "`videos` holds a URL",
        "the record is a list, not an object with fields",
    ]


@pytest.fixture
def one_in_five_bad(folder):
    data = make_video(folder / "0.mp4", [20, 20, 20]).read_bytes()
    for number in (1, 2, 3):
        (folder / f"{number}.mp4").write_bytes(data)
    (folder / "bad.mp4").touch()


@pytest.mark.usefixtures("one_in_five_bad")
def test_many_failures_do_not_replace_an_earlier_result(run):
    earlier = run(SCENE, status=3).export
    earlier.write_text("earlier\n")
    for allowance in ([], ["--allow_failed", "19%"]):
        result = run(SCENE, arguments=allowance, status=1)
        assert "20% of the input failed, so the earlier result" in result.stderr
        assert (earlier.read_text(), result.summary["status"]) == ("earlier\n", "broken")
    for allowance in ("1", "20%"):
        assert len(run(SCENE, arguments=["--allow_failed", allowance]).rows) == 12


@pytest.mark.usefixtures("one_in_five_bad")
def test_without_skip_op_error_a_failed_row_stops_the_run(run):
    result = run(SCENE, skip_op_error=False, status=1)
    assert "bad.mp4: the file is empty" in result.stderr
    assert not result.export.exists()


def test_a_failed_write_stops_the_run_and_keeps_the_earlier_result(run, tamis, folder):
    make_video(folder / "a.mp4", [200], speed=3)
    earlier = run(SCENE)
    files = {path: path.read_bytes() for path in [earlier.export, *earlier.export.parent.rglob("*.mp4")]}
    full = tamis(
        "run",
        "recipe.yaml",
        "--restart",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert "cannot write" in full.stderr
    assert {path: path.read_bytes() for path in files} == files
    assert not list(earlier.export.parent.rglob("*.partial"))


def test_two_runs_cannot_share_a_work_folder(run, folder):
    make_video(folder / "a.mp4")
    with open(f"{run(SCENE).export}.run/.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another run is using" in run(SCENE, status=1).stderr


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_the_earlier_result(folder, table, tmp_path, sign):
    make_video(folder / "a.mp4")
    export = tmp_path / "out.jsonl"
    export.write_text("earlier\n")
    recipe = {"dataset_path": str(table(*[{"videos": "a.mp4"}] * 100_000)), "process": [SCENE]}
    (tmp_path / "recipe.yaml").write_text(json.dumps(recipe))
    command = [*TAMIS, "run", tmp_path / "recipe.yaml", "--export_path", export]
    # A shell starts background jobs with Ctrl-C ignored.
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        while process.poll() is None and not list(tmp_path.glob("out.jsonl.clips/*.mp4")):
            time.sleep(0.02)
        process.send_signal(sign)
    assert (process.returncode, export.read_text()) == (130, "earlier\n")
    assert json.loads((tmp_path / "out.jsonl.run/summary.json").read_text())["status"] == "interrupted"
    assert not list(tmp_path.glob("*.clips/*.partial"))


def test_a_reject_has_the_last_of_a_repeated_clip_field_however_it_is_spelled(run, folder):
    line = '{"clip_id": "a", "n": 0, "__dj__stats__": {"x": [1]}, "\\u0063lip_id": "b", "other": {"clip_end_s": 1}}\n'
    (folder / "rows.jsonl").write_text(line * 5)
    rejects = run(("Filter", {"matcher": "lambda row: row['n']"})).rejects
    assert [list(reject.items())[4:] for reject in rejects] == [[("clip_id", "b"), ("__dj__stats__", {"x": [1]})]] * 5
