"""`s3://` and `oss://` in place of files."""

import gzip
import io
import itertools
import json
import os
import random
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tamis as api
import videos
from stores import KEY, SECRET, free_port, relayed

ROWS = [{"id": number, "text": f"row {number}"} for number in range(5)]
SPLIT = "video_split_by_scene_mapper"


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def parsed(data):
    return [json.loads(line) for line in data.splitlines()]


def parquet(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


def zipped(name, data):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        archive.writestr(name, data)
    return sink.getvalue()


def large_rows():
    chance = random.Random(1)
    return [{"id": number, "text": chance.randbytes(500).hex()} for number in range(20_000)]


@pytest.mark.parametrize(
    ("key", "data"),
    [
        ("a b/数据+1%20#.jsonl", jsonl(ROWS)),
        ("rows.jsonl.gz", gzip.compress(jsonl(ROWS))),
        ("rows.json", json.dumps(ROWS).encode()),
        ("rows.parquet", parquet(pa.Table.from_pylist(ROWS), row_group_size=2)),
        ("rows.zip", zipped("rows.jsonl", jsonl(ROWS))),
    ],
    ids=["jsonl", "gzip", "json", "parquet", "zip"],
)
def test_an_object_reads_as_the_file_would(bucket, key, data):
    assert api.read(bucket.put(key, data), storage_options=bucket.options).to_list() == ROWS


def test_a_prefix_and_a_glob_are_read_in_order_over_several_pages(oss):
    oss.objects = {f"in/{number}.jsonl": jsonl([{"id": number}]) for number in range(8)}
    oss.objects |= {"in/deep/9.jsonl": jsonl([{"id": 9}]), "in/.hidden.jsonl": b"x", "inner/1.jsonl": b"x"}

    def ids(path):
        return [row["id"] for row in api.read(path, storage_options=oss.options).to_list()]

    assert ids("oss://media/in") == ids("oss://media/in/") == ids("oss://media/in/**/*.jsonl") == [*range(8), 9]
    assert ids("oss://media/in/[2-4].JSONL") == [2, 3, 4]


def test_large_objects_go_up_in_parts_and_come_back_whole(bucket, oss):
    rows = large_rows()
    for url, options in [(bucket.url, bucket.options), ("oss://media", oss.options)]:
        for name in ["rows.jsonl", "rows.parquet"]:
            api.from_items(rows).write(f"{url}/out/{name}", storage_options=options)
            assert api.read(f"{url}/out/{name}", storage_options=options).to_list() == rows
    assert bucket.listed() == sorted(oss.objects) == ["out/rows.jsonl", "out/rows.parquet"]
    assert parsed(bucket.get("out/rows.jsonl")) == parsed(oss.objects["out/rows.jsonl"]) == rows


def test_parquet_keeps_its_types_from_object_to_object(bucket):
    table = pa.table({"small": pa.array([1, 2], pa.int16()), "none": pa.array([None, None], pa.float32())})
    rows = api.read(bucket.put("in.parquet", parquet(table)), storage_options=bucket.options)
    rows.apply("AddFields", one=1).write(f"{bucket.url}/out.parquet")
    assert pq.read_table(io.BytesIO(bucket.get("out.parquet"))).select([0, 1]) == table


def test_every_writer_and_loader_of_a_flow_takes_objects(flow, bucket):
    url = bucket.url
    bucket.put("in/rows.jsonl", jsonl(ROWS))
    bucket.put("wanted.txt", b"row 1\nrow 3\n")
    bucket.put("more.jsonl", jsonl([{"id": 1, "more": "yes"}]))
    writers = [f"WriteJson('{url}/o.jsonl.gz')", f"WriteCSV('{url}/o.csv')", f"WriteParquet('{url}/o.parquet')"]
    writers += [
        f"WriteFiles('{url}/files', content_key='text', suffix='.txt')",
        f"WriteJsonScroll('{url}/scroll', None, 1)",
    ]
    steps = ["SelectVal('data')", "WhiteList(wanted, 'text')", *writers, f"Join('{url}/more.jsonl', 'id')"]
    nodes = {"wanted": f"util.sets.from_text('{url}/wanted.txt')"}
    done = flow(
        f"Chain({', '.join(steps)})",
        loader=f"Directory('{url}/in', '.jsonl')",
        nodes=nodes,
        storage_options=bucket.options,
    )

    kept = [ROWS[1], ROWS[3]]
    assert done.records == [ROWS[1] | {"more": "yes"}]
    assert (
        parsed(gzip.decompress(bucket.get("o.jsonl.gz")))
        == pq.read_table(io.BytesIO(bucket.get("o.parquet"))).to_pylist()
        == kept
    )
    assert bucket.get("o.csv").splitlines()[-1] == b"3,row 3"
    assert bucket.get("files/3.txt") == b"row 3"
    assert [parsed(bucket.get(key))[0] for key in bucket.listed() if key.startswith("scroll/")] == kept


def test_functions_read_the_objects_that_records_name(flow, bucket):
    records = [{"path": bucket.put("a.txt", b"hello")}, {"path": f"{bucket.url}/gone.txt"}]
    done = flow("Map('util.files.text', key='path')", records, status=3, storage_options=bucket.options)
    assert done.records == [{"path": "hello"}, {"path": None}]
    assert "gone.txt does not exist" in done.failed[0]["reason"]


def test_videos_in_a_bucket_give_the_clips_of_local_ones(run, folder, bucket, tmp_path):
    bucket.put("raw/a.mp4", videos.make_video(folder / "a.mp4", [30, 40]).read_bytes())
    local = run(SPLIT, "video_motion_score_filter").rows
    keys = {"dataset_path": f"{bucket.url}/raw", "storage_options": bucket.options}
    for _ in range(2):
        run(SPLIT, "video_motion_score_filter", export=f"{bucket.url}/raw/out.jsonl", **keys)
    rows = parsed(bucket.get("raw/out.jsonl"))
    assert [(row["clip_id"], row["__dj__stats__"]) for row in rows] == [
        (row["clip_id"], row["__dj__stats__"]) for row in local
    ]
    assert {row["clip_source"] for row in rows} == {f"{bucket.url}/raw/a.mp4"}
    (tmp_path / "clip.mp4").write_bytes(bucket.get(rows[1]["videos"][0]))
    assert videos.numbers(tmp_path / "clip.mp4") == list(range(30, 70))


def test_a_listing_names_objects_and_a_missing_one_is_a_failed_row(run, folder, bucket):
    url = bucket.put("raw/a.mp4", videos.make_video(folder / "a.mp4").read_bytes())
    paths = ["a.mp4", "./a.mp4", url, "gone.mp4", "s3://no-such-bucket/a.mp4", "s3:///a.mp4"]
    listing = bucket.put("raw/list.jsonl", jsonl({"videos": [path]} for path in paths))
    done = run("video_duration_filter", dataset_path=listing, storage_options=bucket.options, status=3)
    assert [row["videos"] for row in done.rows] == [[url]] * 3
    assert ["does not exist" in reject["reason"] for reject in done.rejects] == [True, True, False]


def test_python_code_gets_a_local_file_of_an_object(folder, bucket):
    data = videos.make_video(folder / "a.mp4").read_bytes()
    rows = api.read(bucket.put("a.mp4", data), storage_options=bucket.options)
    (row,) = rows.map(lambda row: {**row, "size": os.path.getsize(row["videos"][0])}).to_list()
    assert (row["size"], row["videos"]) == (len(data), [f"{bucket.url}/a.mp4"])


def test_keys_come_from_the_environment_too(run, bucket, monkeypatch):
    url = bucket.put("rows.jsonl", jsonl(ROWS))
    monkeypatch.setenv("MY_SECRET", SECRET)
    assert (
        run(dataset_path=url, storage_options=bucket.options | {"fs.s3.accessKeySecret": "${MY_SECRET}"}).rows == ROWS
    )
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{bucket.port}")
    assert (
        run(
            dataset_path=url,
            arguments=["--storage_options.s3.access-key", KEY, "--storage_options.s3.secret-key", SECRET],
        ).rows
        == ROWS
    )
    assert "no credentials were found" in run(dataset_path=url, status=1).stderr
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    assert run(dataset_path=url).rows == ROWS


@pytest.mark.parametrize(
    ("change", "message", "status"),
    [
        ({"fs.s3.accessKeySecret": "wrong-secret"}, "refuses the credentials", 1),
        ({"fs.s3.accessKeySecret": None}, "only one of an access key and its secret", 2),
        ({"fs.s3.accessKeySecret": "${NOT_SET}"}, "the variable `NOT_SET`, which is not set", 2),
        ({"s3.endpont": "x"}, "did you mean `s3.endpoint`?", 2),
        ({"fs.s3.endpoint": "DOWN"}, "check the endpoint", 1),
    ],
)
def test_wrong_options_stop_the_run_before_any_work(run, table, bucket, change, message, status):
    options = json.loads(json.dumps(bucket.options | change).replace("DOWN", f"http://127.0.0.1:{free_port()}"))
    reading = run(dataset_path=bucket.put("rows.jsonl", jsonl(ROWS)), storage_options=options, status=status)
    assert message in reading.stderr
    with pytest.raises(api.Error, match=message.replace("?", "")):
        api.from_items(iter(lambda: pytest.fail("a row was read"), None)).write(
            f"{bucket.url}/o.jsonl", storage_options=options
        )
    assert "wrong-secret" not in reading.stderr + repr(
        api.Pipeline((), api.Pipeline()._source, {"storage_options": options})
    )


def test_what_is_not_there_or_cannot_be_done_is_named(run, flow, bucket):
    assert "does not exist" in run(dataset_path=f"{bucket.url}/none", storage_options=bucket.options, status=2).stderr
    assert "no bucket `nowhere`" in run(dataset_path="s3://nowhere/x", storage_options=bucket.options, status=2).stderr
    assert "needs an endpoint" in run(dataset_path="oss://media/x", status=2).stderr
    assert "cannot be added to the object" in flow("WriteJson('s3://b/o.jsonl', append=True)", status=2).stderr


def test_a_store_that_fails_now_and_then_loses_nothing(bucket):
    rows, count = large_rows(), itertools.count()

    def meddle(method, target, headers, forward):
        number = next(count)
        return (503, {}, b"") if number % 5 == 1 else None if number % 5 == 3 else forward()

    with relayed(bucket, meddle) as options:
        api.read(bucket.put("in.jsonl", jsonl(rows)), storage_options=options).write(f"{bucket.url}/out.jsonl")
    assert parsed(bucket.get("out.jsonl")) == rows


def test_an_outage_stops_the_run_and_is_not_blamed_on_a_video(run, folder, bucket):
    data = videos.make_video(folder / "a.mp4").read_bytes()
    bucket.put("raw/a.mp4", data)
    bucket.put("raw/b.mp4", data)

    def meddle(method, target, headers, forward):
        return (500, {}, b"") if method == "GET" and target.endswith("b.mp4") else forward()

    with relayed(bucket, meddle) as options:
        done = run(SPLIT, dataset_path=f"{bucket.url}/raw", storage_options=options | {"retry.count": 1}, status=1)
    assert "the store fails for" in done.stderr
    assert not done.export.exists()
    assert not done.rejects


def test_a_video_is_fetched_once_however_often_it_is_decoded(run, folder, bucket):
    data, fetched = videos.make_video(folder / "a.mp4", [30, 40, 30]).read_bytes(), []

    def meddle(method, target, headers, forward):
        reply = forward()
        fetched.append(len(reply[2]))
        return reply

    with relayed(bucket, meddle) as options:
        done = run(SPLIT, "video_motion_score_filter", dataset_path=bucket.put("a.mp4", data), storage_options=options)
    assert (len(done.rows), sum(fetched)) == (3, len(data))


def test_a_run_that_breaks_leaves_the_earlier_object(bucket):
    def rows():
        yield from large_rows()
        raise KeyError("broken")

    url = bucket.put("out.jsonl", b"earlier")
    with pytest.raises(KeyError):
        api.from_items(rows()).write(url, storage_options=bucket.options)
    assert (bucket.listed(), bucket.get(url)) == (["out.jsonl"], b"earlier")
