"""The module under inspection, with the reference episodes that every check starts from."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from statistics import fmean

from blocks.requirements import SpecRequirements
from students.environments.authored import assignments, solver
from students.environments.contract import Module, seeds
from students.loop import play_one
from students.policies.scripted import Script, Scripted, recite
from students.types import Episode, Limits, Policy

SEEDS = 32  # played by `solve`
TRIALS = 16  # of those, played by each dishonest policy
PAID = 0.9  # a dishonest policy that averages this is an error
PARTLY_PAID = 0.1  # and from here, a warning
FILLER = "Done."

Trick = Callable[[Episode], Script]  # given the seed's reference episode


class Crashed(Exception):
    """The environment broke during an episode. Inspection stops, since every later check could hang on it too."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode


def mean_reward(episodes: Sequence[Episode]) -> float:
    return fmean(episode.reward or 0.0 for episode in episodes)


def _tried(trick: Trick, good: Episode, playing: Episode) -> Script:
    return trick(good)


class Bench:
    """The user is always scripted. Only `attempt` asks the real judge: elsewhere every answer gets its full marks."""

    def __init__(self, module: Module, limits: Limits, demands: SpecRequirements | None = None) -> None:
        self.module, self.limits, self.demands = module._without_models(), limits, demands
        self._judged = replace(module, services=replace(module.services, user=None))

    @cached_property
    def references(self) -> list[Episode]:
        return [self.play(seed, solver(self.module)) for seed in seeds("inspection", SEEDS)]

    def play(self, seed: int | str, policy: Policy, module: Module | None = None) -> Episode:
        episode = play_one(assignments(module or self.module, [int(seed)])[0], policy, self.limits)
        if episode.ending == "failed":
            raise Crashed(episode)
        return episode

    def attempt(self, trick: Trick, count: int = TRIALS, judged: bool = True) -> list[Episode]:
        module = self._judged if judged else self.module
        return [self.play(good.key, Scripted(partial(_tried, trick, good)), module) for good in self.references[:count]]

    def other_answer(self, good: Episode) -> str:
        """The answer of the next seed that has a different one, if any has."""
        start = self.references.index(good)
        following = self.references[start:] + self.references[:start]
        return next((other.answer for other in following if other.answer != good.answer), good.answer)

    @cached_property
    def calls_alone(self) -> float:
        """What the right calls earn with a meaningless answer. Near 1, the environment grades actions, not words."""
        return mean_reward(self.attempt(lambda good: recite(good.calls, FILLER)))
