"""The warm start and GRPO on a Tinker service. Episodes are played here, and only their tokens are sent.

The service need not report a gradient's norm, so a step's `gradient` is that of the loss by the log-probabilities. It
is zero just when the step had nothing to learn from.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from students._tinker.policy import TinkerPolicy
from students._tinker.service import Datum, Trainer
from students.environments.authored import grouped
from students.environments.contract import Module, seeds
from students.loop import play_all
from students.policies.dialect import Dialect
from students.policies.tape import Segment, Tape
from students.training.grpo import SHORTEST_EPISODE, _flat
from students.training.recipe import Recipe, Step
from students.training.warm_start import demonstrations
from students.types import Limits

# Adam's settings, as in the local trainers.
_WARM_START = {"beta1": 0.8, "beta2": 0.99, "eps": 1e-8, "grad_clip_norm": 0.3}
_GRPO = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "grad_clip_norm": 1.0}


@dataclass(frozen=True)
class Training:
    """One phase's inputs. Each method takes a trainer and the steps already `taken`, and yields the rest."""

    dialect: Dialect
    module: Module
    budget: int
    recipe: Recipe
    limits: Limits
    seed: int
    shuffle_rewards: bool = False

    def warm_start(self, trainer: Trainer, taken: list[Step]) -> Iterator[Step]:
        """One demonstration a step. The rate falls to nothing over the last two fifths of them."""
        shown = list(demonstrations(self.dialect, self.module, self.budget, self._short_limits(), self.seed))
        tokens = taken[-1].tokens if taken else 0
        for number, (episode, tape) in list(enumerate(shown))[len(taken) :]:
            data, tokens = imitation(tape), tokens + tape.length
            rate = self.recipe.warm_start_rate * min(1, (len(shown) - number) / max(1, len(shown) * 2 // 5))
            logprobs = trainer.step(data, "cross_entropy", learning_rate=rate, **_WARM_START)
            pairs = list(zip(_joined(data, "weights"), (value for row in logprobs for value in row), strict=True))
            loss = -sum(weight * logprob for weight, logprob in pairs)
            yield Step(tokens, {"loss": loss, "gradient": math.hypot(*_joined(data, "weights"))}, [episode])

    def grpo(self, trainer: Trainer, taken: list[Step]) -> Iterator[Step]:
        """Play groups with the adapter as it stands, and take one step on those whose rewards differ."""
        size, count, sampler = self.recipe.group_size, self.recipe.groups_per_step, None
        number, tokens = len(taken), taken[-1].tokens if taken else 0
        while tokens < self.budget:
            work = grouped(self.module, seeds(f"grpo {self.seed}", count, start=number * count), size)
            sampler = sampler or trainer.sampler()
            policy = TinkerPolicy(sampler, self.dialect, self.limits, temperature=1, seed=self.seed, keep_tapes=True)
            played = {episode.key: episode for episode in play_all(work, policy, self.limits)}
            episodes = [played[assignment.key] for assignment in work]
            tapes = [policy.tapes.get(episode.key, Tape()) for episode in episodes]
            groups = [[episode.reward for episode in episodes[n : n + size]] for n in range(0, len(work), size)]
            for index, group in enumerate(groups if self.shuffle_rewards else ()):
                random.Random(f"{self.seed} {number} {index}").shuffle(group)
            gains = [gain for group in groups for gain in advantages(group)]
            data = reinforcement(tapes, [0.0 if e.reward is None else g for e, g in zip(episodes, gains, strict=True)])
            metrics = {"flat_groups": fmean(map(_flat, groups)), "loss": 0.0}
            if data:
                logprobs = trainer.step(data, "importance_sampling", learning_rate=self.recipe.grpo_rate, **_GRPO)
                now = (value for row in logprobs for value in row)
                terms = zip(_joined(data, "advantages"), now, _joined(data, "logprobs"), strict=True)
                metrics["loss"], sampler = -sum(gain * math.exp(new - old) for gain, new, old in terms), None
            if graded := [episode.reward for episode in episodes if episode.reward is not None]:
                metrics["reward"] = fmean(graded)
            number, tokens = number + 1, tokens + sum(max(tape.length, SHORTEST_EPISODE) for tape in tapes)
            yield Step(tokens, metrics | {"gradient": math.hypot(*_joined(data, "advantages"))}, episodes)

    def _short_limits(self) -> Limits:
        longest = min(self.limits.max_tokens, self.recipe.longest_demonstration or self.limits.max_tokens)
        return self.limits.model_copy(update={"max_tokens": longest})


def advantages(rewards: Sequence[float | None]) -> list[float]:
    """Return each reward's distance from its group's mean, in standard deviations. A failed episode has none."""
    if _flat(rewards):
        return [0.0] * len(rewards)
    known = [reward for reward in rewards if reward is not None]
    return [0.0 if reward is None else (reward - fmean(known)) / (stdev(known) + 1e-4) for reward in rewards]


def imitation(tape: Tape) -> list[Datum]:
    """A datum for each segment. The service sums its loss, so the weights add up to 1."""
    total = sum(target.weight for target in tape.targets)
    return [_datum(s, weights=[target.weight / total for target in s.targets]) for s in tape.segments if s.targets]


def reinforcement(tapes: Sequence[Tape], gains: Sequence[float]) -> list[Datum]:
    """A datum for each segment of each tape that has an advantage, which is shared out over all the chosen tokens."""
    total = sum(len(tape.targets) for tape in tapes)
    return [
        _datum(s, advantages=[gain / total] * len(s.targets), logprobs=[target.logprob for target in s.targets])
        for tape, gain in zip(tapes, gains, strict=True)
        for s in tape.segments
        if gain and s.targets
    ]


def _datum(segment: Segment, **by_target: list[float]) -> Datum:
    """The segment up to its last target, with each target's values at its place and zeros elsewhere."""
    end = segment.targets[-1].position
    inputs = {name: [0.0] * end for name in by_target}
    for name, values in by_target.items():
        for target, value in zip(segment.targets, values, strict=True):
            inputs[name][target.position - 1] = value
    return Datum(segment.ids[: end + 1], inputs)


def _joined(data: Sequence[Datum], name: str) -> list[float]:
    return [value for datum in data for value in datum.inputs[name]]
