"""The training methods: the phases that each runs in turn, and how they share the budget.

It imports no PyTorch, so plans, forms and reports can read it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from students.training.recipe import Recipe


@dataclass(frozen=True)
class Phase:
    """One stage of training, which saves an adapter."""

    name: str  # as its stage is stored and shown
    trainer: str  # "module:function", with the arguments of `warm_start`
    reads_reward: bool  # if so, its function also takes `shuffle_rewards`

    def function(self) -> Callable[..., None]:
        module, name = self.trainer.split(":")
        function: Callable[..., None] = getattr(import_module(module), name)
        return function


WARM_START = Phase("warm start", "students.training.warm_start:warm_start", reads_reward=False)
GRPO = Phase("GRPO", "students.training.grpo:grpo", reads_reward=True)
BRANCHING = Phase("branching", "students.training._branching:branching", reads_reward=True)

METHODS: dict[str, tuple[Phase, ...]] = {
    "warm_start": (WARM_START,),
    "grpo": (GRPO,),
    "warm_start_grpo": (WARM_START, GRPO),
    "warm_start_branching": (WARM_START, BRANCHING),
}
PHASES = {phase.name: phase for phases in METHODS.values() for phase in phases}  # by name, warm start first


def split_budget(method: str, budget: int, recipe: Recipe) -> list[tuple[Phase, int]]:
    """Each of the method's phases with its tokens, out of the Train block's `budget`."""
    phases, spent = METHODS[method], recipe.spent(budget)
    first = max(1, round(spent * recipe.warm_start_share)) if len(phases) > 1 else spent
    return list(zip(phases, (first, max(1, spent - first)), strict=False))
