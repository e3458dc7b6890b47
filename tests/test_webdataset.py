"""WebDataset shards, the split for validation, and the record of how an export was made."""

import io
import json
import shutil
import tarfile

import pytest
import tamis
import webdataset
from clusters import on
from jobs import Job
from stills import make_image
from videos import make_video, timed_numbers

SPLIT = ("video_split_by_duration_mapper", {"split_duration": 0.4})
SIDES = "train_validation_split_mapper"

# The reader leaves its files for the garbage collector to close.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


def samples(*shards):
    read = list(webdataset.WebDataset([str(shard) for shard in shards], shardshuffle=False, empty_check=False))
    return [sample | {"json": json.loads(sample["json"])} for sample in read]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def videos(folder):
    first = make_video(folder / "0.mp4", [20])
    return [first, *(shutil.copy(first, folder / f"{number}.mp4") for number in range(1, 6))]


def test_clips_and_their_fields_are_read_back_from_shards(run, videos, tmp_path):
    out, keys = tmp_path / "out", {"export": "out/clips.tar", "export_shard_size": "40KB"}
    run(SPLIT, "video_duration_filter", **keys, np=1)
    written, shards = files(out), sorted(out.glob("*.tar"))
    assert [shard.name for shard in shards] == [f"clips-{number:06}.tar" for number in range(len(shards))]
    assert 1 < len(shards) < 12 and all(shard.stat().st_size <= 40 << 10 for shard in shards)
    listed = [(it["name"], it["samples"], it["bytes"]) for it in json.loads(written["clips.tar.shards.json"])["shards"]]
    assert listed == [(shard.name, len(samples(shard)), shard.stat().st_size) for shard in shards]
    read = samples(*shards)
    assert [sample["__key__"] for sample in read] == [f"{number:09}" for number in range(12)]
    for sample in read:
        fields, frames = sample["json"], [number for _, number in timed_numbers(io.BytesIO(sample["mp4"]))]
        assert frames == list(range(fields["clip_start_frame"], fields["clip_end_frame"]))
        assert (fields["videos"], fields["video_duration"], sample["txt"]) == (["mp4"], 0.4, b"")
    assert not (out / "clips.tar.clips").exists()

    run(SPLIT, "video_duration_filter", **keys, np=2)
    assert files(out) == written
    for number in range(3):
        (videos[0].parent / f"bad-{number}.mp4").write_text("no video")
    assert "was kept" in run(SPLIT, **keys, status=1).stderr and files(out) == written
    run(SPLIT, export="out/clips.tar", allow_failed=3)
    assert sorted(files(out)) == ["clips.tar", "clips.tar.provenance.json", "clips.tar.shards.json"]
    assert len(samples(out / "clips.tar")) == 12


def test_no_source_is_on_both_sides(run, folder, table, tmp_path):
    first = make_video(folder / "0.mp4", [20])
    names = [shutil.copy(first, folder / f"{number}.mp4").name for number in range(1, 25)]
    path = table(*({"videos": [name], "name": name} for name in names + names[:6]))
    keys = {"dataset_path": path, "export_type": "webdataset", "export_columns": ["name"]}
    run(SPLIT, (SIDES, {"validation_ratio": 0.5}), export="out/set", **keys)
    sides = {side: samples(tmp_path / f"out/set/shard-{side}.tar") for side in ("train", "validation")}
    train, validation = ({sample["json"]["name"] for sample in side} for side in sides.values())
    assert not train & validation and sum(map(len, sides.values())) == 60
    whole = run((SIDES, {"validation_ratio": 0.5}), dataset_path=path).rows
    assert {row["name"] for row in whole if row["split"] == "train"} == train

    path = table(*({"channel": number // 2} for number in range(4000)), {})
    rows = run((SIDES, {"source_key": "channel"}), dataset_path=path, status=3).rows
    assert rows[::2] == rows[1::2] and 320 < sum(row["split"] == "validation" for row in rows) < 480


def test_a_flow_writes_images_and_passes_its_records_on(flow, tmp_path):
    paths = [make_image(tmp_path / name) for name in ("a.jpeg", "b.jpg", "c.png")]
    records = [
        {"images": [path.name for path in paths], "text": "三", "part": "x"},
        {"images": ["gone.jpg"], "part": "x"},
        {"images": "c.png", "part": "../y"},
        {"part": "y"},
        7,
    ]
    ran = flow("WriteWebDataset('out/set.tar', '1MB', split_key='part')", records, status=3, consts={"a": "hush"})
    [first], [second] = samples(tmp_path / "out/set-x-000000.tar"), samples(tmp_path / "out/set-y-000000.tar")
    assert first["json"]["images"] == ["jpg", "1.jpg", "png"] and first["txt"].decode() == "三"
    assert [first[name] for name in first["json"]["images"]] == [path.read_bytes() for path in paths]
    assert list(first["json"]["__sources__"].values()) == ran.records[0]["images"] == list(map(str, paths))
    assert second["json"] == ran.records[1] == {"part": "y"} and len(ran.failed) == 3
    made = (tmp_path / "out/set.tar.provenance.json").read_text()
    assert "WriteWebDataset('out/set.tar'" in made and "hush" not in made


def test_a_pipeline_writes_shards(tmp_path):
    tamis.from_items([{"n": n, "raw": b"abc"} for n in range(3)]).write(tmp_path / "set.tar", export_shard_size=1)
    read = samples(*(tmp_path / f"set-{number:06}.tar" for number in range(3)))
    assert [(it["json"], it["bin"]) for it in read] == [({"n": n, "raw": "bin"}, b"abc") for n in range(3)]
    assert (tmp_path / "set.tar.run/summary.json").is_file()


def test_mistakes(run, folder):
    make_image(folder / "a.png")
    assert "only a WebDataset has shards" in run(export_shard_size=100, status=2).stderr
    wrong = run(export="out/a.tar", export_shard_size="big", export_media="path", status=2).stderr
    assert "takes a size" in wrong and "holds its media" in wrong


def test_shards_in_a_bucket(run, folder, oss):
    for number in range(3):
        make_image(folder / f"{number}.png", seed=number)
    keys = {"export": "oss://media/set.tar", "storage_options": oss.options}

    def members():
        shards = [data for name, data in sorted(oss.objects.items()) if name.endswith(".tar")]
        return [len(tarfile.open(fileobj=io.BytesIO(data)).getnames()) for data in shards]

    run(**keys, export_shard_size=1)
    assert members() == [3, 3, 3]
    run(**keys, export_shard_size="1MB")
    assert members() == [9, 0, 0]


@pytest.mark.slow
@on("ray", "daft")
def test_the_same_shards_on_a_cluster(tmp_path, folder, videos, executor):
    process = [{SPLIT[0]: SPLIT[1]}, {SIDES: {"validation_ratio": 0.5}}]
    keys = {"dataset_path": folder, "export_path": "out/clips.tar", "export_shard_size": "40KB", "process": process}
    Job(tmp_path, keys).run()
    wanted = files(tmp_path / "out")
    shutil.rmtree(tmp_path / "out")
    Job(tmp_path, keys | executor).run()
    assert files(tmp_path / "out") == wanted
