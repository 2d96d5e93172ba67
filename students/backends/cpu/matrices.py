"""Products with frozen weights, which are most of a pass's arithmetic."""

import math
import warnings
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import torch
from scipy.linalg import hadamard

Product = Callable[[torch.Tensor], torch.Tensor]

ROTATED = 32  # channels mixed at a time
_FBGEMM = ("linear_dynamic_fp16", "linear_with_input_q_dq_qweight_dq_output_fp32")
_ONEDNN = "qlinear_prepack"
_MANY_ROWS = 256  # oneDNN chooses a layout for inputs of this many rows
_BLAS_ROWS = 128  # from which MKL's product beats the packed one, on Intel's processors only
STEPS = 63  # each side of zero. AVX2 adds pairs of products in 16 bits, which 8-bit inputs would overflow


@dataclass(frozen=True)
class Packing:
    """Packing a model takes seconds, so the last one's matrices are kept, by their content."""

    student: str
    int8: bool

    def product(self, weights: Sequence[torch.Tensor], transposed: bool = False) -> Product:
        """`x @ W.T` for the stacked `weights`, or `x @ W`."""
        if self.int8 or not _is_intel():
            return self._packed(weights, transposed)
        plain, packed = [weight.detach() for weight in weights], cache(partial(self._packed, weights, transposed))
        return lambda x: packed()(x) if len(x) < _BLAS_ROWS else _by_blas(x, plain, transposed)

    def _packed(self, weights: Sequence[torch.Tensor], transposed: bool) -> Product:
        shelf = _shelf(self)
        key = (transposed, *((w.shape, zlib.crc32(w.detach().contiguous().numpy().data)) for w in weights))
        if key not in shelf:
            matrix = torch.cat([weight.detach() for weight in weights])
            shelf[key] = self._pack(matrix.T.contiguous() if transposed else matrix)
        return shelf[key]

    def _pack(self, matrix: torch.Tensor) -> Product:
        if self.int8 and _is_x86() and hasattr(torch.ops.onednn, _ONEDNN):
            return _int8(matrix)
        if _has_fbgemm() and _fits_16_bits(matrix):
            return _float16(matrix)
        return partial(torch.nn.functional.linear, weight=matrix)


@lru_cache(maxsize=1)
def _shelf(packing: Packing) -> dict[object, Product]:
    return {}


def why_slow() -> str | None:
    """What to tell the user if this processor could use packed products that this PyTorch lacks."""
    if _is_x86() and not (_has_fbgemm() and hasattr(torch.ops.onednn, _ONEDNN)):
        return "This PyTorch lacks some quantized operators, so plain products take their place, which is slower."
    return None


def _is_x86() -> bool:
    return torch.backends.cpu.get_cpu_capability().startswith("AVX")


def _is_intel() -> bool:
    return torch.backends.mkl.is_available() and "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")


def _by_blas(x: torch.Tensor, weights: Sequence[torch.Tensor], transposed: bool) -> torch.Tensor:
    """On the model's own weights, so nothing is copied."""
    widths = [len(weight) for weight in weights]
    if transposed:
        y = (parts := x.split(widths, dim=1))[0] @ weights[0]
        for part, weight in zip(parts[1:], weights[1:], strict=True):
            y.addmm_(part, weight)
        return y
    y = x.new_empty(len(x), sum(widths))
    for part, weight in zip(y.split(widths, dim=1), weights, strict=True):
        torch.mm(x, weight.T, out=part)
    return y


def _has_fbgemm() -> bool:
    """PyTorch has deprecated these operators. Without them, products are plain ones, or oneDNN's."""
    engines = getattr(getattr(torch.backends, "quantized", None), "supported_engines", ())
    return "fbgemm" in engines and all(hasattr(torch.ops.quantized, name) for name in _FBGEMM)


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
    narrow = torch.backends.cpu.get_cpu_capability() == "AVX2" and _has_fbgemm()
    multiply = (_by_fbgemm if narrow else _by_onednn)(matrix.round_().to(torch.int8), scales[:, 0].contiguous())

    def product(x: torch.Tensor) -> torch.Tensor:
        x, step = in_steps(x, STEPS)
        return multiply(x.add_(STEPS + 1.5)).mul_(step)

    return product


def _by_onednn(matrix: torch.Tensor, scales: torch.Tensor) -> Product:
    """For inputs that are to be rounded down, and whose zero is `STEPS + 1`. With AVX-512 it is the faster."""
    packed = torch.ops.onednn.qlinear_prepack(matrix, [_MANY_ROWS, matrix.shape[1]])
    rest: tuple[object, ...] = (
        1.0,
        STEPS + 1,
        packed,
        scales,
        torch.zeros(len(matrix)).long(),
        None,
        1.0,
        0,
        torch.float32,
        "none",
        [],
        "",
    )
    return lambda x: torch.ops.onednn.qlinear_pointwise.default(x.to(torch.int8).view(torch.uint8), *rest)


def _by_fbgemm(matrix: torch.Tensor, scales: torch.Tensor) -> Product:
    """The same product. With AVX2 alone and few rows, it takes under half the time."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # quantized tensors are deprecated
        whole = torch._make_per_channel_quantized_tensor(matrix, scales, torch.zeros(len(matrix)).long(), 0)
        packed = torch.ops.quantized.linear_prepack(whole, None)
    multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
    return lambda x: multiply(x.floor_().sub_(STEPS + 1), 1.0, STEPS + 1, packed)
