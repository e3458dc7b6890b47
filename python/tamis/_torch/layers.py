"""The encoder layers of a vision tower on one device. The engine does what comes before and after them."""

import json
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from . import devices

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "quick_gelu": lambda x: x * torch.sigmoid(1.702 * x),
}


class Layers:
    """Products are in float16 if `is_half`. Norms and the sum of the layers' changes are always float32."""

    def __init__(self, form: str, device: str, is_half: bool) -> None:
        self._form, self._device = json.loads(form), device
        self._type = torch.float16 if is_half else torch.float32
        self._layers: list[list[tuple[Tensor, Tensor]]] = []

    def add(self, tensors: list[bytearray]) -> None:
        """Takes the weight and the bias of: first norm, query, key, value, output, second norm, and the MLP's two."""
        floats = [torch.frombuffer(it, dtype=torch.float32) for it in tensors]
        modules = []
        with devices.current(self._device):
            for weight, bias in zip(floats[::2], floats[1::2], strict=True):
                is_norm = len(weight) == len(bias)
                kind, weight = (torch.float32, weight) if is_norm else (self._type, weight.view(len(bias), -1))
                modules.append((weight.to(self._device, kind), bias.to(self._device, kind)))
        self._layers.append(modules)

    def forward(self, tokens: bytearray) -> bytes | None:
        """`None` if memory ran out."""
        x = torch.frombuffer(tokens, dtype=torch.float32).view(-1, self._form["tokens"], self._form["width"])
        with devices.current(self._device), torch.inference_mode(), devices.unless_full():
            x = x.to(self._device)
            for number, layer in enumerate(self._layers, 1):
                x = self._layer(x, layer, self._form["first_only"] and number == len(self._layers))
            return bytes(x.cpu().numpy().tobytes())
        return None

    def _norm(self, x: Tensor, module: tuple[Tensor, Tensor]) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], *module, self._form["norm_eps"]).to(self._type)

    def _layer(self, x: Tensor, layer: list[tuple[Tensor, Tensor]], first_only: bool) -> Tensor:
        norm1, query, key, value, out, norm2, fc1, fc2 = layer
        normed, wanted = self._norm(x, norm1), slice(1 if first_only else None)
        queries, keys, values = (
            torch.unflatten(functional.linear(tokens, *module), -1, (self._form["heads"], -1)).transpose(1, 2)
            for tokens, module in [(normed[:, wanted], query), (normed, key), (normed, value)]
        )
        mixed = functional.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)
        x = x[:, wanted] + functional.linear(mixed, *out)
        hidden = _ACTIVATIONS[self._form["activation"]](functional.linear(self._norm(x, norm2), *fc1))
        return x + functional.linear(hidden, *fc2)
