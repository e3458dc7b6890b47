"""Models for single pictures, of any architecture that transformers has. Calls run one at a time."""

from collections.abc import Mapping
from typing import Any

import torch
from PIL import Image
from transformers import (
    AutoImageProcessor,
    AutoModelForImageClassification,
    AutoModelForImageTextToText,
    AutoProcessor,
    AutoTokenizer,
)

from . import devices
from .captioner import Frame, check_length, exclusive_torch, generation_options, load_model, moved
from .chat import ChatCaptioner


def _image(frame: Frame) -> Image.Image:
    return Image.frombytes("RGB", frame[:2], frame[2])


class Classifier:
    def __init__(self, name: str, trust_remote_code: bool, threads: int, device: str) -> None:
        self._threads = threads
        with exclusive_torch(threads):
            self._processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=trust_remote_code)
            # In float32, so that a decision does not depend on the device.
            self._model = load_model(AutoModelForImageClassification, name, trust_remote_code, "cpu").to(device)

    def labels(self) -> list[str]:
        return [str(self._model.config.id2label[number]) for number in range(self._model.config.num_labels)]

    def logits(self, frame: Frame) -> list[float]:
        with exclusive_torch(self._threads), torch.inference_mode():
            inputs = self._processor(images=_image(frame), return_tensors="pt")
            return list(self._model(**moved(inputs, self._model)).logits[0].tolist())


class _Chat(ChatCaptioner):
    def describe(self, frame: Frame, prompt: str | None, question: str, *rest: Any) -> list[str]:
        return self.caption([frame], prompt or question, None, *rest)


class _Plain:
    """A model that writes about a picture unasked, such as BLIP. A prompt is the start of its text."""

    def __init__(self, name: str, trust_remote_code: bool, threads: int, device: str, processor: Any) -> None:
        self._threads = threads
        self._model = load_model(AutoModelForImageTextToText, name, trust_remote_code, device)
        self._tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=trust_remote_code)
        self._takes_text = hasattr(processor, "image_processor")
        self._processor = (
            processor
            if self._takes_text
            else AutoImageProcessor.from_pretrained(name, trust_remote_code=trust_remote_code)
        )

    def describe(
        self, frame: Frame, prompt: str | None, _question: str, count: int, seed: int, decoding: Mapping[str, Any]
    ) -> list[str]:
        if prompt and not self._takes_text:
            raise ValueError("this model takes no prompt")
        model, options = self._model, generation_options({"do_sample": True, "max_new_tokens": 128}, decoding)
        with exclusive_torch(self._threads), devices.current(str(model.device)), torch.inference_mode():
            inputs = self._processor(
                images=[_image(frame)], return_tensors="pt", **{"text": [prompt]} if prompt else {}
            )
            if "input_ids" in inputs:
                check_length(model, inputs["input_ids"].shape[1], options["max_new_tokens"])
            torch.manual_seed(seed)
            drawn = [model.generate(**moved(inputs, model), **options)[0] for _ in range(count)]
            return [str(self._tokenizer.decode(tokens, skip_special_tokens=True)).strip() for tokens in drawn]


def load_captioner(name: str, trust_remote_code: bool, threads: int, device: str) -> _Chat | _Plain:
    """Its `describe` takes a frame, the prompt, what to ask a chat model without one, a count, a seed and options."""
    with exclusive_torch(threads), devices.current(device):
        processor = AutoProcessor.from_pretrained(name, trust_remote_code=trust_remote_code)
        if hasattr(processor, "image_processor") and getattr(processor, "chat_template", None):
            return _Chat(name, trust_remote_code, threads, device)
        return _Plain(name, trust_remote_code, threads, device, processor)
