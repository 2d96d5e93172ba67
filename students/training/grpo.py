"""GRPO on the environment's own reward, with one step for each batch of groups and no KL term."""

import random
from collections.abc import Iterator, Sequence
from itertools import count
from statistics import fmean

from students.environments.authored import grouped
from students.environments.contract import seeds
from students.loop import play_all
from students.rendering.tokenized import TokenizedEpisode
from students.training.learner import Course, Learner, Lesson, cost, rate_share
from students.training.movement import Pacer
from students.training.recipe import Step


def grpo(learner: Learner, course: Course) -> Iterator[Step]:
    """Play groups with the adapter as it stands, and learn from those whose rewards differ."""
    recipe, limits, pacer = course.recipe, course.limits, Pacer(learner, course.rate, course.guarded)
    size, per_step, tokens = recipe.group_size, recipe.groups_per_step, course.spent
    for number in count(len(course.taken)):
        if tokens >= course.budget:
            return
        work = grouped(course.module, seeds(f"grpo {course.seed}", per_step, start=number * per_step), size)
        with learner.playing(limits, recipe.temperature, course.seed) as policy:
            played = {episode.key: episode for episode in play_all(work, policy, limits)}
        episodes = [played[assignment.key] for assignment in work]
        tapes = [policy.tapes.get(episode.key, TokenizedEpisode()) for episode in episodes]
        groups = [[episode.reward for episode in episodes[n : n + size]] for n in range(0, len(work), size)]
        for index, group in enumerate(groups if course.shuffle_rewards else ()):
            random.Random(f"{course.seed} {number} {index}").shuffle(group)
        gains = [gain for group in groups for gain in advantages(group)]
        lessons = reinforcement(tapes, [0.0 if e.reward is None else g for e, g in zip(episodes, gains, strict=True)])
        metrics = pacer.step(lessons, rate_share(tokens, course.budget), sampled=True)
        metrics["flat_groups"] = fmean(map(_flat, groups))
        if graded := [episode.reward for episode in episodes if episode.reward is not None]:
            metrics["reward"] = fmean(graded)
        tokens += sum(cost(learner.dialect, *one) for one in zip(episodes, tapes, strict=True))
        yield Step(tokens, metrics, episodes)


def advantages(rewards: Sequence[float | None]) -> list[float]:
    """Return each reward less its group's mean. A failed episode has none.

    They are not divided by the group's deviation, which would make a scrap of partial credit count as much as success.
    """
    if _flat(rewards):
        return [0.0] * len(rewards)
    mean = fmean(reward for reward in rewards if reward is not None)
    return [0.0 if reward is None else reward - mean for reward in rewards]


def reinforcement(tapes: Sequence[TokenizedEpisode], gains: Sequence[float]) -> list[Lesson]:
    """Return a lesson for each tape that has an advantage, which is shared out over all the chosen tokens."""
    total = sum(len(tape.targets) for tape in tapes)
    return [
        Lesson(tape, [gain / total] * len(tape.targets))
        for tape, gain in zip(tapes, gains, strict=True)
        if gain and tape.targets
    ]


def _flat(rewards: Sequence[float | None]) -> bool:
    return len(set(rewards) - {None}) < 2
