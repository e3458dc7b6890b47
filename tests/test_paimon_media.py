"""Videos in Paimon tables: the pipeline, ingest, new scores and top-ups."""

import os
import random
from pathlib import Path

import pyarrow as pa
import pytest
import tamis as api
import videos
from lakes import BLOB_OPTIONS, everywhere

SPLIT = "video_split_by_scene_mapper"
PIPELINE = [SPLIT, ("video_duration_filter", {"min_duration": 1}), "video_motion_score_filter"]
COLUMNS = {"id": "clip_id", "clips": "videos", "text": "text", "video_duration": "video_duration"}
SOURCES = pa.schema([("text", pa.string()), ("video_path", pa.string()), ("video_bytes", pa.large_binary())])
DESCRIBED = BLOB_OPTIONS | {"blob-descriptor-field": "video_bytes"}


@pytest.fixture
def footage(folder):
    return [videos.make_video(folder / "a.mp4", [30, 20, 40]), videos.make_video(folder / "b.mp4", [50])]


def frames(clip, tmp_path):
    (tmp_path / "clip.mp4").write_bytes(clip)
    numbers = videos.numbers(tmp_path / "clip.mp4")
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
    return numbers[0], len(numbers)


def sources(lake, paths, cells=None):
    cells = cells or [lake.call("descriptor", str(path), 0, os.path.getsize(path)) for path in paths]
    return pa.table([[""] * len(paths), list(map(str, paths)), cells], SOURCES)


@everywhere
@pytest.mark.parametrize("options", [BLOB_OPTIONS, DESCRIBED], ids=["copied", "described"])
def test_a_table_of_videos_becomes_a_table_of_clips(lake, into, footage, tmp_path, options):
    lake.write("db.raw", sources(lake, footage), options=options)
    into(*PIPELINE, dataset_path="paimon://db.raw", export_columns=COLUMNS)
    rows = lake.read("db.out")
    assert [frames(row["clips"], tmp_path) for row in rows] == [(0, 30), (50, 40), (0, 50)]
    assert [row["video_duration"] for row in rows] == pytest.approx([1.2, 1.6, 2.0])
    assert len({row["id"] for row in rows}) == 3
    assert lake.describe("db.out")["types"] == {
        "id": "STRING",
        "clips": "BLOB",
        "text": "STRING",
        "video_duration": "DOUBLE",
    }


def test_clips_are_bytes_or_paths_where_the_table_has_them_so(lake, into, footage, tmp_path):
    for name, kind in [("db.out", pa.binary()), ("db.paths", pa.string())]:
        lake.create(
            name, [("id", pa.string()), ("clips", kind), ("text", pa.string()), ("video_duration", pa.float64())]
        )
        into(*PIPELINE, export=f"paimon://{name}", export_columns=COLUMNS)
    into(*PIPELINE, export="paimon://db.keyed", export_columns=COLUMNS, paimon_table={"primary_keys": ["id"]})
    clips = lake.column("db.out", "clips")
    assert sorted(frames(clip, tmp_path) for clip in clips) == [(0, 30), (0, 50), (50, 40)]
    assert lake.column("db.keyed", "clips") == clips
    assert sorted((tmp_path / path).read_bytes() for path in lake.column("db.paths", "clips")) == clips


def test_a_row_with_all_its_clips_has_a_list_of_blobs(lake, into, footage, tmp_path):
    into((SPLIT, {"explode": False}))
    assert lake.describe("db.out")["types"]["videos"] == "ARRAY<BLOB>"
    assert [[frames(clip, tmp_path)[1] for clip in row["videos"]] for row in lake.read("db.out")] == [
        [30, 20, 40],
        [50],
    ]
    done = into("video_duration_filter", dataset_path="paimon://db.out", export="out/rows.jsonl")
    assert done.stat("video_duration") == pytest.approx([1.2, 0.8, 1.6, 2.0])
    assert videos.numbers(done.rows[0]["videos"][1]) == list(range(30, 50))


