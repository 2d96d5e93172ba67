"""The registry of training methods. A new method is a file with its training function, and one `register` here.

It imports no PyTorch, so the Train block, plans, forms and reports can all read it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module

from blocks._methods import WORDINGS, Wording
from blocks.kinds import _offer_method
from students.training.recipe import Recipe


@dataclass(frozen=True)
class Phase:
    """One stage of training, which starts from the adapter of the phase before and saves its own."""

    name: str  # as its stage is stored and shown
    trainer: str  # "module:function", with the arguments of `warm_start`
    reads_reward: bool  # if so, its function also takes `shuffle_rewards`
    settings: tuple[str, ...] = ()  # the fields of `Recipe` that it alone reads, which reports show

    def function(self) -> Callable[..., None]:
        module, name = self.trainer.split(":")
        function: Callable[..., None] = getattr(import_module(module), name)
        return function


@dataclass(frozen=True)
class Method:
    """A way to train a student. `shares` gives the share of the budget of each phase but the last."""

    name: str
    wording: Wording
    phases: tuple[Phase, ...]
    shares: Callable[[Recipe], Sequence[float]] = lambda recipe: ()

    @property
    def reads_reward(self) -> bool:
        return any(phase.reads_reward for phase in self.phases)

    def split(self, budget: int, recipe: Recipe) -> list[tuple[Phase, int]]:
        """Each phase with its tokens, out of the Train block's `budget`."""
        spent = recipe.spent(budget)
        first = [max(1, round(spent * share)) for share in self.shares(recipe)]
        return list(zip(self.phases, [*first, max(1, spent - sum(first))], strict=True))

    def settings(self, recipe: Recipe) -> dict[str, object]:
        return {name: getattr(recipe, name) for phase in self.phases for name in phase.settings}


METHODS: dict[str, Method] = {}
PHASES: dict[str, Phase] = {}  # of all methods, by name


def register(method: Method) -> None:
    METHODS[method.name] = method
    PHASES.update({phase.name: phase for phase in method.phases})
    _offer_method(method.name, method.wording)


def automatic(rewards_spread: bool) -> Method:
    """What the method `auto` stands for, given whether the untrained student's rewards already differ."""
    return METHODS["grpo" if rewards_spread else "warm_start_grpo"]


def _after_a_warm_start(recipe: Recipe) -> list[float]:
    return [recipe.warm_start_share]


WARM_START = Phase(
    "warm start", "students.training.warm_start:warm_start", False, ("warm_start_optimizer", "warm_start_rate")
)
GRPO = Phase("GRPO", "students.training.grpo:grpo", True, ("grpo_rate", "group_size"))
BRANCHING = Phase(
    "branching", "students.training._branching:branching", True, ("branching_rate", "branches", "branch_rounds")
)

register(Method("warm_start", WORDINGS["warm_start"], (WARM_START,)))
register(Method("grpo", WORDINGS["grpo"], (GRPO,)))
register(Method("warm_start_grpo", WORDINGS["warm_start_grpo"], (WARM_START, GRPO), _after_a_warm_start))
register(
    Method(
        "warm_start_branching",
        Wording(
            "Warm start, then branching",
            "It first imitates the reference solution, then learns from the reward by trying other choices where it "
            "is unsure.",
        ),
        (WARM_START, BRANCHING),
        _after_a_warm_start,
    )
)
