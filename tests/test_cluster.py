"""Jobs on Ray and on Daft give what they give on one machine."""

import json
import os
import random
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from clusters import on
from jobs import Job
from modelarts_operators import cache, operator, stage  # noqa: F401
from tamis._cluster.kit import Kit
from test_isolation import faulty, job_with  # noqa: F401
from tiny_models import make_aesthetics_model, make_nsfw_model, make_video_blip
from videos import H264, make_video, numbered_frames, write_video

EXAMPLES = Path(__file__).parent.parent / "examples"
SPLIT = "video_split_by_scene_mapper"


def outcome(job):
    """Rejects come by stages on a cluster."""
    files, counts = job.result()
    return files | {"work/rejects.jsonl": sorted(files["work/rejects.jsonl"].splitlines())}, counts


def as_on_one_machine(job, executor, status=0):
    job.run(status=status)
    wanted = outcome(job)
    for name in ("out", "work"):
        shutil.rmtree(job.folder / name)
    job.keys |= executor
    messages = job.run(status=status)
    assert outcome(job) == wanted
    assert "warning" not in messages
    assert not [*job.folder.glob("**/.tamis-*"), *job.folder.glob("work/.parts")]
    return wanted


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture
def private(tmp_path):
    """A folder that only a process which is started with `pass_fds` sees: its path there, and those arguments."""
    (tmp_path / "private").mkdir()
    descriptor = os.open(tmp_path / "private", os.O_RDONLY)
    os.dup2(descriptor, 900)
    yield Path("/proc/self/fd/900"), {"pass_fds": [900]}
    os.close(900)
    os.close(descriptor)


@on("ray", "daft", slow=["daft on ray"])
def test_the_video_pipeline_with_a_custom_operator(tmp_path, folder, executor):
    for number in range(5):
        make_video(folder / f"{number}.mp4", [30 + number, 16, 40], sound=number % 2)
    (folder / "broken.mp4").write_bytes(b"no video")
    tag = stage("Mapper", "return {'words': len(sample['text']) + self.op_args['more']}", words="int64()")
    frames = {"frame_field": "video_frames"}
    process = [
        SPLIT,
        {"video_duration_filter": {"min_duration": 1}},
        {"video_extract_frames_mapper": {"frame_sampling_method": "uniform"}},
        {"video_motion_score_filter": {"min_score": 0}},
        {"video_nsfw_filter": {"hf_nsfw_model": make_nsfw_model(tmp_path / "nsfw"), **frames}},
        {"custom_operator": {"path": operator(tmp_path / "tag", tag), "op_args": {"more": 2}}},
    ]
    job = Job(tmp_path, {"dataset_path": "in", "export_path": "out/a.jsonl", "process": process})
    files, counts = as_on_one_machine(job, executor, status=3)
    assert counts[0] == [6, 10, 5, 1] and sum(name.endswith(".mp4") for name in files) == 10


@on("ray", "daft", slow=["daft on ray"])
def test_a_flow_with_distinct_group_and_sort(tmp_path, executor):
    draw = random.Random(1)
    records = [{"id": draw.randrange(9000), "tags": draw.sample(range(300), 2), "n": at} for at in range(20_000)]
    write_lines(tmp_path / "in.jsonl", [*records, {"id": -1, "tags": [1], "n": "x"}, {"id": 1.0, "tags": [], "n": 2}])
    (tmp_path / "mine.py").write_text("def twice(n):\n    return n * 2 + 0\n")
    # The engines differ in how they shuffle, and not in what the buckets are.
    last = "Sort(key='sum', reverse=True), " if executor["executor_type"] == "ray" else ""
    steps = f"""Chain(Map('mine.twice', key='n'), Filter(lambda r: r['n'] % cut), Distinct('id'),
        Map(lambda r: r['tags'][0], target_key='tag'), Group('tag', False), aggs.Sum('n', target_key='sum'),
        {last}WriteJson('out/a.jsonl'))"""
    job = Job(tmp_path, {"consts": {"cut": 7}, "loader": "JsonLine('in.jsonl')", "processor": steps})
    _, counts = as_on_one_machine(job, executor, status=3)
    assert counts[0][:2] == [20_002, 301]


