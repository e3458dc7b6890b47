"""Clips and files on their way to Python code and back."""

import os
import shutil
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest
import tamis
import videos
from hosted import step, through
from tamis import ops
from tamis._worker.contract import Home

SECONDS = ops.video_split_by_duration_mapper(split_duration=1)


@pytest.fixture
def source(tmp_path):
    """A table that names a video of three seconds by a relative path."""
    videos.make_video(tmp_path / "data/a.mp4", shots=(75,), options=f"{videos.H264} -g 25")
    (tmp_path / "data/rows.jsonl").write_text('{"videos": ["a.mp4"], "text": "t"}\n')
    return tmp_path / "data/rows.jsonl"


def exported(tmp_path):
    return sorted(map(str, (tmp_path / "out.jsonl.clips").glob("*")))


@pytest.mark.parametrize("home", [Home(), Home(in_process=True)])
def test_a_clip_gives_its_facts_and_frames(tmp_path, source, home):
    def look(row):
        (clip,) = row["videos"]
        choices = [clip.frames(3), clip.frames(numbers=[5, -1, 5]), clip.frames(key_frames=True), clip.frames()[:2]]
        assert isinstance(clip, tamis.Clip) and choices[0][0].shape == (clip.height, clip.width, 3) == (96, 192, 3)
        seen = [list(map(videos.frame_number, frames)) for frames in choices]
        return row | {"seen": seen, "facts": [clip.frame_count, clip.start_s, clip.duration]}

    (whole,) = through(tmp_path, source, step(look, home=home)).rows
    assert whole["seen"] == [[0, 38, 74], [5, 74, 5], [0, 25, 50], [0, 1]] and whole["facts"] == [75, 0, 3]
    assert whole["videos"] == [str(tmp_path / "data/a.mp4")]
    second = through(tmp_path, source, SECONDS, step(look, home=home)).rows[1]
    assert second["seen"] == [[25, 38, 49], [30, 49, 30], [25], [25, 26]] and second["facts"] == [25, 1, 1]


def test_a_clip_is_cut_only_when_its_path_is_wanted(tmp_path, source):
    done = through(tmp_path, source, SECONDS, step(lambda row: row["videos"][0].frames(1) and None))
    assert not done.rows and "counters" not in done.step("under_test") and not exported(tmp_path)


def test_a_bad_video_fails_its_row_with_the_cause(tmp_path, source):
    (tmp_path / "data/empty.mp4").touch()
    source.write_text("".join(f'{{"videos": "{name}.mp4"}}\n' for name in ["gone", "a", "empty"]))
    done = through(tmp_path, source, step(lambda row: {"count": len(row["videos"].frames(2))}, gives="fields"))
    failed = done.listed("failed")
    assert done.column("count") == [2] and "cannot read the file" in failed[1] and "is empty" in failed[3]


def test_extracted_frames_are_arrays_and_files(tmp_path, source):
    def look(row):
        (frames,) = row["video_frames"]
        starts = {Path(frame).read_bytes()[:2].hex() for frame in frames}
        return {"seen": [videos.frame_number(frame.array()) for frame in frames], "starts": list(starts)}

    done = through(tmp_path, source, ops.video_extract_frames_mapper(), step(look, gives="fields"))
    assert (done.column("seen"), done.column("starts")) == ([[0, 25, 50]], [["ffd8"]]) and not exported(tmp_path)


def is_wanted(path):
    return videos.numbers(path)[0] != 25


@pytest.mark.parametrize(
    "stage",
    [
        step(lambda row: is_wanted(row["videos"][0]), gives="verdict", media="paths"),
        step(lambda row: row | {"videos": path} if is_wanted(path := row["videos"][0].path) else None),
        step(
            lambda batch: pa.table(batch).filter([is_wanted(*it) for it in batch["videos"].to_pylist()]),
            "arrow",
            "batch",
        ),
    ],
)
def test_a_clip_is_cut_once_and_leaves_no_file_if_it_is_dropped(tmp_path, source, stage):
    done = through(tmp_path, source, SECONDS, stage, ops.video_duration_filter(min_duration=0.5))
    paths = [held if isinstance(held, str) else held[0] for held in done.column("videos")]
    assert [videos.numbers(path) for path in paths] == [list(range(25)), list(range(50, 75))]
    assert exported(tmp_path) == sorted(paths)
    assert [it["name"] for it in done.summary["operators"] if "frames_copied" in it.get("counters", {})] == [
        "under_test"
    ]


