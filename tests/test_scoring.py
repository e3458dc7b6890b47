"""The filters that use a model, against transformers on the same frames."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from aesthetics_predictor import AestheticsPredictorV2Linear
from PIL import Image
from tiny_models import make_aesthetics_model, make_nsfw_model
from videos import H264, damage, make_video, shown, write_video

NSFW = "video_nsfw_filter"
AESTHETICS = "video_aesthetics_filter"
PROMPTS = "video_prompt_score_filter"
SIGLIP = "google/siglip-base-patch16-224"


@pytest.fixture(scope="module")
def nsfw_model(tmp_path_factory):
    return make_nsfw_model(tmp_path_factory.mktemp("nsfw"))


@pytest.fixture
def frames(folder):
    return shown(make_video(folder / "a.mp4", [20, 20, 21], f"{H264} -g 20 -sc_threshold 0"))


def logits(architecture, model, frames):
    prepare = transformers.AutoImageProcessor.from_pretrained(model, use_fast=False)
    pixels = prepare([Image.fromarray(frame) for frame in frames], return_tensors="pt").pixel_values
    with torch.no_grad():
        return architecture.from_pretrained(model).eval()(pixels).logits


def unsafe(model, frames):
    return logits(transformers.ViTForImageClassification, model, frames).softmax(-1)[:, 1].numpy()


@pytest.mark.parametrize(
    ("options", "used", "reduce"),
    [
        ({}, [0, 20, 40, 60], np.mean),
        ({"frame_sampling_method": "uniform", "reduce_mode": "max"}, [0, 31, 60], np.max),
        ({"frame_field": "video_frames", "frame_num": 2, "reduce_mode": "min"}, [0, 60], np.min),
    ],
)
def test_nsfw_scores(run, frames, nsfw_model, options, used, reduce):
    options = {"hf_nsfw_model": nsfw_model, "max_score": 1, "precision": "float32", **options}
    wanted = unsafe(nsfw_model, frames[used])
    assert np.ptp(wanted) > 0.01
    scores = run("video_extract_frames_mapper", (NSFW, options)).stat("video_nsfw_score")
    assert scores == pytest.approx([reduce(wanted)], abs=1e-4)


@pytest.mark.usefixtures("frames")
def test_a_close_decision_is_that_of_float32(run, nsfw_model):
    def result(**options):
        return run((NSFW, {"hf_nsfw_model": nsfw_model, "max_score": 1, **options}))

    [exact] = result(precision="float32").stat("video_nsfw_score")
    assert "counters" not in result().step(NSFW)
    assert result(max_score=exact + 1e-9).stat("video_nsfw_score") == [exact]
    assert result(max_score=exact - 1e-9).rows == []


def test_a_clip_that_cannot_be_scored_fails(run, folder, nsfw_model):
    damage(make_video(folder / "a.mp4", [40], f"{H264} -g 20 -bf 0 -sc_threshold 0"), [20])
    step = NSFW, {"hf_nsfw_model": nsfw_model, "frame_sampling_method": "uniform", "frame_num": 1}
    result = run(step, status=3)
    assert (result.rows, "none of the chosen frames" in result.rejects[0]["reason"]) == ([], True)


@pytest.mark.usefixtures("frames")
def test_a_model_that_does_not_load_stops_the_run(run, tmp_path):
    model = make_nsfw_model(tmp_path / "model")
    (model / "model.safetensors").write_bytes(b"cut off")
    result = run((NSFW, {"hf_nsfw_model": model}), status=1)
    assert (NSFW in result.stderr, result.export.exists()) == (True, False)


def test_aesthetics_scores_and_their_scale(run, frames, tmp_path):
    model = make_aesthetics_model(tmp_path / "aesthetics-predictor-v2-linear")
    wanted = pytest.approx(
        [logits(AestheticsPredictorV2Linear, model, frames[[0, 31, 60]]).mean().item() / 10], abs=1e-3
    )
    assert run((AESTHETICS, {"hf_scorer_model": model})).stat("video_frames_aesthetics_score") == wanted

    renamed = {"hf_scorer_model": model.rename(tmp_path / "mine")}
    assert "set `score_scale: 10`" in run((AESTHETICS, renamed), status=2).stderr
    assert run((AESTHETICS, renamed | {"score_scale": 10})).stat("video_frames_aesthetics_score") == wanted


def test_prompts_choose_clips_and_share_one_pass(run, folder):
    for name, colour in {"blue": (20, 40, 220), "red": (220, 20, 20)}.items():
        frame = np.full((1, 224, 224, 3), 255, np.uint8)
        frame[0][np.hypot(*np.ogrid[-112:112, -112:112]) < 80] = colour
        write_video(folder / f"{name}.mp4", frame)
    texts = ["a red circle", "a blue circle", "a dog"]
    result = run(
        (PROMPTS, {"negative": texts[2]}),
        (PROMPTS, {"positive": texts[0], "negative": texts[1:], "precision": "fast"}),
        (PROMPTS, {"positive": texts[0], "min_score": 0, "stat_name": "redness"}),
    )
    [row] = result.rows
    assert row["videos"] == [str(folder / "red.mp4")]
    assert [step.get("counters") for step in result.summary["operators"][1:4]] == [{"frames_embedded": 2}, None, None]

    inputs = transformers.AutoProcessor.from_pretrained(SIGLIP, use_fast=False)(
        text=texts, images=Image.fromarray(shown(folder / "red.mp4")[0]), padding="max_length", return_tensors="pt"
    )
    with torch.no_grad():
        red, blue, dog = transformers.AutoModel.from_pretrained(SIGLIP)(**inputs).logits_per_image[0].exp().tolist()
    assert row["__dj__stats__"] == {
        "video_prompt_score": pytest.approx([1 / (1 + dog)], abs=0.02),
        "video_prompt_score_2": pytest.approx([red / (red + (blue + dog) / 2)], abs=0.02),
        "redness": pytest.approx([red / (1 + red)], abs=0.05),
    }


@pytest.mark.usefixtures("frames")
def test_threads_share_no_kernels(run, nsfw_model, monkeypatch):
    """With the kernel of another thread, which may expect another layout of the weights, one scores wrongly."""
    monkeypatch.setenv("ONEDNN_VERBOSE", "profile_create")
    done = run((NSFW, {"hf_nsfw_model": nsfw_model, "precision": "float32"}), np=2)
    assert "create:cache_miss" in done.stdout + done.stderr and "cache_hit" not in done.stdout + done.stderr


@pytest.mark.parametrize("given", [None, "77"])
@pytest.mark.usefixtures("frames")
def test_a_model_leaves_pytorch_its_cache(folder, nsfw_model, monkeypatch, given):
    name = "ONEDNN_PRIMITIVE_CACHE_CAPACITY"
    monkeypatch.setenv(name, given) if given else monkeypatch.delenv(name, raising=False)
    code = f"""
import os, tamis
tamis.read({str(folder)!r}).apply(tamis.ops.{NSFW}(hf_nsfw_model={str(nsfw_model)!r})).take(9)
os.system("echo ${{{name}-None}}")"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(given)
