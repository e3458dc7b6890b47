"""Caption clips with transformers as a recipe's only step asks: transformers_caption.py RECIPE DTYPE CLIP...

Prints a JSON line with the captions and their seconds, leaving out imports, model loading and video decoding.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import av
import numpy as np
import torch
import yaml
from transformers import AutoModelForImageTextToText, AutoProcessor


def uniform_frames(clip: str, count: int) -> list[Any]:
    with av.open(clip) as container:
        frames: list[Any] = list(container.decode(video=0))
    return [frames[index].to_image() for index in np.linspace(0, len(frames) - 1, count, dtype=int)]


def main(recipe: str, dtype: str, *clips: str) -> None:
    torch.set_num_threads(1)
    [step] = yaml.safe_load(Path(recipe).read_text())["process"][0].values()
    model = AutoModelForImageTextToText.from_pretrained(step["hf_model"], dtype=getattr(torch, dtype))
    processor = AutoProcessor.from_pretrained(step["hf_model"])
    # One tile per frame, without the detour through the larger size from which tiles are cut.
    processor.image_processor.do_image_splitting = False
    processor.image_processor.size = processor.image_processor.max_image_size
    content = [{"type": "image"}] * step["frame_num"] + [{"type": "text", "text": step["prompt"]}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    pictures = [uniform_frames(clip, step["frame_num"]) for clip in clips]
    captions = []
    start = time.perf_counter()
    for frames in pictures:
        inputs = processor(text=text, images=frames, return_tensors="pt").to(model.dtype)
        with torch.inference_mode():
            [tokens] = model.generate(**inputs, do_sample=False, **step["sampling_params"])
        captions.append(processor.decode(tokens[inputs.input_ids.shape[1] :], skip_special_tokens=True).strip())
    print(json.dumps({"seconds": time.perf_counter() - start, "captions": captions}))


if __name__ == "__main__":
    main(*sys.argv[1:])
