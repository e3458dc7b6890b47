"""A job that is stopped goes on from its finished work, and ends as an unbroken run does."""

import gzip
import json
import os
import random
import resource
import shutil
import signal
import time

import pytest
from jobs import Job
from videos import make_video

VIDEO_STEPS = [
    "video_split_by_scene_mapper",
    {"video_duration_filter": {"min_duration": 1}},
    "video_motion_score_filter",
]
STREAMING = "Chain(Filter(lambda r: r['n'] % 7), Map(lambda n: 9 // (n % 1000), key='n', target_key='m'), Fork({}))"
WRITERS = "WriteJson('out/a.jsonl'), WriteCSV('out/a.csv', 'n', 'm'), Chain(Select('n'), WriteText('out/a.txt.gz'))"
GROUPING = "Chain(Distinct('text'), Group('site', emit_fast=False), aggs.Count(), WriteJson('out/a.jsonl'))"


def write_records(path, count=150_000):
    seeded = random.Random(1)
    lines = (json.dumps({"n": n, "site": n % 50, "text": f"{seeded.randrange(count):0>60}"}) for n in range(count))
    path.write_text("".join(f"{line[: 5 if n % 40_000 == 7 else None]}\n" for n, line in enumerate(lines)))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_records(folder / "records.jsonl")
    for number in range(10):
        make_video(folder / f"videos/{number}.mp4", [30 + number, 20, 40], sound=4)
    (folder / "videos/5-empty.mp4").touch()
    return folder


def job_of(kind, inputs, folder):
    folder.mkdir(exist_ok=True)
    if kind in ("streaming", "grouping"):
        processor = STREAMING.format(WRITERS) if kind == "streaming" else GROUPING
        return Job(folder, {"loader": f"JsonLine('{inputs}/records.jsonl')", "processor": processor})
    if kind == "recipe":
        keys = {"dataset_path": inputs / "records.jsonl", "process": ["Filter(lambda r: r['n'] % 3)"]}
        return Job(folder, keys | {"export_path": "out/a.jsonl"})
    export = "paimon://db.clips" if kind == "paimon" else f"out/clips.{kind}"
    return Job(folder, {"dataset_path": inputs / "videos", "export_path": export, "process": VIDEO_STEPS})


def result(job):
    """A table's files have random names, so its rows stand for them, with the sizes of its BLOB files."""
    import tamis

    if not (warehouse := job.folder / "warehouse").exists():
        return job.result()
    rows = tamis.read("paimon://db.clips", paimon_catalog={"warehouse": str(warehouse)}).to_list()
    return job.result(), rows


def clear(job):
    shutil.rmtree(job.folder)
    job.folder.mkdir()


