"""VideoBLIP: BLIP-2 whose Q-Former reads the vision tokens of all frames at once.

The published checkpoints predate the image token that `Blip2ForConditionalGeneration.generate` requires, so this
drives the model's parts itself.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import torch
from PIL import Image
from transformers import AutoConfig, AutoImageProcessor, AutoTokenizer, Blip2ForConditionalGeneration

from .captioner import Captioner, load_model

_FRAMES_PER_PASS = 8


class VideoBlipCaptioner(Captioner):
    defaults: ClassVar[Mapping[str, Any]] = {
        "do_sample": True,
        "num_beams": 4,
        "temperature": 0.7,
        "top_p": 0.9,
        "repetition_penalty": 1.5,
        "max_new_tokens": 128,
    }

    def __init__(self, name: str, trust_remote_code: bool, threads: int, device: str) -> None:
        kind = AutoConfig.from_pretrained(name, trust_remote_code=trust_remote_code).model_type
        if kind != "blip-2":
            raise ValueError(f"{name} is a `{kind}` model, not BLIP-2; use it in `video_captioning_from_vlm_mapper`")
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=trust_remote_code)
        self._image_processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=trust_remote_code)
        self._model = load_model(Blip2ForConditionalGeneration, name, trust_remote_code, device)
        super().__init__(self._model.language_model, tokenizer, threads)
        # BLIP-2 on OPT ends a caption with a line break, but VideoBLIP was tuned to end it with the tokenizer's token.
        generation = self._language_model.generation_config
        ends = generation.eos_token_id if isinstance(generation.eos_token_id, list) else [generation.eos_token_id]
        generation.eos_token_id = sorted({*ends, tokenizer.eos_token_id} - {None})

    def _inputs(self, images: list[Image.Image], prompt: str | None, system_prompt: str | None) -> Mapping[str, Any]:
        # The model has no roles. Without text, the tokenizer gives just the start token.
        text = " ".join(filter(None, [system_prompt, prompt]))
        ids = self._tokenizer(text, split_special_tokens=True, return_tensors="pt").input_ids
        # The first token keeps the places of the video's, where only the repetition penalty reads it.
        ids = torch.cat([ids[:, :1].expand(1, self._model.config.num_query_tokens), ids], dim=1)
        pixels = self._image_processor(images, return_tensors="pt").pixel_values
        return {"input_ids": ids, "attention_mask": torch.ones_like(ids), "pixels": pixels[None]}

    def _arguments(self, inputs: dict[str, Any]) -> Mapping[str, Any]:
        videos, mask = self._embed(inputs.pop("pixels")), inputs["attention_mask"]
        embeds = self._language_model.get_input_embeddings()(inputs["input_ids"])
        embeds[mask.bool() & (mask.cumsum(1) <= videos.shape[1])] = videos.flatten(0, 1).to(embeds.dtype)
        if self._language_model.config.is_encoder_decoder:
            del inputs["input_ids"]
        return inputs | {"inputs_embeds": embeds}

    def _embed(self, clips: Any) -> Any:
        """Each clip as a fixed number of the language model's input vectors."""
        model = self._model
        vision, projection = model.vision_model, model.language_projection
        parts = clips.flatten(0, 1).to(vision.dtype).split(_FRAMES_PER_PASS * len(clips))
        tokens = torch.cat([vision(part).last_hidden_state for part in parts])
        # The Q-Former can stay in float32 while the rest is in half precision.
        tokens = tokens.view(len(clips), -1, tokens.shape[-1]).to(model.query_tokens.dtype)
        queries = model.query_tokens.expand(len(clips), -1, -1)
        summary = model.qformer(query_embeds=queries, encoder_hidden_states=tokens).last_hidden_state
        return projection(summary.to(projection.weight.dtype))
