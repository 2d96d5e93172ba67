"""What a method of training needs of a back end. The same loops then train on this machine and on a service."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

from students.environments.contract import Module
from students.policies.local.engines import TapedPolicy
from students.rendering.renderer import Renderer
from students.rendering.tokenized import TokenizedEpisode
from students.training.recipe import Recipe, Step
from students.types import Episode, Limits

SHORTEST_EPISODE = 16  # tokens that an episode costs at least, so that a budget always ends
DECAY_SHARE = 0.4  # of a budget, over which the rate falls


@dataclass(frozen=True)
class Lesson:
    """An episode to learn from. The loss is minus the sum of each target's log-probability times its weight."""

    tape: TokenizedEpisode
    weights: Sequence[float]


class Learner(Protocol):
    """One adapter in training, with its optimiser."""

    dialect: Renderer
    most_steps: int | None  # of a warm start, whose episodes then share steps. None for one episode a step

    def begin(self, sample: Sequence[TokenizedEpisode]) -> None:
        """Fit the adapter's steps to episodes like these, where the back end can. Only the first call counts."""

    def step(self, lessons: Sequence[Lesson], rate: float, *, sampled: bool = False) -> dict[str, float]:
        """Take one optimiser step, and return its `loss` and the norm of its `gradient`.

        `sampled` says that the student played these episodes itself, at the recipe's temperature.
        """

    def trial_step(
        self, lessons: Sequence[Lesson], rate: float, watched: Sequence[TokenizedEpisode], *, sampled: bool = False
    ) -> tuple[dict[str, float], list[float]]:
        """Take a step that can be taken back. Return its metrics, and the `logprobs` of `watched` after it."""

    def take_back(self) -> None:
        """Return the adapter and its optimiser to where they stood before the last trial step."""

    def logprobs(self, tapes: Sequence[TokenizedEpisode], *, sampled: bool = False) -> list[float]:
        """Return the log-probability of every target of these tapes, in order. `sampled` is as in `step`."""

    def untrained_logprobs(self, tape: TokenizedEpisode) -> list[float]:
        """Return the log-probability of every target, without the adapter."""

    def playing(self, limits: Limits, temperature: float, seed: int) -> AbstractContextManager[TapedPolicy]:
        """Return the student as it stands, as a policy."""


@dataclass(frozen=True)
class Course:
    """What one phase of training is given."""

    module: Module
    budget: int  # tokens, as `cost` counts them. The last step may cross it
    recipe: Recipe
    limits: Limits
    seed: int
    rate: float
    guarded: bool = False  # a step that moves the student too far is taken back, since the user did not set the rate
    shuffle_rewards: bool = False
    taken: Sequence[Step] = ()  # the steps before a checkpoint that it goes on from

    @property
    def spent(self) -> int:
        return self.taken[-1].tokens if self.taken else 0


Train = Callable[[Learner, Course], Iterator[Step]]  # a phase's function


def cost(dialect: Renderer, episode: Episode, tape: TokenizedEpisode) -> int:
    """Return what an episode costs a budget: its longest context, less the instruction and the tools' descriptions."""
    preamble = dialect.context(Episode(key="", instruction=episode.instruction, tools=episode.tools))
    return max(SHORTEST_EPISODE, tape.length - _length(dialect, preamble))


@lru_cache(16)
def _length(dialect: Renderer, text: str) -> int:
    return len(dialect.tokenizer.encode(text, add_special_tokens=False))


def rate_share(spent: int, budget: int) -> float:
    """Return the share of the rate for a step that begins at `spent` tokens. It falls to zero at the budget's end."""
    return min(1.0, (1 - spent / budget) / DECAY_SHARE)
