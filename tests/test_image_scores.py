"""The filters on images that use a model, against transformers and Data-Juicer."""

import json
import subprocess
from pathlib import Path

import pytest
import torch
import transformers
from aesthetics_predictor import AestheticsPredictorV2Linear
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from stills import make_image
from test_images import JUICER, assert_as_data_juicer
from tiny_models import make_aesthetics_model, make_nsfw_model
from transformers.models.clip.tokenization_clip import bytes_to_unicode

NSFW, AESTHETICS, SIMILARITY = "image_nsfw_filter", "image_aesthetics_filter", "image_text_similarity_filter"
IMAGE, END = "<__dj__image>", "<|__dj__eoc|>"


def make_clip(folder):
    letters = sorted(bytes_to_unicode().values())
    words = [*letters, *(letter + "</w>" for letter in letters), "<|startoftext|>", "<|endoftext|>"]
    (folder / "vocab.json").write_text(json.dumps({word: index for index, word in enumerate(words)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    tokenizer = transformers.CLIPTokenizerFast(str(folder / "vocab.json"), str(folder / "merges.txt"))
    layers = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = layers | {"vocab_size": len(words), "bos_token_id": len(words) - 2, "eos_token_id": len(words) - 1}
    vision = layers | {"image_size": 32, "patch_size": 8}
    torch.manual_seed(0)
    config = transformers.CLIPConfig(
        text_config=text, vision_config=vision, projection_dim=8, logit_scale_init_value=4.5
    )
    transformers.CLIPModel(config).save_pretrained(folder)
    pictures = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    transformers.CLIPProcessor(pictures, tokenizer).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    makers = {"nsfw": make_nsfw_model, "aesthetics-predictor-v2-linear": make_aesthetics_model, "clip": make_clip}
    return [
        make(tmp_path_factory.mktemp("m") / name if name != "clip" else tmp_path_factory.mktemp(name))
        for name, make in makers.items()
    ]


@pytest.fixture
def images(folder):
    turned = [make_image(folder / f"{turn}.png", seed=turn, orientation=turn) for turn in range(1, 9)]
    return [*map(str, turned), *(str(make_image(folder / f"{mode}.png", mode=mode)) for mode in ("RGBA", "P", "L"))]


def shown(paths):
    return [ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in paths]


@torch.no_grad()
def logits(architecture, model, paths):
    prepare = transformers.AutoImageProcessor.from_pretrained(model, use_fast=False)
    return architecture.from_pretrained(model).eval()(prepare(shown(paths), return_tensors="pt").pixel_values).logits


@torch.no_grad()
def similarities(model, text, pictures):
    prepare = transformers.CLIPProcessor.from_pretrained(model, use_fast=False)
    inputs = prepare(text=text, images=pictures, return_tensors="pt", truncation=True, max_length=77)
    return transformers.CLIPModel.from_pretrained(model).eval()(**inputs).logits_per_text[0] / 100


def test_scores_are_exact_near_a_bound_and_remembered(run, table, images, models):
    unsafe = logits(transformers.ViTForImageClassification, models[0], images).softmax(-1)[:, 1]
    rated = logits(AestheticsPredictorV2Linear, models[1], images)[:, 0] / 10
    assert unsafe.std() > 0.01 and rated.std() > 0.001
    bound = float(unsafe.median()) + 2e-5
    steps = [
        (AESTHETICS, {"hf_scorer_model": models[1], "precision": "float32"}),
        (NSFW, {"hf_nsfw_model": models[0], "max_score": bound}),
    ]
    path = table(*({"images": [image]} for image in images))
    ran, kept = run(*steps, dataset_path=path), unsafe <= bound
    assert [row["images"][0] for row in ran.rows] == [image for image, it in zip(images, kept, strict=True) if it]
    assert ran.stat("image_nsfw_score") == pytest.approx(unsafe[kept].tolist(), abs=0.02)
    assert max(ran.stat("image_nsfw_score")) == pytest.approx(float(unsafe.median()), abs=1e-5)
    assert ran.stat("image_aesthetics_scores") == pytest.approx(rated[kept].tolist(), abs=1e-5)
    assert run(*steps, dataset_path=path).step(NSFW)["counters"]["results_remembered"] >= len(images)


def test_each_chunk_of_text_is_compared_with_its_images(run, table, images, models):
    rows = [
        {"text": f"{IMAGE} a dog {IMAGE}{END} no picture {END}{IMAGE}{'long ' * 99}{END}", "images": images[3:6]},
        {"text": "a plain caption", "images": images[6:8]},
        {"text": "no image", "images": []},
        {"text": " ", "images": images[:1]},
    ]
    options = {"hf_clip": models[2], "min_score": -1, "reduce_mode": "min", "horizontal_flip": True}
    ran = run((SIMILARITY, options | {"precision": "float32"}), dataset_path=table(*rows), status=3)
    pairs = [("a dog", images[3:5]), ("long " * 99, images[5:6]), *(("a plain caption", [it]) for it in images[6:8])]
    wanted = [float(similarities(models[2], text, [*map(ImageOps.mirror, shown(it))]).min()) for text, it in pairs]
    assert ran.stat("image_text_similarity") == pytest.approx(wanted, abs=1e-4) and len(ran.rows) == 3
    assert "no text" in ran.rejects[0]["reason"]


@pytest.mark.slow
def test_the_same_scores_and_rows_as_data_juicer(run, table, images, models):
    if not JUICER or subprocess.run([JUICER, "-c", "import torch, aesthetics_predictor"], check=False).returncode:
        pytest.skip("TAMIS_JUICER_PYTHON names no Python that has py-data-juicer and PyTorch")
    transformers.CLIPProcessor.from_pretrained(models[2]).save_pretrained(models[1])  # Data-Juicer wants a tokenizer.
    lists = [*([image] for image in images), images[:3], []]
    texts = [f"{IMAGE * len(it[:2])} picture {n}{END}{IMAGE * len(it[2:])} more" for n, it in enumerate(lists)]
    rows = [{"id": n, "text": text, "images": lists[n]} for n, text in enumerate(texts)]
    unsafe = logits(transformers.ViTForImageClassification, models[0], images).softmax(-1)[:, 1]
    rated = logits(AestheticsPredictorV2Linear, models[1], images) / 10
    alike = similarities(models[2], "picture 1", shown(images))
    cases = [
        [(NSFW, {"hf_nsfw_model": models[0], "max_score": float(unsafe.mean())})],
        [(AESTHETICS, {"hf_scorer_model": models[1], "min_score": float(rated.mean()), "any_or_all": "all"})],
        [(SIMILARITY, {"hf_clip": models[2], "min_score": float(alike.mean()), "vertical_flip": True})],
    ]
    assert_as_data_juicer(run, table, rows, cases, tolerance=0.01)


def test_the_export_says_which_models_made_it(run, table, models):
    prompts = ("video_prompt_score_filter", {"positive": "a"})
    ran = run((NSFW, {"hf_nsfw_model": models[0]}), prompts, dataset_path=table({"text": "a"}))
    own, of_hub = json.loads(ran.export.with_name("rows.jsonl.provenance.json").read_text())["models"]
    assert (own["step"], own["model"], len(own["fingerprint"])) == (NSFW, str(models[0]), 32)
    assert (
        of_hub["revision"] == Path(hf_hub_download(of_hub["model"], "config.json", local_files_only=True)).parent.name
    )
