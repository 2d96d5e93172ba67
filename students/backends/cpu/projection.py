"""Linear layers that read the same input, as one product with their LoRA terms added in place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear

from students.backends.cpu.matrices import Packing, Product

Gradients = dict[torch.Tensor, torch.Tensor]  # by parameter


def is_plain(linear: Any) -> bool:
    """A linear layer, bare or under ordinary LoRA."""
    if isinstance(linear, LoraLinear):
        return not linear.lora_variant and linear.lora_B.default.bias is None
    return type(linear) is torch.nn.Linear


@dataclass(frozen=True)
class _Lora:
    a: torch.Tensor
    b: torch.Tensor
    scaling: float
    columns: slice


class Projection:
    def __init__(self, packing: Packing, *linears: Any, scale: float = 1.0) -> None:
        self._scale = scale  # of the output
        self._packing, self._weights = packing, [linear.weight for linear in linears]
        self._product = packing.product(self._weights)
        self._bias = None if linears[0].bias is None else torch.cat([linear.bias.detach() for linear in linears])
        self.widths = [linear.out_features for linear in linears]
        self._loras = [
            _Lora(m.lora_A.default.weight, m.lora_B.default.weight, m.scaling["default"], slice(end - width, end))
            for m, width, end in zip(linears, self.widths, accumulate(self.widths), strict=True)
            if isinstance(m, LoraLinear)
        ]
        self.parameters = [matrix for lora in self._loras for matrix in (lora.a, lora.b)]

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        y = self._product(x)
        for lora, low in zip(self._loras, self._lowered(x), strict=True):
            y[:, lora.columns].addmm_(low, lora.b.T, alpha=lora.scaling)
        y = y if self._bias is None else y.add_(self._bias)
        return y if self._scale == 1 else y.mul_(self._scale)

    def backward(self, x: torch.Tensor, dy: torch.Tensor, gradients: Gradients) -> torch.Tensor:
        """The gradient of `x`. Those of the adapter go into `gradients`."""
        dy = dy if self._scale == 1 else dy * self._scale
        dx = self._transposed(dy)
        for lora, low in zip(self._loras, self._lowered(x), strict=True):
            d_low = (dy[:, lora.columns] @ lora.b).mul_(lora.scaling)
            gradients[lora.a] = d_low.T @ x
            gradients[lora.b] = (dy[:, lora.columns].T @ low).mul_(lora.scaling)
            dx.addmm_(d_low, lora.a)
        return dx

    def _lowered(self, x: torch.Tensor) -> Sequence[torch.Tensor]:
        downs = [lora.a for lora in self._loras]
        return (x @ torch.cat(downs).T).split([len(down) for down in downs], dim=1) if downs else ()

    @cached_property
    def _transposed(self) -> Product:
        return self._packing.product(self._weights, transposed=True)
