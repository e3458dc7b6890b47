"""Build stand-ins for the pipeline's two scorers, without a download: standin_models.py DIR

They have the real models' architectures, and so their cost, but seeded weights. Their scores mean nothing and lie
well inside the limits of `scene.yaml`, so every clip that reaches a scorer passes it.
"""

import json
import sys
from pathlib import Path

import torch
import transformers
from aesthetics_predictor import AestheticsPredictorV2Linear


def save_nsfw_classifier(folder: Path) -> None:
    """ViT-B/16 with two labels."""
    model = transformers.ViTForImageClassification(transformers.ViTConfig(id2label={0: "normal", 1: "nsfw"}))
    model.classifier.bias.copy_(torch.tensor([2.0, -2.0]))
    model.save_pretrained(folder)
    transformers.ViTImageProcessor().save_pretrained(folder)


def save_aesthetics_scorer(folder: Path) -> None:
    """CLIP ViT-L/14 under a stack of linear layers."""
    large = {"hidden_size": 1024, "intermediate_size": 4096, "num_hidden_layers": 24, "num_attention_heads": 16}
    model = AestheticsPredictorV2Linear(transformers.CLIPVisionConfig(**large, patch_size=14, projection_dim=768))
    model.layers[-1].weight.mul_(0.1)
    model.layers[-1].bias.fill_(0.7)
    model.save_pretrained(folder)
    # Data-Juicer loads a whole CLIP processor, which must have a tokenizer.
    vocabulary, merges = folder / "vocab.json", folder / "merges.txt"
    vocabulary.write_text(json.dumps({"<|startoftext|>": 0, "<|endoftext|>": 1}))
    merges.touch()
    tokenizer = transformers.CLIPTokenizer(vocabulary, merges)
    transformers.CLIPProcessor(transformers.CLIPImageProcessor(), tokenizer).save_pretrained(folder)


def main(folder: str) -> None:
    torch.manual_seed(0)
    with torch.no_grad():
        save_nsfw_classifier(Path(folder, "nsfw"))
        save_aesthetics_scorer(Path(folder, "aesthetics-v2-linear"))


if __name__ == "__main__":
    main(*sys.argv[1:])