def halves(folder):
    """Cuts the first and the second half of each video to files that the next call writes over."""

    def cut(row):
        count = len(frames := videos.shown(row["videos"][0]))
        for place, half in enumerate([frames[: count // 2], frames[count // 2 :]]):
            videos.write_video(os.path.join(folder(), f"{os.getpid()}-{place}.mp4"), half)
        return [row | {"videos": [os.path.join(folder(), f"{os.getpid()}-{place}.mp4")]} for place in range(2)]

    return cut


@pytest.mark.parametrize("folder", [tempfile.gettempdir, str])
def test_clips_that_code_makes_become_rows(tmp_path, source, folder):
    (tmp_path / "own").mkdir()
    home = Home("own", prepare=lambda: os.chdir(tmp_path / "own"))
    stages = [
        SECONDS,
        ops.video_resolution_filter(),
        step(halves(folder), gives="records", media="paths", makes_clips=True, home=home),
        ops.video_duration_filter(min_duration=0.5),
    ]
    rows = through(tmp_path, source, *stages, keep_stats_in_res_ds=True).rows
    shutil.rmtree(tmp_path / "own")
    assert [videos.numbers(row["videos"][0]) for row in rows] == [list(range(at + 12, at + 25)) for at in (0, 25, 50)]
    assert exported(tmp_path) == sorted(row["videos"][0] for row in rows)
    assert [set(row) for row in rows] == [{"videos", "text", "clip_id", "clip_source", "__dj__stats__"}] * 3
    assert list(rows[0]["__dj__stats__"]) == ["video_duration"] and rows[0]["clip_source"] == str(
        tmp_path / "data/a.mp4"
    )
    assert len({row["clip_id"] for row in rows}) == 3
    (tmp_path / "own").mkdir()
    assert through(tmp_path, source, *stages, keep_stats_in_res_ds=True, np=1).rows == rows


def test_a_video_that_code_wrote_can_be_split(tmp_path, source):
    def copy(row):
        return {"videos": [shutil.copy(row["videos"][0], tempfile.mkdtemp())], "notes": tempfile.mkdtemp()}

    done = through(tmp_path, source, step(copy, gives="fields", media="paths"), SECONDS)
    assert [videos.numbers(held[0])[0] for held in done.column("videos")] == [0, 25, 50]
    assert all(
        Path(notes).parent == tmp_path / "out.jsonl.clips" and Path(notes).is_dir() for notes in done.column("notes")
    )


def test_a_returned_file_that_is_gone_fails_its_row(tmp_path, source):
    def vanish(row):
        with tempfile.NamedTemporaryFile(suffix=".mp4") as file:
            return {"videos": [file.name]}

    assert "must outlast its call" in through(tmp_path, source, step(vanish)).listed("failed")[1]


def test_paths_are_full_and_other_text_stays(tmp_path, source):
    (tmp_path / "data/b.png").touch()
    source.write_text('{"file_path": "a.mp4", "images": ["b.png", "a cat", "https://example.org/c.png"]}\n')
    done = through(tmp_path, source, step(lambda row: {"saw": row}, media="paths", other_video_key="file_path"))
    images = [str(tmp_path / "data/b.png"), "a cat", "https://example.org/c.png"]
    assert done.column("saw") == [{"file_path": str(tmp_path / "data/a.mp4"), "images": images}]


def test_video_bytes_are_a_clip(source):
    contents = (source.parent / "a.mp4").read_bytes()
    look = step(lambda row: row | {"n": [row["videos"].frame_count, len(videos.numbers(row["videos"].path))]})
    assert tamis.from_items([{"videos": contents}]).apply(look).to_list() == [{"videos": contents, "n": [75, 75]}]


def test_a_clip_that_is_kept_for_a_later_call_says_so(tmp_path, source):
    kept = []
    late = step(lambda row: kept.append(row["videos"][0]) or kept[0].frames(1), gives="verdict", workers=1)
    done = through(tmp_path, source, SECONDS, late)
    assert len(done.rows) == 1 and "after the call that it was given to" in done.listed("failed")[1]
