"""What all PyTorch captioners share: loading, decoding options, seeds and the lock."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar

import torch
from PIL import Image
from transformers.utils import logging

from . import devices

_LOCK = threading.Lock()


@contextmanager
def exclusive_torch(threads: int, seed: int = 0) -> Iterator[None]:
    """Borrow the process-wide random state, thread count and log settings, and put them back afterwards."""
    with _LOCK, torch.random.fork_rng([]), ExitStack() as restore:
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        restore.callback(logging.set_verbosity, logging.get_verbosity())
        if logging.is_progress_bar_enabled():
            restore.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        logging.set_verbosity_error()
        torch.set_num_threads(threads)
        torch.default_generator.manual_seed(seed)
        yield


def load_model(model_class: Any, name: str, trust_remote_code: bool, device: str) -> Any:
    model, report = model_class.from_pretrained(
        name, dtype=devices.half_type(device), trust_remote_code=trust_remote_code, output_loading_info=True
    )
    # transformers fills missing weights with random numbers, and such a model writes nonsense.
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"{name} lacks {len(missing)} of the weights of {type(model).__name__}, such as {missing[0]}")
    return model.to(device)


class Captioner(ABC):
    """Writes captions for a clip's frames. On the CPU, calls run one at a time; elsewhere the caller sees to that."""

    defaults: ClassVar[Mapping[str, Any]]
    """Arguments of `generate` that hold unless the recipe sets them."""

    def __init__(self, language_model: Any, tokenizer: Any, threads: int) -> None:
        self._language_model = language_model
        self._tokenizer = tokenizer
        self._threads = threads

    @abstractmethod
    def _inputs(self, images: list[Image.Image], prompt: str | None, system_prompt: str | None) -> Mapping[str, Any]:
        """The arguments of `generate` that carry the clip and the prompts, `attention_mask` among them."""

    def caption(
        self,
        frames: Sequence[tuple[int, int, bytes]],
        prompt: str | None,
        system_prompt: str | None,
        count: int,
        seed: int,
        decoding: Mapping[str, Any],
    ) -> list[str]:
        """Return `count` trimmed captions; the same seed gives the same ones.

        A frame is its width, height and RGB bytes. `decoding` holds the fields of the engine's `Decoding`, with
        `None` for unset. Raises `ValueError` when this input does not fit the model.
        """
        images = [Image.frombytes("RGB", (width, height), rgb) for width, height, rgb in frames]
        options = self._options(decoding)
        device = str(self._language_model.device)
        turn = exclusive_torch(self._threads, seed) if device == "cpu" else devices.current(device, seed)
        with turn, torch.inference_mode():
            inputs = self._inputs(images, prompt, system_prompt)
            self._check_length(inputs["attention_mask"].shape[1], options["max_new_tokens"])
            if options["do_sample"]:
                return [self._write(inputs, options) for _ in range(count)]
            return [self._write(inputs, options)] * count

    def _options(self, decoding: Mapping[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in decoding.items() if value is not None}
        if "temperature" in given:
            given["do_sample"] = given["temperature"] > 0 and given.get("do_sample", True)
        # transformers refuses a whole number where it expects a float.
        for name in given.keys() & {"temperature", "repetition_penalty"}:
            given[name] = float(given[name])
        return {**self.defaults, **given}

    def _check_length(self, prompt_tokens: int, new_tokens: int) -> None:
        """On a GPU, a position beyond the model's table would break every later call too."""
        limit = getattr(self._language_model.config.get_text_config(), "max_position_embeddings", None)
        if limit and prompt_tokens + new_tokens > limit:
            raise ValueError(
                f"the frames and prompt take {prompt_tokens} tokens and the caption up to {new_tokens}, "
                f"but the model holds {limit}; use fewer frames or a shorter prompt"
            )

    def _write(self, inputs: Mapping[str, Any], options: Mapping[str, Any]) -> str:
        tokens = self._language_model.generate(**inputs, **options)[0]
        if not self._language_model.config.is_encoder_decoder:
            tokens = tokens[inputs["input_ids"].shape[1] :]
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True)).strip()
