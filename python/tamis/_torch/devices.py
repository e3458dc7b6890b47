"""PyTorch's GPUs and NPUs."""

from collections.abc import Iterator
from contextlib import contextmanager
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
def current(device: str, seed: int | None = None) -> Iterator[None]:
    """Makes it this thread's device, and seeds its generator. The CPU needs neither."""
    if device.startswith("cpu"):
        yield
        return
    with (backend := _backend(device)).device(device):
        if seed is not None:
            backend.manual_seed(seed)
        yield


def half_type(device: str) -> torch.dtype:
    """What a language model computes in there."""
    if device.startswith("cpu"):
        return torch.float32
    has_bfloat16 = device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if has_bfloat16 else torch.float16