KINDS = ["jsonl", "parquet", "paimon", "grouping", "streaming", "recipe"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_job_that_is_killed_at_random_ends_as_an_unbroken_one(kind, inputs, tmp_path):
    job, seeded, began = job_of(kind, inputs, tmp_path / "job"), random.Random(kind), time.monotonic()
    job.run(status=3)
    seconds, unbroken, kills = time.monotonic() - began, result(job), 0
    while kills < 25:
        clear(job)
        kills += sum(job.kill_after(seeded.uniform(0, seconds / attempt)) for attempt in (1, 2, 3))
        job.run(status=3)
        assert result(job) == unbroken


@pytest.mark.parametrize("kind", KINDS)
def test_a_job_whose_disk_fills_ends_as_an_unbroken_one(kind, inputs, tmp_path):
    job, seeded = job_of(kind, inputs, tmp_path / "job"), random.Random(kind)
    job.run(status=3)
    unbroken, largest = result(job), max(path.stat().st_size for path in job.folder.rglob("*") if path.is_file())
    for _ in range(4):
        clear(job)
        for room in sorted(seeded.randrange(largest // 2) for _ in range(3)):
            messages = job.run(status=1, preexec_fn=lambda it=room: resource.setrlimit(resource.RLIMIT_FSIZE, (it, it)))
            assert "cannot write" in messages
        job.run(status=3)
        assert result(job) == unbroken


@pytest.fixture
def slow(tmp_path):
    """A flow of several chunks, which has been stopped after its first checkpoint."""
    write_records(tmp_path / "in.jsonl", 30_000)
    processor = "Chain(If(Wait(0.01), lambda r: r['n'] % 400 == 0), Count(label='all'), WriteJson(f'out/{name}'))"
    keys = {"consts": {"name": "$NAME"}, "loader": "JsonLine('in.jsonl')", "processor": processor}
    job = Job(tmp_path, keys, ["--allow_failed", "1"])
    assert job.stop_when(job.has_checkpoint, signal.SIGINT)
    return job


def rows_written(job):
    return len((job.folder / "out/None").read_text().splitlines())


def test_only_an_unfinished_job_is_gone_on_from(slow):
    messages = slow.run("--np", "1")
    assert "going on after" in messages and "total: 29999" in messages
    assert "going on" not in slow.run() and rows_written(slow) == 29_999
    assert not (slow.folder / "work/.state").exists()


def test_restart_starts_over(slow):
    assert "going on" not in slow.run("--restart") and rows_written(slow) == 29_999


@pytest.mark.parametrize("change", ["input", "parameter", "environment", "output", "state"])
def test_a_change_is_noticed(slow, change, monkeypatch):
    source, name = slow.folder / "in.jsonl", "None"
    if change == "input":
        source.write_text(source.read_text().replace('"n": 1,', '"n": 0,'))
    elif change == "parameter":
        slow.arguments += ["--Wait.seconds", "0"]
    elif change == "environment":
        monkeypatch.setenv("NAME", name := "other")
    elif change == "output":
        (slow.folder / "out/.None.partial").write_text("x" * 10**7)
    else:
        next(slow.folder.glob("work/.state/*/job.json")).write_text('{"format": 99}')
    messages = slow.run()
    assert "going on" not in messages and ("starting from the first row" in messages or change == "state")
    lines = source.read_text().splitlines()
    assert (slow.folder / "out" / name).read_text().splitlines() == lines[:7] + lines[8:]


def test_a_file_that_has_appeared_is_noticed(slow):
    slow.keys["processor"] = f"Chain(Filter(lambda r: r['n'] or util.files.exists('f')), {slow.keys['processor']})"
    shutil.rmtree(slow.folder / "work")
    assert slow.stop_when(slow.has_checkpoint)
    (slow.folder / "f").touch()
    assert "f has changed" in slow.run() and rows_written(slow) == 29_999


def test_a_video_that_was_replaced_is_noticed(tmp_path):
    for number in range(8):
        make_video(tmp_path / f"in/{number}.mp4", [30])
    job = Job(tmp_path, {"dataset_path": "in", "export_path": "out/a.jsonl", "process": [*VIDEO_STEPS, "Wait(0.1)"]})
    assert job.stop_when(job.has_checkpoint)
    make_video(tmp_path / "in/0.mp4", [40])
    assert "0.mp4 has changed" in job.run()
    assert json.loads((tmp_path / "out/a.jsonl").read_text().splitlines()[0])["clip_end_frame"] == 40


@pytest.mark.parametrize("writer", ["WriteJson('out/a.gz', append=True)", "WriteJsonScroll('out', scroll=9000)"])
def test_rows_that_are_added_to_others_are_added_once(inputs, tmp_path, writer):
    job = Job(tmp_path, {"loader": f"JsonLine('{inputs}/records.jsonl')", "processor": writer})
    (tmp_path / "out").mkdir()
    job.stop_when(lambda: any(path.stat().st_size for path in tmp_path.glob("out/[!.]*")))
    if any(tmp_path.glob("work/.state/*")):
        job.run(status=3)
    added = b"".join(gzip.decompress(path.read_bytes()) for path in sorted(tmp_path.glob("out/*")))
    assert added.count(b"\n") == 149_996
    assert "appends" in job.run("--retry_failed", status=2)


@pytest.mark.parametrize(("writers", "lost"), [(1, 0), (1, 9), (2, 0), (2, 9)])
def test_an_addition_that_was_cut_short_is_made_whole(tmp_path, writers, lost):
    """The last writer cannot publish the first time, which leaves the state of a kill just before."""
    (tmp_path / "mine.py").write_text(
        "import os\ndef block(n):\n    os.path.exists('again') or os.makedirs('b.jsonl', exist_ok=True)\n    return n\n"
    )
    adding = "WriteJson('a.gz', append=True), Map(lambda n: n + 10), " * writers
    processor = f"Chain({adding}Map('mine.block'), WriteJson('b.jsonl'))"
    job, path = Job(tmp_path, {"loader": "Array([1, 2])", "processor": processor}), tmp_path / "a.gz"
    path.write_bytes(gzip.compress(b"0\n"))
    assert "b.jsonl" in job.run(status=1)
    os.truncate(path, path.stat().st_size - lost)
    (tmp_path / "b.jsonl").rmdir()
    (tmp_path / "again").touch()
    job.run()
    assert gzip.decompress(path.read_bytes()).split() == b"0 1 2 11 12".split()[: 1 + 2 * writers]


def test_a_table_is_appended_to_once_and_keeps_no_files_of_a_killed_run(lake, tmp_path):
    lake.create("db.t", [("n", "int64")])
    writer = "WritePaimon('db.t', 'append')"
    job = Job(tmp_path, {"loader": "Array([{'n': n} for n in range(50000)])", "paimon_catalog": lake.catalog})
    job.keys["processor"] = f"Chain({writer}, If(Wait(0.1), lambda r: r['n'] % 10000 == 0))"
    for pattern in ["bucket-0/*", "snapshot/snapshot-1"]:
        job.stop_when(lambda it=pattern: lake.files("db.t", it))
    if any(tmp_path.glob("work/.state/*")):
        job.run()
    assert lake.column("db.t", "n") == list(range(50_000))
    assert len(lake.files("db.t", "bucket-0/*")) == 1


def test_a_long_run_whose_first_rows_fail_stops_early(run, table):
    rows = table(*({"videos": f"{number}.mp4"} for number in range(5000)))
    done = run("video_duration_filter", dataset_path=rows, status=1)
    assert "nearly all of the first 100 rows failed" in done.stderr and "No such file" in done.stderr
    assert done.summary["failed"] < 2500
    assert run("video_duration_filter", dataset_path=rows, allow_failed="100%").summary["failed"] == 5000
    for number in range(100):
        rows.with_name(f"{number}.jsonl").write_text("{\n" * 20)
    assert "nearly all" in run(dataset_path=rows.with_name("[0-9]*.jsonl"), status=1, export="other.jsonl").stderr
    rows.write_text("{\n" * 100 + '{"a": 1}\n' * 200_000)
    assert len(run(dataset_path=rows, status=3).rows) == 200_000
