"""Build stand-ins for the seed's three models, with seeded weights and without a download: gpu_models.py DIR"""

import sys
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

ENDS = {"<s>": 0, "<pad>": 1, "</s>": 2}


def save_scorers(folder: Path) -> None:
    """ViT-B/16 with two labels, and CLIP ViT-L/14 with the aesthetics predictor's first head."""
    transformers.ViTForImageClassification(transformers.ViTConfig()).save_pretrained(folder / "nsfw")
    transformers.ViTImageProcessor().save_pretrained(folder / "nsfw")
    large = {"hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 24, "num_attention_heads": 16}
    config = transformers.CLIPVisionConfig(**large, patch_size=14, projection_dim=768)
    transformers.CLIPVisionModelWithProjection(config).save_pretrained(folder / "aesthetics")
    transformers.CLIPImageProcessor().save_pretrained(folder / "aesthetics")
    weights = folder / "aesthetics/model.safetensors"
    head = {"predictor.weight": torch.randn(1, 768), "predictor.bias": torch.full([1], 5.0)}
    save_file({name: it.clone() for name, it in load_file(weights).items()} | head, weights, {"format": "pt"})


def save_captioner(folder: Path) -> None:
    """BLIP-2 on OPT-2.7B."""
    opt = {"hidden_size": 2560, "ffn_dim": 10240, "num_hidden_layers": 32, "num_attention_heads": 32}
    config = transformers.Blip2Config(
        vision_config={"initializer_range": 0.02}, qformer_config={}, text_config={**opt, "model_type": "opt"}
    )
    transformers.Blip2ForConditionalGeneration(config).bfloat16().save_pretrained(folder)
    transformers.BlipImageProcessor(size={"height": 224, "width": 224}).save_pretrained(folder)
    words = ENDS | {f"w{number}": number for number in range(len(ENDS), config.text_config.vocab_size)}
    tokenizer = Tokenizer(models.WordLevel(words, "<pad>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(single="</s> $A", special_tokens=list(ENDS.items()))
    ends = {"bos_token": "</s>", "pad_token": "<pad>", "eos_token": "</s>"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **ends).save_pretrained(folder)


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.device("cuda"):
        save_scorers(Path(sys.argv[1]))
        save_captioner(Path(sys.argv[1], "captioner"))
