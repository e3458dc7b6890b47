"""Any image-text-to-text model with a chat template. A clip is shown as its frames, followed by the prompt."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from .captioner import Captioner, load_model

# The names under which processors cut one picture into several tiles, each as costly as a frame.
_TILING_SWITCHES = ("do_image_splitting", "crop_to_patches", "do_pan_and_scan")
_ZERO_WIDTH_SPACE = "\u200b"


class ChatCaptioner(Captioner):
    defaults: ClassVar[Mapping[str, Any]] = {"do_sample": False, "max_new_tokens": 128}

    def __init__(self, name: str, trust_remote_code: bool, threads: int, device: str) -> None:
        processor = AutoProcessor.from_pretrained(name, trust_remote_code=trust_remote_code)
        if not hasattr(processor, "image_processor") or not getattr(processor, "chat_template", None):
            raise ValueError(f"{name} is not a chat model that takes pictures: it lacks a processor or a chat template")
        model = load_model(AutoModelForImageTextToText, name, trust_remote_code, device)
        super().__init__(model, processor.tokenizer, threads)
        self._processor = processor
        self._untiled = {switch: False for switch in _TILING_SWITCHES if hasattr(processor.image_processor, switch)}
        # Some processors ignore the argument, and others override the attribute.
        for switch in self._untiled:
            setattr(processor.image_processor, switch, False)
        marks = {token.content for token in self._tokenizer.added_tokens_decoder.values() if token.special}
        marks |= {str(mark) for kind in ("image", "video") if (mark := getattr(processor, f"{kind}_token", None))}
        self._start_of_mark = re.compile(f"(?={'|'.join(map(re.escape, marks))}).", re.DOTALL)

    def _inputs(self, images: list[Image.Image], prompt: str | None, system_prompt: str | None) -> Mapping[str, Any]:
        messages = [{"role": "system", "content": [self._text_part(system_prompt)]}] if system_prompt else []
        content = [{"type": "image"} for _ in images] + [self._text_part(prompt or "")]
        messages.append({"role": "user", "content": content})
        text = self._processor.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        start = self._tokenizer.bos_token
        inputs = self._processor(
            text=[text],
            images=[images],
            add_special_tokens=not (start and text.startswith(start)),
            return_tensors="pt",
            **self._untiled,
        )
        return dict(inputs)

    def _text_part(self, text: str) -> dict[str, str]:
        """Break up whatever would be read as a control token, such as `<image>`, so that it stays text."""
        return {"type": "text", "text": self._start_of_mark.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)}
