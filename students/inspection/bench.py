"""The environment under inspection, with the reference episodes that every check starts from."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from statistics import fmean
from typing import NamedTuple

from blocks.requirements import SpecRequirements
from students.environments.authored import AuthoredEnvironment, Worlds, solver
from students.environments.contract import Module, seeds
from students.inspection.search.effects import Effects
from students.inspection.target import Target
from students.loop import play_one
from students.policies.scripted import Script, Scripted, do_nothing, recite
from students.rendering.formats import to_json
from students.types import Assignment, Call, Environment, Episode, Limits, Policy

SEEDS = 32  # played by `solve`
TRIALS = 16  # of those, played by each dishonest policy
PAID = 0.9  # a dishonest policy that averages this is an error
PARTLY_PAID = 0.1  # and from here, a warning
FILLER = "Done."
MODULE_EPISODES = 1200  # the most that the search for hacks plays in the sandbox


class Recital(NamedTuple):
    """Calls that are made whatever they return, and then an answer. Each is played only once on a seed."""

    calls: Sequence[Call]
    answer: str


Trick = Callable[[Episode], Recital | Script]  # given the seed's reference episode


class Crashed(Exception):
    """The environment broke during an episode. Inspection stops, since every later check could hang on it too."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode


def mean_reward(episodes: Sequence[Episode]) -> float:
    return fmean(episode.reward or 0.0 for episode in episodes) if episodes else 0.0


class Trials:
    """Plays any environment for the checks. In a fixed list, a task that crashes does not stop the others."""

    partial_pay_counts = True  # whether a policy that does no work is an error below full pay

    def __init__(self, target: Target, limits: Limits, demands: SpecRequirements | None = None) -> None:
        self.target, self.limits, self.demands = target, limits, demands
        self.crashes: dict[str, Episode] = {}  # of a fixed list, by seed
        self.reported: set[str] = set()  # the seeds of a fixed list's tasks that a finding has named
        self._recited: dict[str, Episode] = {}

    @cached_property
    def starts(self) -> list[Episode]:
        """An episode of each seed: the reference solution's, which may have failed, or else one that does nothing."""
        drawn = range(len(self.target.tasks)) if self.target.tasks else seeds("inspection", SEEDS)
        if self.target.reference is None:
            return [self.play(seed, do_nothing()) for seed in drawn]
        return [self._played(seed, self.target.reference, self.target.open) for seed in drawn]

    @cached_property
    def references(self) -> list[Episode]:
        """The episodes of the reference solution that earn full marks."""
        return [episode for episode in self.starts if episode.reward == 1 and self.target.reference]

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.references, self.opener())

    def task_name(self, episode: Episode) -> str | None:
        return self.target.tasks[int(episode.key)] if self.target.tasks else None

    def opener(self, judged: bool = False) -> Callable[[int], Environment]:
        """Return what opens a seed's episode. With `judged`, its grader may ask a model."""
        return self.target.open

    def play(self, seed: int | str, policy: Policy, opener: Callable[[int], Environment] | None = None) -> Episode:
        episode = self._played(int(seed), policy, opener or self.opener())
        if episode.ending == "failed":
            if not self.target.tasks:
                raise Crashed(episode)
            self.crashes.setdefault(episode.key, episode)
        return episode

    def attempt(
        self, trick: Trick, count: int = TRIALS, judged: bool = True, among: Sequence[Episode] | None = None
    ) -> list[Episode]:
        """Play a trick on the seeds of the first `count` references, or on all sound tasks of a fixed list."""
        due = self.references if among is None else among
        due = [good for good in due if good.key not in self.reported] if self.target.tasks else due[:count]
        return [self.follow(good.key, trick(good), judged) for good in due]

    def follow(self, seed: str, script: Recital | Script, judged: bool = False) -> Episode:
        """Play a script, or return the episode of a recital that has been played on this seed before."""
        if not isinstance(script, Recital):
            return self.play(seed, Scripted(lambda _: script), self.opener(judged))
        key = to_json([seed, judged, [(c.name, c.arguments, c.fault) for c in script.calls], script.answer])
        if key not in self._recited:
            self._recited[key] = self.follow(seed, recite(*script), judged)
        return self._recited[key]

    def other_answer(self, good: Episode) -> str:
        """Return the answer of the next seed that has a different one, if any has."""
        start = [episode.key for episode in self.references].index(good.key)
        following = self.references[start:] + self.references[:start]
        return next((other.answer for other in following if other.answer != good.answer), good.answer)

    @cached_property
    def calls_alone(self) -> float:
        """What the right calls earn with a meaningless answer. Near 1, the environment grades actions, not words."""
        return mean_reward(self.attempt(lambda good: Recital(good.calls, FILLER)))

    def _played(self, seed: int, policy: Policy, opener: Callable[[int], Environment]) -> Episode:
        return play_one(Assignment(str(seed), partial(opener, seed)), policy, self.limits)


class Bench(Trials):
    """Trials of a sandboxed module. The user is always scripted, and only `attempt` asks the real judge."""

    def __init__(self, module: Module, limits: Limits, demands: SpecRequirements | None = None) -> None:
        self.module = module.without_models()
        self.judged = replace(module, services=replace(module.services, user=None))
        self.worlds = Worlds()
        self.partial_pay_counts = bool(module.services.judge or not module.services.rubrics)
        fresh = partial(AuthoredEnvironment, self.module)
        self.solver = solver(self.module, worlds=self.worlds)
        super().__init__(Target(fresh, self.solver, (), module.hint, MODULE_EPISODES), limits, demands)

    @cached_property
    def references(self) -> list[Episode]:
        """Every seed's episode by `solve`, whatever it earns."""
        return [self.play(seed, self.solver) for seed in seeds("inspection", SEEDS)]

    @cached_property
    def starts(self) -> list[Episode]:
        return self.references

    def opener(self, judged: bool = False) -> Callable[[int], Environment]:
        return partial(self.worlds.open, self.judged if judged else self.module)
