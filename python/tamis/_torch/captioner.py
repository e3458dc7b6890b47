"""What all PyTorch captioners share: loading, decoding options, seeds and the lock."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from PIL import Image
from transformers import LogitsProcessorList
from transformers.utils import logging

from . import batches, devices

Frame = tuple[int, int, bytes]
_LOCK = threading.Lock()
# The engine's seeds lie below this, so no clip's second caption has the seed of another's first.
_SEED_STRIDE = 1 << 31


@contextmanager
def exclusive_torch(threads: int) -> Iterator[None]:
    """Borrow the process-wide random state, thread count and log settings, and put them back afterwards."""
    with _LOCK, torch.random.fork_rng([]), ExitStack() as restore:
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        restore.callback(logging.set_verbosity, logging.get_verbosity())
        if logging.is_progress_bar_enabled():
            restore.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        logging.set_verbosity_error()
        torch.set_num_threads(threads)
        yield


def load_model(model_class: Any, name: str, trust_remote_code: bool, device: str) -> Any:
    model, report = model_class.from_pretrained(
        name, dtype=devices.half_type(device), trust_remote_code=trust_remote_code, output_loading_info=True
    )
    # transformers fills missing weights with random numbers, and such a model writes nonsense.
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"{name} lacks {len(missing)} of the weights of {type(model).__name__}, such as {missing[0]}")
    return model.to(device)


def moved(inputs: batches.Inputs, model: Any) -> dict[str, Any]:
    """`inputs` on the model's device, and in its kind of float."""

    def move(value: Any) -> Any:
        is_tensor = isinstance(value, torch.Tensor)
        return value.to(model.device, model.dtype if value.is_floating_point() else None) if is_tensor else value

    return {name: move(value) for name, value in inputs.items()}


def generation_options(defaults: Mapping[str, Any], decoding: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in decoding.items() if value is not None}
    if "temperature" in given:
        given["do_sample"] = given["temperature"] > 0 and given.get("do_sample", True)
    # transformers refuses a whole number where it expects a float.
    for name in given.keys() & {"temperature", "repetition_penalty"}:
        given[name] = float(given[name])
    return {**defaults, **given}


def check_length(model: Any, prompt_tokens: int, new_tokens: int) -> None:
    """On a GPU, a position beyond the model's table would break every later call too."""
    limit = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    if limit and prompt_tokens + new_tokens > limit:
        raise ValueError(
            f"the frames and prompt take {prompt_tokens} tokens and the caption up to {new_tokens}, "
            f"but the model holds {limit}; use fewer frames or a shorter prompt"
        )


@dataclass(frozen=True)
class Clip:
    """What a model needs to caption one."""

    inputs: batches.Inputs
    count: int
    seed: int
    options: Mapping[str, Any]


class Captioner(ABC):
    """Writes captions for a clip's frames. On the CPU, calls run one at a time; elsewhere the caller sees to that."""

    defaults: ClassVar[Mapping[str, Any]]
    """Arguments of `generate` that hold unless the recipe sets them."""

    def __init__(self, language_model: Any, tokenizer: Any, threads: int) -> None:
        self._language_model = language_model
        self._tokenizer = tokenizer
        self._threads = threads
        # More would take the interpreter from the thread that feeds the device.
        self._preparers = threading.Semaphore(min(threads, 4))

    @abstractmethod
    def _inputs(self, images: list[Image.Image], prompt: str | None, system_prompt: str | None) -> batches.Inputs:
        """The clip and the prompts as tensors on the CPU, `input_ids` and `attention_mask` among them."""

    def _arguments(self, inputs: dict[str, Any]) -> Mapping[str, Any]:
        """Those of `generate`, for a batch that is on the device."""
        return inputs

    def prepare(
        self,
        frames: Sequence[Frame],
        prompt: str | None,
        system_prompt: str | None,
        count: int,
        seed: int,
        decoding: Mapping[str, Any],
    ) -> Clip:
        """Gets ready to write `count` captions; the same seed gives the same ones.

        A frame is its width, height and RGB bytes. `decoding` holds the fields of the engine's `Decoding`, with
        `None` for unset. Raises `ValueError` when this input does not fit the model.
        """
        with self._preparers:
            images = [Image.frombytes("RGB", (width, height), rgb) for width, height, rgb in frames]
            inputs, options = self._inputs(images, prompt, system_prompt), generation_options(self.defaults, decoding)
        check_length(self._language_model, inputs["attention_mask"].shape[1], options["max_new_tokens"])
        return Clip(inputs, count, seed, options)

    def caption(self, *request: Any) -> list[str]:
        """The trimmed captions for what `prepare` takes, on the CPU."""
        with exclusive_torch(self._threads):
            return self._write([self.prepare(*request)])[0]

    def write(self, clips: Sequence[Clip]) -> list[list[str]] | None:
        """The captions of each, or `None` if memory ran out."""
        device = str(self._language_model.device)
        alike: dict[Hashable, list[Clip]] = {}
        for clip in clips:
            alike.setdefault((batches.form_of(clip.inputs), clip.count, *clip.options.items()), []).append(clip)
        with exclusive_torch(self._threads) if device == "cpu" else devices.current(device), devices.unless_full():
            written = {id(it): its for some in alike.values() for it, its in zip(some, self._write(some), strict=True)}
            return [written[id(clip)] for clip in clips]
        return None

    @torch.inference_mode()
    def _write(self, clips: Sequence[Clip]) -> list[list[str]]:
        model, count, options = self._language_model, clips[0].count, clips[0].options
        inputs = batches.joined([clip.inputs for clip in clips])
        arguments = self._arguments(moved(inputs, model))
        start = 0 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        ends = model.generation_config.eos_token_id
        ends = set(ends if isinstance(ends, list) else [ends])

        def text(tokens: list[int]) -> str:
            # A caption that ends before the others is filled up. A decoder may start with its end token.
            end = next((at + 1 for at, token in enumerate(tokens) if token in ends and at + start), None)
            return str(self._tokenizer.decode(tokens[:end], skip_special_tokens=True)).strip()

        def draw(number: int) -> list[str]:
            seeds = [clip.seed + number * _SEED_STRIDE for clip in clips]
            draws = LogitsProcessorList([batches.own_draws(seeds, model.device)] if options["do_sample"] else [])
            return list(map(text, model.generate(**arguments, **options, logits_processor=draws)[:, start:].tolist()))

        rounds = list(map(draw, range(count))) if options["do_sample"] else [draw(0)] * count
        return [list(captions) for captions in zip(*rounds, strict=True)]
