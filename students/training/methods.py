"""The registry of training methods. It imports no PyTorch, so plans, forms and reports can all read it.

A new method is a file with its training function, one `register` here, and its wording in `blocks.methods`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from blocks.methods import WORDINGS, Wording
from students.training.recipe import Optimizer, Recipe

if TYPE_CHECKING:
    from students.training.learner import Train

WARM_START_SHARE = 0.3  # of a budget, where no share is set and none was measured


@dataclass(frozen=True)
class Phase:
    """One stage of training, which starts from the adapter of the phase before and saves its own."""

    name: str  # as its stage is stored and shown
    trainer: str  # "module:function", with the arguments of `warm_start`
    reads_reward: bool
    settings: tuple[str, ...] = ()  # the fields of `Recipe` that it alone reads, which reports show
    rate: str = "warm_start_rate"  # the field of `Recipe` in which a user may set its rate
    pace: float = 0.42  # otherwise its rate is this share of the one that the probe in movement.py finds
    optimizer: Optimizer | None = None  # None for the warm start's

    def function(self) -> "Train":
        module, name = self.trainer.split(":")
        function: Train = getattr(import_module(module), name)
        return function

    def optimizer_in(self, recipe: Recipe) -> Optimizer:
        return self.optimizer or recipe.warm_start_optimizer or "muon"

    def rate_in(self, recipe: Recipe) -> float | None:
        """Return the rate that the user has set for this phase, if any."""
        rate: float | None = getattr(recipe, self.rate)
        return rate


@dataclass(frozen=True)
class Method:
    """A way to train a student. `shares` gives the share of the budget of each phase but the last."""

    name: str
    phases: tuple[Phase, ...]
    shares: Callable[[Recipe], Sequence[float]] = lambda recipe: ()

    @property
    def wording(self) -> Wording:
        return WORDINGS[self.name]

    @property
    def reads_reward(self) -> bool:
        return any(phase.reads_reward for phase in self.phases)

    def split(self, budget: int, recipe: Recipe) -> list[tuple[Phase, int]]:
        """Return each phase with its tokens, out of the `budget`."""
        first = [max(1, round(budget * share)) for share in self.shares(recipe)]
        return list(zip(self.phases, [*first, max(1, budget - sum(first))], strict=True))

    def settings(self, recipe: Recipe) -> dict[str, object]:
        """Return the settings of its phases, less those that are left to be measured."""
        values = {name: getattr(recipe, name) for phase in self.phases for name in phase.settings}
        return {name: value for name, value in values.items() if value is not None}


METHODS: dict[str, Method] = {}
PHASES: dict[str, Phase] = {}  # of all methods, by name


def register(method: Method) -> None:
    METHODS[method.name] = method
    PHASES.update({phase.name: phase for phase in method.phases})


def automatic(succeeds_often: bool, can_branch: bool) -> Method:
    """Return what the method `auto` stands for. Where a student cannot branch, GRPO follows its warm start."""
    return METHODS["grpo" if succeeds_often else "warm_start_branching" if can_branch else "warm_start_grpo"]


def _after_a_warm_start(recipe: Recipe) -> list[float]:
    return [recipe.warm_start_share or WARM_START_SHARE]


WARM_START = Phase(
    "warm start", "students.training.warm_start:warm_start", False, ("warm_start_optimizer", "warm_start_rate")
)
GRPO = Phase("GRPO", "students.training.grpo:grpo", True, ("grpo_rate", "group_size"), "grpo_rate", 0.05, "adam")
BRANCHING = Phase(
    "branching",
    "students.training.branching:branching",
    True,
    ("branching_rate",),
    "branching_rate",
    0.28,
    "muon",
)

register(Method("warm_start", (WARM_START,)))
register(Method("grpo", (GRPO,)))
register(Method("warm_start_grpo", (WARM_START, GRPO), _after_a_warm_start))
register(Method("warm_start_branching", (WARM_START, BRANCHING), _after_a_warm_start))
