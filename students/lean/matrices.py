"""Products with frozen weights, which are most of a pass's arithmetic."""

import math
import warnings
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import torch
from scipy.linalg import hadamard

Product = Callable[[torch.Tensor], torch.Tensor]

ROTATED = 32  # channels mixed at a time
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
        if "fbgemm" in torch.backends.quantized.supported_engines:
            if self.int8:
                return _int8(matrix)
            if matrix.half().float().sub_(matrix).abs_().max() < 1e-7:  # as in any checkpoint saved in 16 bits
                return _float16(matrix)
        return partial(torch.nn.functional.linear, weight=matrix)


@lru_cache(maxsize=1)
def _shelf(packing: Packing) -> dict[object, Product]:
    return {}


def _float16(matrix: torch.Tensor) -> Product:
    """Held in 16 bits and multiplied in 32. With few rows, reading the weights is the whole cost."""
    packed = torch.ops.quantized.linear_prepack_fp16(matrix, None)
    return lambda x: torch.ops.quantized.linear_dynamic_fp16(x, packed)


def _int8(matrix: torch.Tensor) -> Product:
    """Each row has its own scale. A few huge channels would take all its range, so a rotation spreads them first."""
    size = math.gcd(matrix.shape[1], ROTATED)
    signs = torch.randn(size, 1, generator=torch.Generator().manual_seed(0)).sign()
    rotation = signs * torch.tensor(hadamard(size)) / math.sqrt(size)

    def rotated(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        x = (x.reshape(-1, size) @ rotation).view(x.shape)
        return x, x.abs().amax(1, keepdim=True).clamp_(min=1e-30)

    matrix, largest = rotated(matrix)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # quantized tensors are deprecated
        whole = torch.quantize_per_channel(matrix, largest[:, 0] / 127, torch.zeros(len(matrix)).long(), 0, torch.qint8)
        packed = torch.ops.quantized.linear_prepack(whole, None)

    def product(x: torch.Tensor) -> torch.Tensor:
        x, largest = rotated(x)
        multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        return torch.as_tensor(multiply(x.div_(largest), 1 / STEPS, STEPS + 1, packed).mul_(largest))

    return product
