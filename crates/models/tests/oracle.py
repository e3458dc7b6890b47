"""Makes test inputs, and the answers that transformers and Pillow give for them.

Writes expected.json to the working directory, beside the pictures and checkpoints that it names.
"""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import aesthetics_predictor as aesthetics
import numpy as np
import PIL
import torch
import transformers as hf
from PIL import Image, ImageDraw

SIGLIP = "google/siglip-base-patch16-224"
SMOLVLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
TEXTS = ["a red circle", "A Blue SQUARE, and/or  a café!", "", "far too many words " * 30]
TINY = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 3, "num_attention_heads": 2}
TINY_VISION = {**TINY, "image_size": 32, "patch_size": 8}


def noise(width, height):
    return Image.fromarray(np.random.default_rng([width, height]).integers(0, 256, (height, width, 3), np.uint8))


def red_circle(size):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).circle((size[0] // 2, size[1] // 2), min(size) // 3, fill="red")
    return image


def store(image):
    name = f"picture{len(list(Path().glob('*.rgb')))}.rgb"
    Path(name).write_bytes(image.tobytes())
    return {"file": name, "width": image.width, "height": image.height}


def seeded(model):
    """Gives every parameter a value that matters; transformers starts biases at 0 and norms at 1."""
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for name, tensor in model.named_parameters():
            values = torch.randn(tensor.shape, generator=generator)
            is_scale = ("norm" in name and name.endswith("weight")) or name == "logit_scale"
            tensor.copy_(values * (1.4 / tensor[0].numel() ** 0.5 if tensor.dim() > 1 else 0.2) + is_scale)
    return model.eval()


def save_pickled(name, model, **save_options):
    """Writes a twin of the checkpoint `name` that has its weights in pytorch_model.bin."""
    shutil.copytree(name, f"{name}-bin", ignore=shutil.ignore_patterns("model*.safetensors*"))
    model.save_pretrained(f"{name}-bin", safe_serialization=False, **save_options)


def resizes():
    assert int(PIL.__version__.split(".")[0]) >= 13, "older Pillow always resizes the width first"
    sizes = [((97, 61), (32, 32)), ((640, 360), (398, 224)), ((20, 9), (64, 50)), ((50, 40), (50, 13))]
    sizes += [((50, 40), (11, 40)), ((33, 33), (33, 33)), ((1, 1), (8, 5)), ((301, 200), (1, 1))]
    # Pillow changes the order of its passes between these two.
    sizes += [((35, 38), (32, 32)), ((35, 39), (32, 32))]
    sizes += np.random.default_rng(0).integers(1, 120, (40, 2, 2)).tolist()
    filters = {"Bilinear": Image.BILINEAR, "Bicubic": Image.BICUBIC, "Lanczos": Image.LANCZOS}
    return [
        {"filter": name, "from": store(noise(*before)), "to": store(noise(*before).resize(after, resample))}
        for before, after in sizes
        for name, resample in filters.items()
    ]


def scorers():
    pictures = [noise(97, 61), noise(41, 70), noise(20, 20)]
    clip_processor = hf.CLIPImageProcessor(size={"shortest_edge": 36}, crop_size=32)
    square = {"size": {"height": 32, "width": 32}}

    def scorer(name, model, processor, dtype=torch.float32, **save_options):
        seeded(model).to(dtype).save_pretrained(name, **save_options)
        processor.save_pretrained(name)
        save_pickled(name, model, **save_options)
        logits = model.float()(**processor(images=pictures, return_tensors="pt")).logits
        return {"name": name, "outputs": logits.tolist()}

    def vit(name, config, **options):
        config = hf.ViTConfig(**TINY_VISION, id2label={i: f"class {i}" for i in range(12)}, **config)
        return scorer(name, hf.ViTForImageClassification(config), hf.ViTImageProcessor(**square), **options)

    def predictor(name, architecture):
        return scorer(name, architecture(hf.CLIPVisionConfig(**TINY_VISION, projection_dim=24)), clip_processor)

    def dual(name, model, processor, tokenizer):
        for part in (seeded(model), processor, tokenizer):
            part.save_pretrained(name)
        # A conversion from OpenAI's layout leaves the projections transposed, and older releases save the positions.
        state = model.state_dict()
        for key in ("visual_projection.weight", "text_projection.weight"):
            state[key] = state[key].T.contiguous().T
        state["text_model.embeddings.position_ids"] = model.text_model.embeddings.position_ids
        save_pickled(name, model, state_dict=state)
        return match(name, model, processor, tokenizer, pictures, TEXTS)

    alphabet = sorted(hf.models.clip.tokenization_clip.bytes_to_unicode().values())
    words = [*alphabet, *(c + "</w>" for c in alphabet), "re", "red</w>", "<|startoftext|>", "<|endoftext|>"]
    Path("vocab.json").write_text(json.dumps({word: index for index, word in enumerate(words)}))
    Path("merges.txt").write_text("#version: 0.2\nr e\nre d</w>\n")
    text = {**TINY, "vocab_size": len(words), "bos_token_id": len(words) - 2, "eos_token_id": len(words) - 1}
    clip = hf.CLIPModel(hf.CLIPConfig(text_config=text, vision_config=TINY_VISION, projection_dim=24))

    expected = {
        "pictures": [store(picture) for picture in pictures],
        "classifiers": [
            vit("vit", {}),
            vit("vit-f16-sharded", {"qkv_bias": False}, dtype=torch.float16, max_shard_size="50KB"),
            vit("vit-bf16", {"hidden_act": "gelu_new"}, dtype=torch.bfloat16),
        ],
        "aesthetics": [
            predictor("first", aesthetics.AestheticsPredictorV1),
            predictor("second", aesthetics.AestheticsPredictorV2Linear),
            predictor("third", aesthetics.AestheticsPredictorV2ReLU),
        ],
        "clip": dual("clip", clip, clip_processor, hf.CLIPTokenizerFast("vocab.json", "merges.txt")),
    }
    # Published checkpoints often have these settings in an older and shorter form.
    for name in ("vit-bf16", "vit-bf16-bin"):
        Path(name, "preprocessor_config.json").write_text('{"size": 32}')
    Path("first/preprocessor_config.json").write_text('{"size": 36, "crop_size": 32}')
    return expected


def match(name, model, processor, tokenizer, pictures, texts):
    length = model.config.text_config.max_position_embeddings
    ids = tokenizer(texts, padding="max_length", truncation=True, max_length=length, return_tensors="pt").input_ids
    output = model(input_ids=ids, **processor(images=pictures, return_tensors="pt"))
    return {
        "name": name,
        "pictures": [store(picture) for picture in pictures],
        "texts": texts,
        "image_embeddings": output.image_embeds.tolist(),
        "text_embeddings": output.text_embeds.tolist(),
        "logits": output.logits_per_image.tolist(),
    }


def siglip():
    parts = (kind.from_pretrained(SIGLIP) for kind in (hf.SiglipModel, hf.SiglipImageProcessor, hf.SiglipTokenizer))
    return match(SIGLIP, *parts, [red_circle((320, 180))], TEXTS)


def caption(name, model, processor, frames, prompt, system_prompt=None, **decoding):
    # transformers 4.57 rounds SmolVLM's patch positions down by one row and column. The model was trained with
    # each patch at its own position, which is what other releases compute.
    stem = model.model.vision_model.embeddings
    stem.forward = lambda pixel_values, **_: (
        stem.patch_embedding(pixel_values).flatten(2).transpose(1, 2) + stem.position_embedding.weight
    )
    turns = [{"role": "system", "content": [{"type": "text", "text": system_prompt}]}] if system_prompt else []
    turns.append({"role": "user", "content": [*({"type": "image"} for _ in frames), {"type": "text", "text": prompt}]})
    side = model.config.vision_config.image_size
    inputs = processor(
        text=processor.apply_chat_template(turns, add_generation_prompt=True),
        images=[frame.resize((side, side), Image.LANCZOS) for frame in frames],
        do_resize=False,
        do_image_splitting=False,
        return_tensors="pt",
    )
    ids = model.generate(**inputs, do_sample=False, use_cache=True, **decoding)[0, inputs.input_ids.shape[1] :]
    return {
        "name": name,
        "frames": [store(frame) for frame in frames],
        "prompt": prompt,
        "system_prompt": system_prompt,
        "decoding": decoding,
        "caption": processor.decode(ids, skip_special_tokens=True).strip(),
    }


def captioners():
    processor = hf.AutoProcessor.from_pretrained(SMOLVLM)
    frames = [red_circle((320, 180))]
    real = hf.AutoModelForImageTextToText.from_pretrained(SMOLVLM).float()
    expected = {
        "real": caption(SMOLVLM, real, processor, frames, "Describe this video in one sentence.", max_new_tokens=40)
    }

    text = {**TINY, "model_type": "llama", "num_attention_heads": 4, "num_key_value_heads": 2, "rope_theta": 500.0}
    text |= {"vocab_size": real.config.vocab_size, "max_position_embeddings": 1024}
    ids = {"image_token_id": real.config.image_token_id, "eos_token_id": real.generation_config.eos_token_id}
    config = hf.SmolVLMConfig(text_config=text, vision_config=TINY_VISION, scale_factor=2, pad_token_id=2, **ids)
    tiny = seeded(hf.SmolVLMForConditionalGeneration(config))
    processor.image_seq_len = 4
    processor.image_processor.max_image_size = {"longest_edge": 32}
    for part in (tiny, processor):
        part.save_pretrained("tiny")
    frames = [noise(97, 61), noise(41, 70), noise(20, 20)]
    expected["tiny"] = [
        caption("tiny", tiny, processor, frames, "What happens?", max_new_tokens=12),
        caption("tiny", tiny, processor, frames[:1], "Décris 它.", "Be brief.", max_new_tokens=12),
        caption("tiny", tiny, processor, frames, "a long prompt " * 200, max_new_tokens=12, repetition_penalty=0.5),
    ]
    return expected


def openvino_libs():
    # Importing the package would send a telemetry event.
    return str(Path(find_spec("openvino").origin).parent / "libs")


if __name__ == "__main__":
    cases = (resizes, scorers, siglip, captioners, openvino_libs)
    with torch.no_grad():
        Path("expected.json").write_text(json.dumps({case.__name__: case() for case in cases}))