@pytest.mark.parametrize(
    ("schema", "keys", "message"),
    [
        ({"id": pa.string()}, {}, "it has no column `videos`"),
        ({"clips": pa.int64(), "raw": pa.binary()}, {"export_columns": {"clips": "videos"}}, "cannot hold media"),
        ({"s": pa.int32()}, {"export_columns": {"s": "video_duration"}}, "`s` is INT, which cannot hold DOUBLE"),
        ([pa.field("k", pa.int32(), False), ("text", pa.string())], {"export_columns": ["text"]}, "`k` cannot be null"),
    ],
)
def test_a_schema_that_does_not_fit_is_refused_before_any_work(lake, into, folder, schema, keys, message):
    (folder / "never-opened.mp4").touch()
    lake.create("db.out", schema)
    assert message in into(*PIPELINE, **keys, status=2).stderr


def test_a_missing_file_and_a_bad_descriptor_are_failed_rows(lake, into, footage, tmp_path):
    video, padded = footage[1], tmp_path / "padded"
    padded.write_bytes(b"x" * 100 + video.read_bytes() + b"y" * 100)
    size = video.stat().st_size
    places = [(f"file://{video}", 0, -1), (str(padded), 100, size), (str(tmp_path / "gone.mp4"), 0, 9)]
    places += [(str(video), 0, size + 1), ("https://host.invalid/a.mp4?key=secret", 0, 9), (str(video), -5, 9)]
    cells = [lake.call("descriptor", *place) for place in places]
    # Plain bytes may be descriptors too, and nothing checks those as they are written.
    lake.write("db.raw", pa.table({"id": range(8), "videos": [*cells, cells[0][:20], video.read_bytes()]}))
    done = into("video_duration_filter", dataset_path="paimon://db.raw", status=3)
    assert [(row["id"], row["videos"]) for row in lake.read("db.out")] == [(id, video.read_bytes()) for id in (0, 1, 7)]
    reasons = sorted((reject["source"].split("record ")[1][0], reject["reason"]) for reject in done.failed)
    causes = [
        "gone.mp4: No such file",
        "the descriptor ends at byte",
        "`https://` paths",
        "bad descriptor",
        "bad descriptor",
    ]
    assert all(cause in reason and "secret" not in reason for cause, (_, reason) in zip(causes, reasons, strict=True))


@pytest.mark.parametrize("media", ["bytes", "descriptor"])
@pytest.mark.parametrize("lake", ["disk", "s3"], indirect=True)
def test_a_folder_or_a_bucket_is_ingested(lake, into, footage, bucket, media):
    urls = [bucket.put(f"raw/{path.name}", path.read_bytes()) for path in footage]
    for name, place, paths in [("db.local", footage[0].parent, footage), ("db.remote", f"{bucket.url}/raw", urls)]:
        into(dataset_path=place, export=f"paimon://{name}", export_media=media, storage_options=bucket.options)
        rows = api.read(f"paimon://{name}", paimon_catalog=lake.catalog, storage_options=bucket.options)
        wanted = [
            {"videos": file.read_bytes(), "text": "", "video_path": str(it)}
            for file, it in zip(footage, paths, strict=True)
        ]
        assert rows.to_list() == wanted
        stored = lake.column(name, "videos", **{"blob-as-descriptor": "true"})
        described = [lake.call("descriptor", row["video_path"], 0, len(row["videos"])) for row in wanted]
        assert (stored == described) == (media == "descriptor")


def test_python_code_is_given_a_blob_as_a_clip(lake, into, footage):
    into()
    rows = api.read("paimon://db.out", paimon_catalog=lake.catalog)
    rows.map(lambda row: {**row, "size": os.path.getsize(row["videos"]), "frames": row["videos"].frame_count}).write(
        "paimon://db.sized"
    )
    found = [(row["videos"], row["size"], row["frames"]) for row in lake.read("db.sized")]
    assert found == [
        (path.read_bytes(), path.stat().st_size, count) for path, count in zip(footage, [90, 50], strict=True)
    ]


