"""Score or caption clips with transformers on a GPU: transformers_gpu.py scores|captions MODELS CLIPS BATCH TOKENS

With a BATCH of 1 it is a plain loop. With more, every core decodes and prepares clips ahead of the GPU. Prints a JSON
line with the results and their seconds, leaving out imports and model loading.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import torch
import transformers
from safetensors.torch import load_file

Job = tuple[list[Path], Callable[..., list[Any]]]


def three_frames(clip: Path) -> list[Any]:
    video = cv2.VideoCapture(str(clip))
    count = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    wanted = (0, (count + 1) // 2, count - 1)
    return [
        cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2RGB) for at in range(count) if video.grab() and at in wanted
    ]


def scorer(models: Path) -> Job:
    nsfw = transformers.ViTForImageClassification.from_pretrained(models / "nsfw").half().cuda()
    tower = transformers.CLIPVisionModelWithProjection.from_pretrained(models / "aesthetics").half().cuda()
    head = load_file(models / "aesthetics/model.safetensors")

    def score(first: Any, second: Any) -> list[Any]:
        unsafe = nsfw(first.half()).logits.float().softmax(-1)[:, 1]
        embeds = torch.nn.functional.normalize(tower(second.half()).image_embeds.float()).cpu()
        looks = embeds @ head["predictor.weight"][0] + head["predictor.bias"]
        return list(zip(*(scores.view(-1, 3).mean(1).tolist() for scores in (unsafe, looks)), strict=True))

    return [models / "nsfw", models / "aesthetics"], score


def captioner(folder: Path, tokens: int) -> Job:
    model = transformers.Blip2ForConditionalGeneration.from_pretrained(folder, dtype=torch.bfloat16).cuda()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    options = {"do_sample": True, "num_beams": 4, "temperature": 0.7, "top_p": 0.9, "repetition_penalty": 1.5}

    def caption(pixels: Any) -> list[Any]:
        count = len(pixels) // 3
        seen = model.vision_model(pixels.bfloat16()).last_hidden_state.unflatten(0, (count, 3)).flatten(1, 2)
        queries = model.query_tokens.expand(count, -1, -1)
        summary = model.qformer(query_embeds=queries, encoder_hidden_states=seen.to(queries.dtype)).last_hidden_state
        start = model.get_input_embeddings()(tokenizer([""] * count, return_tensors="pt").input_ids.cuda())
        embeds = torch.cat([model.language_projection(summary.bfloat16()), start], dim=1)
        mask = torch.ones(embeds.shape[:2], dtype=torch.long, device="cuda")
        words = model.language_model.generate(
            inputs_embeds=embeds, attention_mask=mask, max_new_tokens=tokens, **options
        )
        return list(tokenizer.batch_decode(words, skip_special_tokens=True))

    return [folder], caption


@torch.inference_mode()
def main(job: str, models: str, clips: str, batch: str, tokens: str) -> None:
    folders, work = scorer(Path(models)) if job == "scores" else captioner(Path(models, "captioner"), int(tokens))
    processors = [transformers.AutoImageProcessor.from_pretrained(folder) for folder in folders]

    def prepare(clip: Path) -> list[Any]:
        frames = three_frames(clip)
        return [processor(frames, return_tensors="pt").pixel_values for processor in processors]

    paths, results, start = sorted(Path(clips).iterdir()), [], time.perf_counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)), initializer=torch.set_num_threads, initargs=(1,)) as pool:
        prepared = map(prepare, paths) if batch == "1" else pool.map(prepare, paths)
        while some := list(islice(prepared, int(batch))):
            results += work(*(torch.cat(pixels).cuda() for pixels in zip(*some, strict=True)))
    print(json.dumps({"seconds": time.perf_counter() - start, "results": results}))


if __name__ == "__main__":
    main(*sys.argv[1:])
