"""Muon for LoRA's thin matrices: each step moves equally far along every direction that its gradient spans.

PyTorch's own Muon iterates in bfloat16, which takes over ten times as long on a CPU that has no instructions for it.
"""

from typing import Any

import torch

MOMENTUM = 0.8  # a budget buys only tens of steps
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
            for parameter in (p for p in group["params"] if p.grad is not None):
                mean = self.state[parameter].setdefault("mean", torch.zeros_like(parameter))
                mean.lerp_(parameter.grad, 1 - MOMENTUM)
                parameter.sub_(evened(parameter.grad.lerp(mean, MOMENTUM)), alpha=group["lr"])


def evened(matrix: torch.Tensor) -> torch.Tensor:
    """Its singular vectors, with equal singular values and entries whose root mean square is 1. Zero stays zero."""
    if len(matrix) > matrix.shape[1]:
        return evened(matrix.T).T
    if not (size := matrix.norm()):
        return matrix
    matrix = matrix / size
    values, vectors = torch.linalg.eigh((matrix @ matrix.T).cpu())  # MPS has no eigh
    whitening = (vectors * (values + DAMPING * values[-1]).rsqrt()) @ vectors.T
    even = whitening.to(matrix.device) @ matrix
    return torch.as_tensor(even / even.square().mean().sqrt())
