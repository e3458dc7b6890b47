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
        video = self._embed(images)
        # The model has no roles. Without text, the tokenizer gives just the start token.
        text = " ".join(filter(None, [system_prompt, prompt]))
        ids = self._tokenizer(text, split_special_tokens=True, return_tensors="pt").input_ids.to(video.device)
        embeds = torch.cat([video, self._language_model.get_input_embeddings()(ids)], dim=1)
        inputs = {"inputs_embeds": embeds, "attention_mask": ids.new_ones(embeds.shape[:2])}
        if not self._language_model.config.is_encoder_decoder:
            # Only the repetition penalty reads these; the first token stands in for the video's.
            inputs["input_ids"] = torch.cat([ids[:, :1].expand(video.shape[:2]), ids], dim=1)
        return inputs

    def _embed(self, images: list[Image.Image]) -> Any:
        """The clip as a fixed number of the language model's input vectors."""
        model = self._model
        vision, projection = model.vision_model, model.language_projection
        pixels = self._image_processor(images, return_tensors="pt").pixel_values.to(vision.device, vision.dtype)
        tokens = torch.cat([vision(part).last_hidden_state for part in pixels.split(_FRAMES_PER_PASS)])
        # The Q-Former can stay in float32 while the rest is in half precision.
        tokens = tokens.flatten(0, 1)[None].to(model.query_tokens.dtype)
        summary = model.qformer(query_embeds=model.query_tokens, encoder_hidden_states=tokens).last_hidden_state
        return projection(summary.to(projection.weight.dtype))