def test_blobs_survive_a_column_that_widens_late(lake, into, table, tmp_path):
    blobs = [random.Random(number).randbytes(5 << 20) for number in range(9)]
    for number, blob in enumerate(blobs):
        (tmp_path / f"{number}.bin").write_bytes(blob)
    table(*({"images": [f"../{number}.bin"], "n": 1 if number < 8 else 0.5} for number in range(9)))
    into()
    assert lake.read("db.out") == [{"images": [blob], "n": 1 if blob != blobs[8] else 0.5} for blob in blobs]
    assert sum(file.stat().st_size for file in lake.files("db.out", "*.blob")) < 46 << 20


@everywhere
def test_a_new_score_leaves_the_blobs_alone(lake, into, footage):
    lake.write("db.out", sources(lake, footage), options=BLOB_OPTIONS)
    lake.add("db.out", sources(lake, footage[:1]))
    before = lake.read("db.out", **{"blob-as-descriptor": "true"})
    for _ in range(2):
        into(("video_duration_filter", {"min_duration": 3}), dataset_path="paimon://db.out", export_mode="update")
    after = lake.read("db.out", **{"blob-as-descriptor": "true"})
    assert [row.pop("video_duration") for row in after] == pytest.approx([3.6, 2.0, 3.6])
    assert after == before
    rows = api.read("paimon://db.out", paimon_catalog=lake.catalog, paimon_read={"columns": ["video_path"]})
    named = rows.filter(lambda row: "b.mp4" in row["video_path"]).map(lambda row: {"text": "second"})
    named.write("paimon://db.out", export_mode="update", export_columns=["text"])
    assert [row["text"] for row in lake.read("db.out")] == ["", "second", ""]


def test_an_update_that_cannot_be_one_is_refused(lake, into, footage):
    lake.write("db.out", sources(lake, footage), options=BLOB_OPTIONS)
    lake.write("db.plain", pa.table({"id": [1]}))
    keys = {"export_mode": "update", "status": 2}
    assert "clips are new rows" in into(SPLIT, dataset_path="paimon://db.out", **keys).stderr
    assert "at its newest snapshot" in into(**keys).stderr
    assert (
        "without `data-evolution.enabled`"
        in into(dataset_path="paimon://db.plain", export="paimon://db.plain", **keys).stderr
    )


@everywhere
def test_a_top_up_takes_only_new_videos(lake, into, footage, folder):
    into(*PIPELINE, export_columns=COLUMNS)
    videos.make_video(folder / "0.mp4", [60])
    videos.make_video(folder / "short.mp4", [10])
    (folder / "broken.mp4").write_bytes(b"not yet")
    into(*PIPELINE, export_columns=COLUMNS, incremental=True, status=3)
    assert (len(lake.read("db.out")), lake.describe("db.out")["snapshot"]) == (4, 2)
    # What is done, dropped or not, is not opened again. What failed is.
    for path in [*footage, folder / "short.mp4"]:
        path.write_bytes(bytes(path.stat().st_size))
    assert len(into(*PIPELINE, export_columns=COLUMNS, incremental=True, status=3).failed) == 1
    videos.make_video(folder / "broken.mp4", [70])
    into(*PIPELINE, export_columns=COLUMNS, incremental=True)
    into(*PIPELINE, export_columns=COLUMNS, incremental=True)
    assert lake.column("db.out", "video_duration") == pytest.approx([1.2, 1.6, 2.0, 2.4, 2.8])
    assert lake.describe("db.out")["snapshot"] == 3


def test_a_top_up_follows_a_table_that_grows_and_gains_columns(lake, into, footage):
    keys = {"dataset_path": "paimon://db.raw", "export_columns": COLUMNS, "incremental": True}
    lake.write("db.raw", sources(lake, footage[:1]), options=BLOB_OPTIONS)
    into(*PIPELINE, **keys)
    lake.add("db.raw", sources(lake, footage), overwrite=True)
    into("video_resolution_filter", dataset_path="paimon://db.raw", export="paimon://db.raw", export_mode="update")
    into(*PIPELINE, **keys)
    assert lake.column("db.out", "video_duration") == pytest.approx([1.2, 1.6, 2.0])


