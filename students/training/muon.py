"""Muon for LoRA's thin matrices: each step moves equally far along every direction that its gradient spans.

PyTorch's own Muon iterates in bfloat16, which takes over ten times as long on a CPU that has no instructions for it.
"""

from collections import defaultdict
from typing import Any

import torch

MOMENTUM = 0.6  # a budget buys only tens of steps
DAMPING = 1e-4  # of the largest eigenvalue: fainter directions are noise, and are not stretched in full
DOWN_RATE = 0.3  # for LoRA's A matrices, as a share of the rate of its B matrices


class Muon(torch.optim.Optimizer):
    """As with Adam, `rate` is about how far a step moves each weight."""

    def __init__(self, model: Any, rate: float) -> None:
        trained = [(name, parameter) for name, parameter in model.named_parameters() if parameter.requires_grad]
        down, up = ([p for name, p in trained if ("lora_A" in name) == is_down] for is_down in (True, False))
        groups: list[dict[str, Any]] = [{"params": up}, {"params": down, "lr": rate * DOWN_RATE}]
        super().__init__(groups, {"lr": rate})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for parameter in group["params"]:
                by_shape[parameter.shape].append(parameter)
            for alike in by_shape.values():
                gradient = torch.stack([torch.zeros_like(p) if p.grad is None else p.grad for p in alike])
                if "mean" not in (state := self.state[alike[0]]):
                    state["mean"] = torch.zeros_like(gradient)
                moves = evened(gradient.lerp_(state["mean"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM))
                for parameter, move in zip(alike, moves, strict=True):
                    parameter.sub_(move, alpha=group["lr"])


def evened(matrix: torch.Tensor) -> torch.Tensor:
    """Its singular vectors, with equal singular values and entries whose root mean square is 1. Zero stays zero.

    It also takes a stack of matrices, and treats each alone.
    """
    if matrix.shape[-2] > matrix.shape[-1]:
        return evened(matrix.mT).mT
    matrix = _unit(matrix)
    values, vectors = torch.linalg.eigh((matrix @ matrix.mT).cpu())  # MPS has no eigh
    stretch = (values + DAMPING * values[..., -1:]).clamp_(min=1e-30).rsqrt()
    whitening = (vectors * stretch[..., None, :]) @ vectors.mT
    return _unit(whitening.to(matrix.device) @ matrix).mul_((matrix.shape[-2] * matrix.shape[-1]) ** 0.5)


def _unit(matrix: torch.Tensor) -> torch.Tensor:
    return torch.as_tensor(matrix / torch.linalg.vector_norm(matrix, dim=(-2, -1), keepdim=True).clamp_(min=1e-30))
