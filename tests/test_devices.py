"""Models on PyTorch's devices. Its CPU stands for each."""

import pytest
from tiny_models import make_aesthetics_model, make_chat_model, make_nsfw_model
from videos import make_video

SPLIT, TIME = "video_split_by_scene_mapper", "device_microseconds"
NSFW, AESTHETICS, PROMPTS = "video_nsfw_filter", "video_aesthetics_filter", "video_prompt_score_filter"
STATS = ["video_nsfw_score", "video_frames_aesthetics_score", "video_prompt_score"]


@pytest.fixture
def devices(monkeypatch, folder):
    make_video(folder / "a.mp4", [20, 20, 20])
    monkeypatch.setenv("TAMIS_DEVICES", "cpu,cpu")


@pytest.mark.usefixtures("devices")
def test_scores_are_those_of_the_cpu(run, tmp_path):
    anything = {"min_score": -9, "max_score": 9, "frame_sampling_method": "uniform"}
    steps = [
        (NSFW, {"hf_nsfw_model": make_nsfw_model(tmp_path / "nsfw"), **anything}),
        (AESTHETICS, {"hf_scorer_model": make_aesthetics_model(tmp_path / "looks"), "score_scale": 10, **anything}),
        (PROMPTS, {"positive": "red", "negative": "blue", **anything, "frame_num": 1, "precision": "float32"}),
    ]
    native = run(SPLIT, *((name, options | {"precision": "float32"}) for name, options in steps), accelerator="cpu")
    wanted = [native.stat(name) for name in STATS]
    assert not any(TIME in native.step(name).get("counters", {}) for name, _ in steps)
    done = run(SPLIT, *steps)
    assert all(done.step(name)["counters"][TIME] > 0 for name, _ in steps)
    assert [done.stat(name) for name in STATS] == [pytest.approx(scores, abs=0.002) for scores in wanted]

    # Half precision would put the clip on one side of the bound or on the other.
    for margin, is_kept in [(-2e-6, False), (2e-6, True)]:
        close = run(SPLIT, (NSFW, steps[0][1] | {"max_score": wanted[0][0] + margin}))
        assert ((0, 20) in close.spans) == is_kept and close.step(NSFW)["counters"]["rescored_in_float32"] > 0


@pytest.mark.usefixtures("devices")
def test_captions_are_those_of_one_copy(run, tmp_path):
    step = "video_captioning_from_vlm_mapper", {"hf_model": make_chat_model(tmp_path / "chat")}
    captions = [row["caption"] for row in run(SPLIT, step, accelerator="cpu").rows]
    done = run(SPLIT, step)
    assert [row["caption"] for row in done.rows] == captions and done.step(step[0])["counters"][TIME] > 0


@pytest.mark.parametrize("kind", ["cuda", "npu"])
def test_an_accelerator_that_is_not_there_gets_a_warning(run, folder, tmp_path, monkeypatch, kind):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    make_video(folder / "a.mp4")
    done = run((NSFW, {"hf_nsfw_model": make_nsfw_model(tmp_path / "nsfw"), "accelerator": kind}))
    assert f"models run on the CPU and not on `{kind}`" in done.stderr and len(done.rows) == 1