@on("daft")
def test_records_in_each_form_of_json_keep_their_places(tmp_path, folder, executor):
    pick = random.Random(3).choice
    records = [{"n": n, "text": pick(["", "a\nb", "é\0"]), "more": pick([None, {}, [{"x": 1.0}]])} for n in range(900)]
    spelt = [json.dumps(record, indent=pick([None, None, 1])) for record in records]
    (folder / "a.json").write_text("[" + ",\r\n".join(spelt) + "]")
    lines = [pick(["{}", "[1]", "7", *[json.dumps(record).replace(", ", ",\r\t")] * 9]) for record in records]
    (folder / "b.jsonl").write_bytes("\r\n".join(lines).encode())
    process = [{"Filter": {"matcher": "lambda r: r['n'] % 3"}}]
    job = Job(tmp_path, {"dataset_path": ["in/a.json", "in/b.jsonl"], "export_path": "out/a.jsonl", "process": process})
    files, _ = as_on_one_machine(job, executor, status=3)
    assert [json.loads(line) for line in files["out/a.jsonl"].splitlines()[:600]] == [r for r in records if r["n"] % 3]


@on("ray", slow=["daft"])
def test_rows_from_workers_reach_a_database_once(tmp_path, executor):
    write_lines(tmp_path / "in.jsonl", [{"n": at} for at in range(3000)])
    (tmp_path / "mine.py").write_text("def twice(n):\n    return n * 2\n")
    writer = "DatabaseWriter(database.sqlite.SQLite('a.db', table='t', setup='CREATE TABLE IF NOT EXISTS t (n INT)'))"
    keys = {"loader": "JsonLine('in.jsonl')", "processor": f"Chain(Map('mine.twice', key='n'), {writer})"}
    Job(tmp_path, keys | executor).run()
    rows = sqlite3.connect(tmp_path / "a.db").execute("SELECT n FROM t ORDER BY n").fetchall()
    assert rows == [(2 * at,) for at in range(3000)]


@on("ray", slow=["daft"])
def test_chinese_without_its_language_stops_the_run(tmp_path, executor):
    write_lines(tmp_path / "in.jsonl", [{"text": "今天天气很好我们一起去公园散步"}] * 100)
    keys = {"dataset_path": "in.jsonl", "export_path": "out/a.jsonl", "process": ["word_repetition_filter"]}
    assert "100 of 100 texts are mostly Chinese" in Job(tmp_path, keys | executor).run(status=1)


@on("ray", slow=["daft"])
def test_a_stretch_of_chinese_among_other_texts_does_not(tmp_path, executor):
    texts = ["今天天气很好我们一起去公园散步"] * 100 + ["the weather is fine today"] * 300
    write_lines(tmp_path / "in.jsonl", [{"text": text} for text in texts])
    keys = {"dataset_path": "in.jsonl", "export_path": "out/a.jsonl", "process": ["word_repetition_filter"]}
    for job in (Job(tmp_path, keys), Job(tmp_path, keys | executor)):
        job.run()
        assert job.counter("chinese_texts_split_at_spaces") == {"word_repetition_filter": 100}


def waiting_job(tmp_path, lake, executor, **keys):
    """Each row notes its name in the file `calls`."""
    write_lines(tmp_path / "in.jsonl", [{"name": str(number)} for number in range(40)])
    body = f"""
        import time
        time.sleep(0.15)
        open({str(tmp_path / "calls")!r}, "a").write(sample["name"] + "\\n")
        return {{"waited": True}}
    """
    process = [{"custom_operator": {"path": operator(tmp_path / "waits", stage("Mapper", body, waited="bool()"))}}]
    ends = {"dataset_path": "in.jsonl", "export_path": "paimon://db.out", "paimon_catalog": lake.catalog}
    (tmp_path / "calls").touch()
    return Job(tmp_path, ends | {"export_mode": "append", "process": process} | executor | keys)


def calls(job):
    return (job.folder / "calls").read_text().split()


