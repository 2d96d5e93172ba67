"""Fitting a training pass into little memory and time, without changing what it computes."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer

from students.policies.local.footprint import ACTIVATION_SHARE, layer_bytes, logit_bytes

CPU_ACTIVATION_BYTES = 1.2e9  # so that two workers fit in 6 GB, with the half again that the allocator wastes


@contextmanager
def economical(model: Any, tokens: int, targets: int) -> Iterator[None]:
    """Save memory during one forward pass over `tokens` tokens, with logits at `targets` of them."""
    replaced = {
        layer: partial(checkpoint, layer.forward, use_reentrant=False) for layer in _too_many(model, tokens, targets)
    }
    for layer, forward in replaced.items():
        layer.forward = forward
    try:
        yield
    finally:
        for layer in replaced:
            del layer.forward


def release_memory() -> None:
    """glibc keeps the gaps that activations leave, which can reach a gigabyte."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def layer_blocks(model: Any) -> list[Any]:
    """The text model's layers, from the bottom up. An architecture that does not mark them is one block."""
    decoder = model.get_decoder()
    return [module for module in decoder.modules() if isinstance(module, GradientCheckpointingLayer)] or [decoder]


def _too_many(model: Any, tokens: int, targets: int) -> list[Any]:
    """The trained layers whose activations will not fit. Only they pay for gradient checkpointing."""
    trained = [
        layer for layer in layer_blocks(model) if any(parameter.requires_grad for parameter in layer.parameters())
    ]
    kept, logits = layer_bytes(model.config, tokens, model.dtype.itemsize), logit_bytes(model.config, targets)
    gpu = model.device.type == "cuda"
    room = (
        torch.cuda.get_device_properties(model.device).total_memory * ACTIVATION_SHARE if gpu else CPU_ACTIVATION_BYTES
    )
    return trained[max(0, int((room - logits) / kept)) :]


def add_lora_in_place(model: Any) -> None:
    """Make LoRA layers add their output in place. Only float32 models qualify, as their adapters need no casting."""
    for module in model.modules() if model.dtype == torch.float32 else ():
        if isinstance(module, LoraLinear) and isinstance(module.base_layer, torch.nn.Linear):
            module.forward = partial(_lora_forward, module)


def _lora_forward(layer: Any, x: torch.Tensor) -> torch.Tensor:
    """PEFT's sum, added in place rather than through two more tensors of the output's size."""
    rows = x.flatten(0, -2)
    low = layer.lora_A.default(rows) * layer.scaling["default"]
    return layer.base_layer(rows).addmm_(low, layer.lora_B.default.weight.T).unflatten(0, x.shape[:-1])
