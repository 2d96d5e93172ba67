"""Training settings beyond the Train block, and what training reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from blocks.files import Strict
from students.types import Episode


class Recipe(Strict):
    rank: int = Field(default=16, ge=1, le=512)  # of LoRA
    layers: int | None = Field(default=None, ge=1)  # adapt only this many top layers, which trains faster
    backward_share: float = Field(default=1.0, gt=0, le=1)  # of the tokens, on a CPU: see lean/backward.py
    budget_share: float = Field(default=1.0, gt=0, le=1)  # to spend; unlike the budget, it leaves the spec alone
    warm_start_share: float = Field(default=0.75, gt=0, lt=1)  # of the budget, when GRPO follows
    longest_demonstration: int | None = Field(default=None, ge=64)  # in tokens; shorter ones buy more steps
    choices_only: bool = False  # a warm start learns only what constrained decoding leaves to the student
    common_directions: int = Field(default=0, ge=0, le=1024)  # to start blind to, on a CPU: see lean/_directions.py
    warm_start_optimizer: Literal["adam", "muon"] = "adam"
    warm_start_rate: float = Field(default=1e-3, gt=0)
    grpo_rate: float = Field(default=5e-5, gt=0)
    group_size: int = Field(default=4, ge=2, le=64)
    groups_per_step: int = Field(default=1, ge=1, le=256)
    branching_rate: float = Field(default=7e-4, gt=0)
    branches: int = Field(default=4, ge=1, le=64)  # other choices tried in each round of a task's search
    branch_rounds: int = Field(default=2, ge=1, le=16)
    temperature: float = Field(default=1.0, gt=0)
    held_out: int = Field(default=16, ge=2)  # seeds for measuring a student on its own environment
    # Where the trainers send their metrics. It is left out of the repr, by which finished work is found and reused.
    report_to: tuple[Literal["wandb", "tensorboard", "trackio"], ...] = Field(default=(), repr=False)

    def spent(self, budget: int) -> int:
        """How many tokens of the Train block's budget are trained on."""
        return max(1, round(budget * self.budget_share))


@dataclass(frozen=True)
class Step:
    """One optimiser step."""

    tokens: int  # of the budget, so far
    metrics: dict[str, float]
    episodes: Sequence[Episode]


OnStep = Callable[[Step], None]
