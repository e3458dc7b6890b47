"""Several clips in one call of `generate`, each with the words that it would get alone."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Inputs = Mapping[str, Any]
_generators: ContextVar[Sequence[torch.Generator]] = ContextVar("generators")


def _is_by_token(value: Any, inputs: Inputs) -> bool:
    return isinstance(value, Tensor) and value.shape == inputs["input_ids"].shape


def form_of(inputs: Inputs) -> Hashable:
    """Equal for inputs that can be joined."""
    return tuple(
        (name, None if _is_by_token(value, inputs) else value.shape[1:] if isinstance(value, Tensor) else id(inputs))
        for name, value in inputs.items()
    )


def joined(clips: Sequence[Inputs]) -> Inputs:
    if len(clips) == 1:
        return clips[0]
    length = max(inputs["input_ids"].shape[1] for inputs in clips)

    def padded(name: str, inputs: Inputs) -> Any:
        value = inputs[name]
        if not _is_by_token(value, inputs):
            return value
        # The repetition penalty ignores the mask, so the filler is a token that the prompt has anyway.
        filler = int(value[0, -1]) if name == "input_ids" else 0
        return functional.pad(value, (length - value.shape[1], 0), value=filler)

    return {name: torch.cat([padded(name, inputs) for inputs in clips]) for name in clips[0]}


class _Scores(Tensor):
    """Scores of words, and whatever is computed from them. Each row is drawn from with its own generator."""

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunctionSubclass():
            if function is torch.multinomial:
                rows = zip(args[0].split(1), _generators.get(), strict=True)
                return torch.cat([function(row, *args[1:], **kwargs or {}, generator=own) for row, own in rows])
            result = function(*args, **kwargs or {})
            return result.as_subclass(cls) if isinstance(result, Tensor) and result.is_floating_point() else result


def own_draws(seeds: Sequence[int], device: torch.device) -> Callable[[Tensor, Tensor], Tensor]:
    """A logits processor for this thread's next call."""
    _generators.set([torch.Generator(device).manual_seed(seed % 2**64) for seed in seeds])
    return lambda _, scores: scores.as_subclass(_Scores)
