"""After a change to a recipe, only what is new is computed, and the result is that of a fresh run."""

import shutil

import pytest
from jobs import Job
from test_captions import server  # noqa: F401
from tiny_models import make_nsfw_model
from videos import H264, ffmpeg, make_video

SPLIT, MOTION, NSFW = "video_split_by_scene_mapper", "video_motion_score_filter", "video_nsfw_filter"
REMEMBERED = "results_remembered"


@pytest.fixture
def job(tmp_path):
    for number, speed in enumerate([0.25, 1]):
        make_video(tmp_path / f"in/{number}.mp4", [30, 20 + number], speed=speed)
    process = [{SPLIT: None}, {MOTION: {"min_score": 0}}, {NSFW: {"hf_nsfw_model": make_nsfw_model(tmp_path / "m")}}]
    job = Job(tmp_path, {"dataset_path": "in", "export_path": "out/a.jsonl", "process": process})
    job.run()
    return job


def is_as_fresh(job):
    result = job.result()
    job.run("--restart")
    assert not job.counter(REMEMBERED)
    return job.result() == result


@pytest.mark.parametrize(
    ("change", "remembered"),
    [
        (f"--{MOTION}.min_score 3", {SPLIT: 2, MOTION: 4, NSFW: 2, "export": 2}),
        (f"--{SPLIT}.threshold 20", {SPLIT: 2, MOTION: 4, NSFW: 4, "export": 4}),
        (f"--{SPLIT}.kernel_size 5", {MOTION: 4, NSFW: 4, "export": 4}),
        (f"--{MOTION}.size 64", {SPLIT: 2, NSFW: 4, "export": 4}),
        (f"--{NSFW}.frame_sampling_method uniform", {SPLIT: 2, MOTION: 4, "export": 4}),
        (f"--{SPLIT}.ffmpeg_extra_args=-an", {SPLIT: 2, MOTION: 4, NSFW: 4}),
    ],
)
def test_only_what_a_parameter_affects_is_computed(job, change, remembered):
    job.arguments = change.split()
    job.run()
    assert job.counter(REMEMBERED) == remembered
    assert is_as_fresh(job)


def test_other_weights_other_pictures_and_a_lost_clip_are_noticed(job, tmp_path):
    (tmp_path / "m/model.safetensors").touch()
    ffmpeg("-i", tmp_path / "in/1.mp4", "-c", "copy", "-metadata:s:v", "rotate=180", tmp_path / "turned.mp4")
    (tmp_path / "turned.mp4").replace(tmp_path / "in/1.mp4")
    next(tmp_path.glob("out/*.clips/0_*")).write_bytes(b"cut off")
    job.run()
    assert job.counter(REMEMBERED) == {SPLIT: 1, MOTION: 2, "export": 1}
    assert is_as_fresh(job)


def test_a_shared_store_knows_a_video_by_its_contents(job, tmp_path):
    job.keys["cache_dir"] = tmp_path / "shared"
    job.run()
    shutil.copytree(tmp_path / "in", tmp_path / "other/copies")
    other = Job(tmp_path / "other", job.keys | {"dataset_path": "copies"})
    other.run()
    assert other.counter(REMEMBERED) == {SPLIT: 2, MOTION: 4, NSFW: 4}


def test_an_object_is_known_by_its_version(bucket, tmp_path):
    job = Job(tmp_path, {"export_path": "out/a.jsonl", "process": [SPLIT, MOTION], "storage_options": bucket.options})
    job.keys["dataset_path"] = f"{bucket.url}/a.mp4"
    for shots, remembered in [([30, 20], 0), ([30, 20], 3), ([20, 30], 0)]:
        bucket.put("a.mp4", make_video(tmp_path / "a.mp4", shots, f"{H264} -threads 1").read_bytes())
        job.run()
        assert len(job.counter(REMEMBERED)) == remembered


def test_a_server_is_asked_each_question_once(run, folder, server):  # noqa: F811
    make_video(folder / "a.mp4", [20, 20])
    first = run(SPLIT, server.step()).rows
    assert run(SPLIT, MOTION, server.step()).rows[0]["caption"] == first[0]["caption"] and len(server.requests) == 2
    assert run(SPLIT, server.step(prompt="Other")).rows[0]["caption"] == "Other [0]" and len(server.requests) == 4


def test_a_damaged_store_is_named(job):
    (job.folder / "work/.remembered.db").write_bytes(b"no database" * 1000)
    assert ".remembered.db is damaged" in job.run(status=1)
