"""Tiny checkpoints with seeded weights, made offline.

The captioners write meaningless letters, but which letters depends on the frames and on the prompt.
"""

import json
from pathlib import Path
from typing import Any

import torch
import transformers
from aesthetics_predictor import AestheticsPredictorV2Linear
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

CHAT_TEMPLATE = (
    "{% for message in messages %}<s>{{ message.role }}:{% for part in message.content %}"
    "{{ '<image>' if part.type == 'image' else part.text }}{% endfor %}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant:{% endif %}"
)
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_LAYERS = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
_VISION = {**_LAYERS, "image_size": 32, "patch_size": 8}
_TOKEN_IDS = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}


def make_nsfw_model(folder: Path) -> Path:
    """A ViT whose scores depend on the picture and lie below 0.5."""
    config = transformers.ViTConfig(**_LAYERS, image_size=32, patch_size=8, id2label={0: "normal", 1: "nsfw"})
    model = _with_seeded_weights(transformers.ViTForImageClassification(config))
    model.classifier.weight.data *= 0.2
    model.classifier.bias.data[0] = 1.5
    model.save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return folder


def make_aesthetics_model(folder: Path) -> Path:
    """A predictor whose ratings depend on the picture and lie near 6 out of 10."""
    config = transformers.CLIPVisionConfig(**_LAYERS, image_size=32, patch_size=8, projection_dim=16)
    model = _with_seeded_weights(AestheticsPredictorV2Linear(config))
    model.layers[-1].weight.data *= 0.05
    model.layers[-1].bias.data[0] = 6
    model.save_pretrained(folder)
    transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32).save_pretrained(folder)
    return folder