@on("daft on ray", slow=["ray"])
def test_a_lost_node_loses_no_row(tmp_path, lake, cluster, executor):
    job = waiting_job(tmp_path, lake, executor)
    with job.start() as driver:
        while len(calls(job)) < 10 and driver.poll() is None:
            time.sleep(0.01)
        cluster.ask("kill a node")
        try:
            messages = driver.communicate(timeout=100)[1]
        finally:
            driver.kill()
            cluster.ask("add a node")
    assert driver.returncode == 0, messages
    assert lake.column("db.out", "name") == sorted(map(str, range(40)))


@pytest.mark.parametrize("lake", ["s3"], indirect=True)
@on("daft", slow=["ray"])
def test_a_killed_driver_goes_on_from_another_disk(tmp_path, lake, bucket, executor):
    job = waiting_job(tmp_path, lake, executor, storage_options=bucket.options)
    job.arguments = ["--work_dir", f"{bucket.url}/work"]
    assert job.stop_when(lambda: len(calls(job)) >= 25)
    for left in tmp_path.glob("*.run"):
        shutil.rmtree(left)
    assert "an earlier run had done" in job.run()
    assert lake.column("db.out", "name") == sorted(map(str, range(40))) and len(calls(job)) <= 44
    assert [key for key in bucket.listed() if key.startswith("work/")] == ["work/rejects.jsonl", "work/summary.json"]
    assert json.loads(bucket.get("work/summary.json"))["rows_out"] == 40


@on("daft", slow=["ray"])
def test_workers_write_the_blobs_of_a_table(tmp_path, folder, lake, into, executor):
    for number in range(3):
        make_video(folder / f"{number}.mp4", [20 + number, 30])
    into(export="paimon://db.in")
    keys = {"dataset_path": "paimon://db.in", "export_columns": {"id": "clip_id", "clips": "videos"}}
    into(SPLIT, export="paimon://db.here", **keys)
    into(SPLIT, write_num_proc=1, **keys, **executor)
    assert len(lake.read("db.out")) == 6 and lake.read("db.out") == lake.read("db.here")
    assert len(lake.files("db.out", "snapshot-?")) == 1


@on("daft")
def test_a_crash_on_a_worker_costs_one_row(tmp_path, faulty, executor):  # noqa: F811
    job = job_with(["SEGV"], tmp_path, **executor)
    job.run(status=3, env=faulty)
    assert job.summary["rows_out"] == 14 and job.summary["failed"] == 1
    assert "it crashed the process (SIGSEGV)" in (tmp_path / "work/rejects.jsonl").read_text()


@on("daft")
def test_an_error_on_one_worker_stops_the_others(tmp_path, executor):
    write_lines(tmp_path / "in.jsonl", [{"wait": 0}, {"wait": 3600}])
    body = "import time\ntime.sleep(sample['wait'])\nraise ValueError('no good')"
    process = [{"custom_operator": {"path": operator(tmp_path / "op", stage("Filter", body))}}]
    keys = {"dataset_path": "in.jsonl", "export_path": "out/a.jsonl", "skip_op_error": False, "process": process}
    job = Job(tmp_path, keys | executor)
    assert "in.jsonl:1: ValueError: no good" in job.run(status=1) and job.summary["status"] == "broken"


def test_what_the_cluster_lacks_is_an_error_at_the_start(tmp_path, folder, run, private, executor):
    make_video(folder / "a.mp4")
    done = run((SPLIT, {"num_gpus": 0.5, "num_proc": [5, 9]}), status=2, **executor)
    assert f"`{SPLIT}` needs 5 workers with 0.25 CPU, 0.5 GPU each, but the cluster has room for 4" in done.stderr

    shutil.copy(folder / "a.mp4", tmp_path / "private")
    job = Job(tmp_path, {"dataset_path": private[0], "export_path": "out/a.jsonl", "process": [SPLIT], **executor})
    assert f"a worker does not see the driver's {private[0]}/a.mp4" in job.run(status=2, **private[1])

    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        done = run(SPLIT, status=2, executor_type="ray", ray_address=f"127.0.0.1:{unheard.getsockname()[1]}")
    assert "cannot reach the Ray cluster" in done.stderr


def test_code_that_a_worker_lacks_is_sent_to_it(tmp_path):
    from tamis._cluster.kit import Kit

    folder = operator(tmp_path / "mine", "import helper", files={"helper.py": "", "weights/w.bin": b"12"})
    kit = Kit.of("", None, [str(folder)])
    shutil.rmtree(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [])
        copy = Path(kit.unpack(str(tmp_path / "scratch"))[str(folder)])
    assert (copy / "weights/w.bin").read_bytes() == b"12" and (copy / "helper.py").exists()


