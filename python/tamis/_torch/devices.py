"""PyTorch's GPUs and NPUs."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import Any

import torch


def _backend(device: str) -> Any:
    """The module for the kind of a device such as `cuda:1`."""
    kind = device.partition(":")[0]
    if kind == "npu":
        import_module("torch_npu")
    return getattr(torch, kind)


def visible(kind: str) -> list[str]:
    backend = _backend(kind)
    return [f"{kind}:{number}" for number in range(backend.device_count() if backend.is_available() else 0)]


@contextmanager
def current(device: str) -> Iterator[None]:
    """Makes it this thread's device. The CPU needs nothing."""
    with nullcontext() if device.startswith("cpu") else _backend(device).device(device):
        yield


@contextmanager
def unless_full() -> Iterator[None]:
    """Leaves the block if the device's memory runs out."""
    try:
        yield
    except RuntimeError as error:
        if "out of memory" not in str(error).lower():
            raise


def half_type(device: str) -> torch.dtype:
    """What a language model computes in there."""
    if device.startswith("cpu"):
        return torch.float32
    has_bfloat16 = device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if has_bfloat16 else torch.float16
