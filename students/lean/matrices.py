"""Products with frozen weights, which are most of a pass's arithmetic."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import torch
from scipy.linalg import hadamard

Product = Callable[[torch.Tensor], torch.Tensor]

ROTATED = 32  # channels mixed at a time
_MANY_ROWS = 256  # oneDNN chooses a layout for inputs of this many rows
STEPS = 63  # each side of zero. AVX2 adds pairs of products in 16 bits, which 8-bit inputs would overflow


@dataclass(frozen=True)
class Packing:
    """Packing a model takes seconds, so the last one's matrices are kept, by their content."""

    student: str
    int8: bool

    def product(self, weights: Sequence[torch.Tensor], transposed: bool = False) -> Product:
        """`x @ W.T` for the stacked `weights`, or `x @ W`."""
        shelf = _shelf(self)
        key = (transposed, *((w.shape, zlib.crc32(w.detach().contiguous().numpy().data)) for w in weights))
        if key not in shelf:
            matrix = torch.cat([weight.detach() for weight in weights])
            shelf[key] = self._pack(matrix.T.contiguous() if transposed else matrix)
        return shelf[key]

    def _pack(self, matrix: torch.Tensor) -> Product:
        if self.int8 and torch.backends.cpu.get_cpu_capability().startswith("AVX"):
            return _int8(matrix)
        if "fbgemm" in torch.backends.quantized.supported_engines and _fits_16_bits(matrix):
            return _float16(matrix)
        return partial(torch.nn.functional.linear, weight=matrix)


@lru_cache(maxsize=1)
def _shelf(packing: Packing) -> dict[object, Product]:
    return {}


def _fits_16_bits(matrix: torch.Tensor) -> bool:
    """True of any checkpoint that was saved in 16 bits."""
    return bool(matrix.half().float().sub_(matrix).abs_().max() < 1e-7)


def _float16(matrix: torch.Tensor) -> Product:
    """Held in 16 bits and multiplied in 32. With few rows, reading the weights is the whole cost."""
    packed = torch.ops.quantized.linear_prepack_fp16(matrix, None)
    return lambda x: torch.ops.quantized.linear_dynamic_fp16(x, packed)


def _int8(matrix: torch.Tensor) -> Product:
    """Each row has its own scale. A few huge channels would take all its range, so a rotation spreads them first."""
    size = math.gcd(matrix.shape[1], ROTATED)
    signs = torch.randn(size, 1, generator=torch.Generator().manual_seed(0)).sign()
    rotation = signs * torch.tensor(hadamard(size)) / math.sqrt(size)

    def in_steps(x: torch.Tensor, steps: int) -> tuple[torch.Tensor, torch.Tensor]:
        x = (x.reshape(-1, size) @ rotation).view(x.shape)
        step = x.abs().amax(1, keepdim=True).clamp_(min=1e-30).div_(steps)
        return x.div_(step), step

    matrix, scales = in_steps(matrix, 127)
    packed = torch.ops.onednn.qlinear_prepack(matrix.round_().to(torch.int8), [_MANY_ROWS, matrix.shape[1]])
    weights = (packed, scales[:, 0].contiguous(), torch.zeros(len(matrix), dtype=torch.long))
    multiply = torch.ops.onednn.qlinear_pointwise.default

    def product(x: torch.Tensor) -> torch.Tensor:
        x, step = in_steps(x, STEPS)
        whole = x.add_(STEPS + 1.5).to(torch.int8).view(torch.uint8)  # it rounds down, and is the faster cast
        return torch.as_tensor(
            multiply(whole, 1.0, STEPS + 1, *weights, None, 1.0, 0, torch.float32, "none", [], "").mul_(step)
        )

    return product