def make_clip_model(folder: Path) -> Path:
    """A CLIP whose scores depend on the picture and on the text, and are cosines."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    words = [*alphabet, *(letter + "</w>" for letter in alphabet), "<|startoftext|>", "<|endoftext|>"]
    text = {**_LAYERS, "vocab_size": len(words), "bos_token_id": len(words) - 2, "eos_token_id": len(words) - 1}
    config = transformers.CLIPConfig(text_config=text, vision_config=_VISION, projection_dim=16)
    model = _with_seeded_weights(transformers.CLIPModel(config))
    model.logit_scale.data = torch.tensor(100.0).log()
    model.save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({word: index for index, word in enumerate(words)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    transformers.CLIPProcessor(
        transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32),
        transformers.CLIPTokenizerFast(str(folder / "vocab.json"), str(folder / "merges.txt")),
    ).save_pretrained(folder)
    return folder


def make_convolutional_classifier(folder: Path) -> Path:
    """A ConvNeXt, an architecture that runs only on PyTorch."""
    labels = {0: "clean", 1: "blurred", 2: "marked"}
    config = transformers.ConvNextConfig(num_stages=2, hidden_sizes=[8, 16], depths=[1, 1], id2label=labels)
    _with_seeded_weights(transformers.ConvNextForImageClassification(config)).save_pretrained(folder)
    transformers.ConvNextImageProcessor(size={"shortest_edge": 32}).save_pretrained(folder)
    return folder


def make_blip2(folder: Path) -> Path:
    """BLIP-2 on OPT for single pictures, laid out as it is published today."""
    tokenizer, pictures = _tokenizer("<s> $A"), transformers.BlipImageProcessor(size={"height": 32, "width": 32})
    transformers.Blip2Processor(pictures, tokenizer, num_query_tokens=4).save_pretrained(folder)
    text = {**_LAYERS, **_TOKEN_IDS, "ffn_dim": 64, "word_embed_proj_dim": 32, "max_position_embeddings": 256}
    config = transformers.Blip2Config(
        vision_config=_VISION,
        qformer_config={**_LAYERS, "vocab_size": 8, "cross_attention_frequency": 1},
        text_config={**text, "model_type": "opt", "vocab_size": len(tokenizer)},
        num_query_tokens=4,
        image_token_index=tokenizer.convert_tokens_to_ids("<image>"),
    )
    _seeded(transformers.Blip2ForConditionalGeneration(config), tokenizer).save_pretrained(folder)
    return folder


def make_video_blip(folder: Path | str, language_model: str = "opt") -> Path:
    """BLIP-2 on `opt` or `t5`, laid out as in 2023: pickled weights, no image token and no generation config."""
    folder = Path(folder)
    tokenizer = _tokenizer("<s> $A" if language_model == "opt" else "$A </s>")
    text = {
        "opt": {**_LAYERS, "ffn_dim": 64, "word_embed_proj_dim": 32, "max_position_embeddings": 512},
        "t5": {"d_model": 32, "d_ff": 64, "d_kv": 16, "num_layers": 2, "num_heads": 2, "decoder_start_token_id": 1},
    }[language_model]
    config = transformers.Blip2Config(
        vision_config=_VISION,
        qformer_config={**_LAYERS, "vocab_size": 8, "cross_attention_frequency": 1},
        text_config={**text, **_TOKEN_IDS, "model_type": language_model, "vocab_size": len(tokenizer)},
        num_query_tokens=32,
    )
    model = _seeded(transformers.Blip2ForConditionalGeneration(config), tokenizer)
    tokenizer.save_pretrained(folder)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    fields = {name: value for name, value in config.to_dict().items() if not name.startswith("image_")}
    (folder / "config.json").write_text(json.dumps({**fields, "architectures": ["VideoBlipForConditionalGeneration"]}))
    transformers.BlipImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return folder


def make_chat_model(folder: Path | str) -> Path:
    """Qwen3-VL, an architecture that runs only on PyTorch."""
    marks = {"image": "<image>", "video": "<video>", "vision_start": "<see>", "vision_end": "</see>"}
    tokenizer = _tokenizer("$A", **{f"{name}_token": mark for name, mark in marks.items()})
    rope = {"rope_type": "default", "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    patches = {"patch_size": 8, "temporal_patch_size": 2}
    config = transformers.Qwen3VLConfig(
        text_config={
            **_LAYERS,
            **_TOKEN_IDS,
            "vocab_size": len(tokenizer),
            "head_dim": 16,
            "num_key_value_heads": 2,
            "max_position_embeddings": 2048,
            "rope_scaling": rope,
        },
        vision_config={
            **patches,
            "hidden_size": 32,
            "intermediate_size": 64,
            "out_hidden_size": 32,
            "depth": 2,
            "num_heads": 2,
            "num_position_embeddings": 16,
            "deepstack_visual_indexes": [0],
        },
        **{f"{name}_token_id": tokenizer.convert_tokens_to_ids(mark) for name, mark in marks.items()},
    )
    _seeded(transformers.Qwen3VLForConditionalGeneration(config), tokenizer).save_pretrained(folder)
    transformers.Qwen3VLProcessor(
        image_processor=transformers.Qwen2VLImageProcessor(**patches, min_pixels=32 * 32, max_pixels=64 * 64),
        video_processor=transformers.Qwen3VLVideoProcessor(**patches),
        tokenizer=tokenizer,
        chat_template=CHAT_TEMPLATE.replace("<image>", "<see><image></see>"),
    ).save_pretrained(folder)
    return Path(folder)


def make_tiling_chat_model(folder: Path | str) -> Path:
    """SmolVLM, whose processor cuts a picture into tiles of 4 tokens unless told not to."""
    tokenizer = _tokenizer("$A", image_token="<image>", video_token="<video>")
    config = transformers.SmolVLMConfig(
        text_config={**_LAYERS, **_TOKEN_IDS, "model_type": "llama", "vocab_size": len(tokenizer)},
        vision_config=_VISION,
        image_token_id=tokenizer.image_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    _seeded(transformers.SmolVLMForConditionalGeneration(config), tokenizer).save_pretrained(folder)
    sizes = {"size": {"longest_edge": 64}, "max_image_size": {"longest_edge": 32}}
    transformers.SmolVLMProcessor(
        image_processor=transformers.SmolVLMImageProcessor(**sizes),
        video_processor=transformers.SmolVLMVideoProcessor(),
        tokenizer=tokenizer,
        image_seq_len=4,
        chat_template=CHAT_TEMPLATE,
    ).save_pretrained(folder)
    return Path(folder)


def _tokenizer(template: str, **marks: str) -> Any:
    """One token for each byte."""
    ends = {"<s>": 0, "<pad>": 1, "</s>": 2}
    vocabulary = [*ends, *marks.values(), *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(vocabulary)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.post_processor = processors.TemplateProcessing(single=template, special_tokens=list(ends.items()))
    return (transformers.Qwen2TokenizerFast if marks else transformers.PreTrainedTokenizerFast)(
        tokenizer_object=tokenizer,
        bos_token="<s>",
        pad_token="<pad>",
        eos_token="</s>",
        unk_token="<pad>",
        extra_special_tokens=marks,
    )


def _with_seeded_weights(model: Any) -> Any:
    """Weights large enough for the input to matter."""
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for name, tensor in sorted(model.named_parameters()):
            if tensor.dim() > 1:
                tensor.normal_(std=2 / tensor[0].numel() ** 0.5, generator=generator)
            else:
                tensor.fill_(0.0 if name.endswith("bias") else 1.0)
    return model


def _seeded(model: Any, tokenizer: Any) -> Any:
    """Seeded weights, with an output layer that favours letters."""
    _with_seeded_weights(model)
    with torch.no_grad():
        scale = torch.full((len(tokenizer), 1), 0.1)
        scale[tokenizer.convert_tokens_to_ids(list(_LETTERS))] = 2.0
        model.get_output_embeddings().weight.mul_(scale)
    return model
