"""The warm start: supervised LoRA training on the episodes that `solve` plays."""

import math
from collections.abc import Iterator
from itertools import count

from students.environments.authored import reference_episode
from students.environments.contract import Module, seeds
from students.environments.derivable import Derivation
from students.rendering.renderer import Renderer
from students.rendering.tokenized import TokenizedEpisode
from students.training.demonstrations import Demonstrations
from students.training.learner import Course, Learner, Lesson, cost, rate_share
from students.training.movement import Pacer
from students.training.recipe import Step
from students.types import EnvironmentFault, Episode, Limits

MAX_MISSES = 50  # seeds in a row with no usable demonstration


def warm_start(learner: Learner, course: Course) -> Iterator[Step]:
    """Imitate one episode a step, or as many as keep the steps within the learner's `most_steps`."""
    pacer = Pacer(learner, course.rate, course.guarded)
    shown = list(demonstrations(learner.dialect, course.module, course.budget, course.limits, course.seed))
    learner.begin([tape for _, tape in shown])
    tokens, size = course.spent, math.ceil(len(shown) / (learner.most_steps or len(shown)))
    for first in range(size * len(course.taken), len(shown), size):
        batch = shown[first : first + size]
        metrics = pacer.step([imitation(tape, len(batch)) for _, tape in batch], rate_share(tokens, course.budget))
        tokens += sum(cost(learner.dialect, episode, tape) for episode, tape in batch)
        yield Step(tokens, metrics, [episode for episode, _ in batch])


def imitation(tape: TokenizedEpisode, batch: int = 1) -> Lesson:
    """Return the lesson whose loss is the weighted mean over a demonstration's targets, as one of a `batch`."""
    total = batch * sum(target.weight for target in tape.targets)
    return Lesson(tape, [target.weight / total for target in tape.targets])


def demonstrations(
    dialect: Renderer, module: Module, budget: int, limits: Limits, seed: int
) -> Iterator[tuple[Episode, TokenizedEpisode]]:
    """Episodes that earn 1, fit the token limit and can be learnt from. The last one may cross the budget."""
    misses = 0
    for episode in module.shuffled(seed) if isinstance(module, Demonstrations) else _solutions(module, limits, seed):
        tape = dialect.demonstration(episode) if episode else TokenizedEpisode()
        if episode and tape.targets and tape.length <= limits.max_tokens:
            budget, misses = budget - cost(dialect, episode, tape), 0
            yield episode, tape
        elif (misses := misses + 1) == MAX_MISSES:
            raise EnvironmentFault(f"On {MAX_MISSES} seeds in a row, {_shortfall(module)} within the token limit.")
        if budget <= 0:
            return


def _solutions(module: Module, limits: Limits, seed: int) -> Iterator[Episode | None]:
    """The module's own solution of each training seed in turn, or None where that is not fit to imitate."""
    derivations: dict[str, Derivation] = {}  # by source, since a curriculum has several
    for number in count():
        [drawn] = seeds(f"warm start {seed}", 1, start=number)
        own, episode = module.for_seed(drawn), reference_episode(module, drawn, limits)
        if own.sees_world and own.source not in derivations:
            derivations[own.source] = Derivation(own, limits)
        hidden = own.sees_world and derivations[own.source].hidden_words(episode)
        yield episode if episode.reward == 1 and not hidden else None


def _shortfall(module: Module) -> str:
    if isinstance(module, Demonstrations):
        return "no demonstration was"
    return (
        "reference() earned 1 on no episode that a student could have written"
        if module.sees_world
        else "solve() did not earn 1"
    )
