"""Text similarity, embeddings, watermarks and captions of frames, against transformers on the same frames."""

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from test_scoring import SIGLIP, logits
from tiny_models import make_blip2, make_chat_model, make_clip_model, make_convolutional_classifier, make_nsfw_model
from videos import H264, make_video, shown, write_video

SIMILARITY, EMBEDDING = "video_frames_text_similarity_filter", "video_embedding_mapper"
WATERMARK, CAPTIONS = "video_watermark_filter", "video_captioning_from_frames_mapper"
STAT = "video_frames_text_similarity"


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """Each with its key frames."""
    folder, options = tmp_path_factory.mktemp("videos"), f"{H264} -g 4 -sc_threshold 0"
    paths = [str(make_video(folder / f"{len(shots)}.mp4", shots, options)) for shots in [(4, 1), (2, 2, 4, 1)]]
    return {path: shown(path)[::4] for path in paths}


def compared(name, frames, text, **options):
    processor = transformers.AutoProcessor.from_pretrained(name, use_fast=False)
    inputs = processor(text=[text], images=[*map(Image.fromarray, frames)], return_tensors="pt", **options)
    with torch.no_grad():
        return transformers.AutoModel.from_pretrained(name)(**inputs)


def test_each_text_is_compared_with_its_videos(run, table, videos, tmp_path):
    model, (a, b), long = make_clip_model(tmp_path / "clip"), videos, "word " * 500
    table(
        {"videos": [a], "caption": "a cat"},
        {"videos": [a, b], "caption": ["a dog", long]},
        {"videos": [a, b], "caption": "<__dj__video> two <__dj__video><|__dj__eoc|> more"},
        {"videos": [], "caption": ""},
        {"videos": [b], "caption": " "},
    )
    options = {"hf_clip": model, "text_key": "caption", "min_score": -1, "precision": "float32"}
    embedding = {"hf_model": model, "frame_sampling_method": "all_keyframes", "precision": "float32"}
    result = run((SIMILARITY, options), (EMBEDDING, embedding), status=3)
    pairs = [(videos[a], "a cat"), (videos[a], "a dog"), (videos[b], long), ([*videos[a], *videos[b]], "two")]
    outputs = [compared(model, *pair, truncation=True, max_length=77) for pair in pairs]
    wanted = [output.logits_per_text.mean().item() / 100 for output in outputs]
    assert np.diff(sorted(wanted)).min() > 1e-3
    assert result.stat(STAT) == pytest.approx(wanted, abs=1e-4)
    assert "`caption` holds no text" in result.rejects[0]["reason"]

    first, second = (torch.nn.functional.normalize(it.image_embeds.mean(0), dim=0).numpy() for it in outputs[1:3])
    found = [row["video_embedding"] for row in result.rows]
    assert (found[0], found[3]) == (pytest.approx(first, abs=1e-4), None)
    assert np.array(found[1]) == pytest.approx(np.stack([first, second]), abs=1e-4)
    assert "frames_embedded" not in result.step(EMBEDDING).get("counters", {})


@pytest.mark.slow
def test_siglip_tells_a_fitting_caption_from_a_wrong_one(run, table, tmp_path):
    frame = np.full((1, 224, 224, 3), 255, np.uint8)
    frame[0][np.hypot(*np.ogrid[-112:112, -112:112]) < 80] = (220, 20, 20)
    path = write_video(tmp_path / "red.mp4", frame)
    table(*({"videos": [str(path)], "text": text} for text in ("a dog on a beach", "a red circle")))
    result = run((SIMILARITY, {"hf_clip": SIGLIP, "min_score": -0.05}))
    wanted = compared(SIGLIP, shown(path), "a red circle", padding="max_length").logits_per_text.item() / 100
    assert result.stat(STAT) == pytest.approx([wanted], abs=0.002)
    assert "few clips reach `min_score`" in run((SIMILARITY, {"hf_clip": SIGLIP}), arguments=["--restart"]).stderr


@pytest.mark.parametrize(
    ("make", "label", "number"),
    [(make_nsfw_model, "Normal", 0), pytest.param(make_convolutional_classifier, 2, 2, marks=pytest.mark.slow)],
)
def test_any_class_of_any_classifier_may_stand_for_a_watermark(run, table, videos, tmp_path, make, label, number):
    model = make(tmp_path / "model")
    table(*({"videos": [path]} for path in videos))
    architecture = transformers.AutoModelForImageClassification
    low, high = sorted(logits(architecture, model, it).softmax(-1)[:, number].mean().item() for it in videos.values())
    assert high - low > 1e-3
    options = {"hf_watermark_model": model, "label": label, "prob_threshold": (low + high) / 2, "precision": "float32"}
    assert run((WATERMARK, options)).stat("video_watermark_prob") == pytest.approx([low], abs=1e-4)
    assert "has no class `logo`" in run((WATERMARK, options | {"label": "logo"}), status=2).stderr


@pytest.mark.slow
def test_each_frame_gets_its_own_caption(run, table, videos, tmp_path):
    model, path = make_blip2(tmp_path / "blip"), next(iter(videos))
    table({"videos": [path], "ask": "a photo of"}, {"videos": [path]}, {"videos": [path], "ask": "long " * 99})
    greedy = {"do_sample": False, "max_new_tokens": 8}
    result = run((CAPTIONS, {"hf_img2seq": model, "prompt_key": "ask", "sampling_params": greedy}), status=3)
    processor = transformers.AutoProcessor.from_pretrained(model)
    writer = transformers.Blip2ForConditionalGeneration.from_pretrained(model)
    for row, prompts in zip(result.rows, (["a photo of"] * 2, None), strict=True):
        inputs = processor(images=[*map(Image.fromarray, videos[path])], text=prompts, return_tensors="pt")
        wanted = processor.batch_decode(writer.generate(**inputs, **greedy), skip_special_tokens=True)
        assert row["caption"] == row["text"] == ". ".join(text.strip() for text in wanted)
    assert result.rows[0]["caption"] != result.rows[1]["caption"] and "the model holds" in result.rejects[0]["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("make", [make_blip2, make_chat_model])
def test_random_captions_are_seeded(run, table, videos, tmp_path, make):
    table(*({"videos": [path]} for path in videos))
    options = {"hf_img2seq": make(tmp_path / "model"), "caption_num": 2, "keep_candidate_mode": "all"}
    step = CAPTIONS, options | {"sampling_params": {"max_new_tokens": 8, "temperature": 2}}
    captions = [row["caption"] for row in run(step).rows]
    assert len(set(captions)) == 4
    assert [row["caption"] for row in run(step, np=1, arguments=["--restart"]).rows] == captions