@pytest.mark.parametrize(("count", "first"), [(2, "on the driver"), (3, "on the workers")])
def test_check_shows_where_each_step_runs(tamis, count, first):
    before = "Select('a'), " * count
    steps = f"Chain({before}Distinct('a'), TakeN(5), Select('a'), WriteJson('o.jsonl'))"
    shown = tamis("check", "none", "-i", "{}", "--processor", steps, "--executor_type", "daft").stdout
    places = [line.strip() for line in shown.splitlines() if line.strip().startswith("on the")]
    assert places == [first, "on the workers, after a shuffle", "on the driver"]


def test_a_step_that_looks_for_written_files_stays_with_their_writer(tamis):
    steps = "Chain(Filter(Not('util.files.exists'), key='a'), Distinct('a'), WriteFiles('out', 'a', 'b'))"
    shown = tamis("check", "none", "-i", "{}", "--processor", steps, "--executor_type", "daft").stdout
    assert "on the driver" in shown and "on the workers" not in shown


OWN_DATA = """
import datetime, decimal, sys, pyarrow as pa, tamis
table = pa.table({
    "n": pa.array([3, 1, 3, 2], pa.int32()),
    "at": [datetime.datetime(2020, 1, day) for day in range(1, 5)],
    "price": [decimal.Decimal("1.50"), None, None, decimal.Decimal("2.25")],
})
pipeline = tamis.Pipeline().filter(lambda row: row["n"] > 1).apply("Distinct", "n")
wanted = tamis.from_arrow(table).apply(pipeline).to_arrow()
if len(sys.argv) > 1:
    import ray
    ray.init(sys.argv[1])
    result = pipeline(ray.data.from_arrow([table[:1], table[1:]]))
    assert isinstance(result, ray.data.Dataset)
    result = pa.concat_tables(result.iter_batches(batch_format="pyarrow"))
else:
    import daft
    result = pipeline(daft.from_arrow(table)).to_arrow()
assert result == wanted and result.schema == table.schema and len(result) == 2, result
"""


@on("daft", slow=["ray"])
def test_a_pipeline_applies_to_the_engines_own_data(tmp_path, executor):
    command = [sys.executable, "-c", OWN_DATA, *filter(None, [executor.get("ray_address")])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@on("daft", slow=["ray"])
def test_the_examples_in_data_juicers_form(tmp_path, folder, lake, into, executor):
    make_video(folder / "moves.mp4", [75, 20], speed=1, options=f"{H264} -g 75 -sc_threshold 0")
    write_video(folder / "still.mp4", numbered_frames([1]).repeat(75, axis=0))
    into(export="paimon://video.sources", export_columns={"text": "text", "video_bytes": "videos"})
    models = [
        make_nsfw_model(tmp_path / "a"),
        make_aesthetics_model(tmp_path / "aesthetics-predictor"),
        make_video_blip(tmp_path / "c"),
    ]
    options = [word for pair in zip(["--nsfw", "--aesthetics", "--captioner"], models, strict=True) for word in pair]
    command = [
        sys.executable,
        EXAMPLES / f"juicer_on_{executor['executor_type']}.py",
        "--warehouse",
        lake.folder,
        *options,
    ]
    variables = os.environ | {"RAY_ADDRESS": executor.get("ray_address", "")}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [row] = lake.read("video.clips")
    assert row["video_duration"] == 3 and row["text"] and row["video_nsfw_score"] < 0.5 and row["clips"][4:8] == b"ftyp"


def test_a_worker_with_a_key_of_its_own_gets_no_part_of_the_drivers():
    drivers = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_SESSION_TOKEN": "c", "AWS_REGION": "d"}
    kit, own = Kit(None, "", [], {}, {}, None, {}, drivers), {"AWS_ACCESS_KEY_ID": "e", "AWS_SECRET_ACCESS_KEY": "f"}
    assert (kit.environment({}), kit.environment(own)) == (drivers, own | {"AWS_REGION": "d"})
