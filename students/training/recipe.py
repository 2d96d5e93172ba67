"""Training settings beyond the Train block, and what training reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from blocks.support.files import Strict
from students.types import Episode

Optimizer = Literal["adam", "muon"]

# A budget buys only tens of steps, so momentum is short.
ADAM = {"beta1": 0.8, "beta2": 0.99, "eps": 1e-8, "grad_clip_norm": 1.0}


class Recipe(Strict):
    """How students train. What is None here is measured as a run starts."""

    rank: int = Field(default=16, ge=1, le=512)  # of LoRA
    layers: int | None = Field(default=None, ge=1)  # adapt only this many top layers, which trains faster
    backward_share: float = Field(default=0.2, gt=0, le=1)  # of the tokens, on a CPU: see backends/cpu/backward.py
    warm_start_share: float | None = Field(default=None, gt=0, lt=1)  # of the budget, when the reward follows

    warm_start_optimizer: Optimizer | None = None  # None for Muon, where the back end has it
    warm_start_rate: float | None = Field(default=None, gt=0)
    grpo_rate: float | None = Field(default=None, gt=0)
    group_size: int = Field(default=4, ge=2, le=64)
    groups_per_step: int = Field(default=1, ge=1, le=256)
    branching_rate: float | None = Field(default=None, gt=0)

    temperature: float = Field(default=1.0, gt=0)
    held_out: int = Field(default=12, ge=2)  # seeds for measuring a student on its own environment

    report_to: tuple[Literal["wandb", "tensorboard", "trackio"], ...] = ()  # where metrics are sent


@dataclass(frozen=True)
class Step:
    """One optimiser step."""

    tokens: int  # of the budget, so far
    metrics: dict[str, float]
    episodes: Sequence[Episode]


OnStep = Callable[[Step], None]