def test_a_changed_recipe_asks_for_a_rebuild(lake, into, footage):
    def top_up(*arguments, status=0, **params):
        return into(SPLIT, ("video_duration_filter", params), incremental=True, arguments=arguments, status=status)

    top_up(min_duration=1)
    top_up("--video_duration_filter.min_duration", "1.0", "--np", "1", any_or_all="any", num_proc=4)
    assert "the recipe has changed" in top_up(min_duration=1.5, status=2).stderr
    assert "cannot overwrite" in top_up("--export_mode", "overwrite", min_duration=1, status=2).stderr
    assert len(lake.read("db.out")) == 3
    top_up("--rebuild", min_duration=1.5)
    top_up(min_duration=1.5)
    assert len(lake.read("db.out")) == 2


def test_a_top_up_of_records_counts_repeats_and_outlasts_expired_snapshots(lake, flow):
    def top_up(*numbers, **keys):
        records = [{"n": number} for number in numbers]
        return flow("WritePaimon('db.out', 'append', incremental=True)", records, paimon_catalog=lake.catalog, **keys)

    top_up(1, 2, 2)
    assert top_up(3, 2, 1, 2, 2).records == [{"n": 3}, {"n": 2}]
    lake.add("db.out", pa.table({"n": [9]}))
    for file in lake.files("db.out", "snapshot/snapshot-[12]"):
        file.unlink()
    top_up(1, 2, 3, 4)
    assert lake.column("db.out", "n") == [1, 2, 2, 2, 3, 4, 9]
    lake.add("db.out", pa.table({"n": [1]}), overwrite=True)
    assert "another program has replaced rows" in top_up(1, 5, status=2).stderr


def test_the_examples_ingest_and_curate(tamis, lake, folder, tmp_path):
    examples, lake.catalog = Path(__file__).parent.parent / "examples", {"warehouse": str(tmp_path / "warehouse")}
    for name in ["a.mp4", "b.mp4"]:
        videos.make_video(folder / name, [30, 40])
        tamis("run", examples / "ingest.yaml", "--dataset_path", folder)
        tamis("run", examples / "lakehouse.yaml")
    assert [Path(path).name for path in lake.column("video.clips", "video_path")] == ["a.mp4"] * 2 + ["b.mp4"] * 2


def test_a_table_without_the_video_column_is_refused(lake, into):
    lake.write("db.raw", pa.table({"id": [1], "clips": [b"x"]}))
    for keys in [{}, {"video_key": "cilps"}]:
        done = into("video_duration_filter", dataset_path="paimon://db.raw", status=2, **keys)
        assert "has no video column" in done.stderr and "set `video_key` to one of clips" in done.stderr


def test_a_top_up_knows_its_folder_by_any_name(lake, into, footage, folder, tmp_path):
    (tmp_path / "link").symlink_to(folder)
    for name in ["in", "in/../in", "link"]:
        into(dataset_path=name, incremental=True)
    assert len(lake.read("db.out")) == 2


def test_a_top_up_adds_to_another_programs_rows_only_if_told(lake, into, table):
    lake.write("db.out", pa.table({"id": [1]}))
    assert "another program wrote" in into(dataset_path=table({"id": 2}), incremental=True, status=2).stderr
    into(dataset_path=table({"id": 2}), incremental=True, export_mode="append")
    assert lake.column("db.out", "id") == [1, 2]


@pytest.mark.parametrize("lake", ["s3"], indirect=True)
def test_clips_that_a_table_in_a_bucket_describes_lie_in_the_bucket(lake, into, footage, tmp_path):
    done = into(SPLIT, export_columns={"id": "clip_id", "clips": "videos"}, export_media="descriptor")
    assert done.stderr.count("paimon://db.out") == 1
    assert [frames(row["clips"], tmp_path)[1] for row in lake.read("db.out")] == [30, 20, 40, 50]
