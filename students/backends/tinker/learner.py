"""Training on a Tinker service. Episodes are played here, and only their tokens are sent.

The service need not report a gradient's norm, so a step's `gradient` is that of the loss by the log-probabilities.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from students.backends.tinker.policy import TinkerPolicy
from students.backends.tinker.service import Datum, Sampler, Service, Trainer
from students.rendering.renderer import Renderer
from students.rendering.tokenized import Segment, TokenizedEpisode
from students.training.learner import Lesson
from students.training.recipe import ADAM
from students.types import Limits

REMEMBERED_SECONDS = 3600


class TinkerLearner:
    """An adapter on the service. After a step is taken back, `trainer` is a new one."""

    def __init__(self, service: Service, trainer: Trainer, dialect: Renderer) -> None:
        self._service, self.trainer, self.dialect = service, trainer, dialect
        self._sampler: Sampler | None = None  # of the adapter as it stands

    def begin(self, sample: Sequence[TokenizedEpisode]) -> None:
        """The service chooses where an adapter starts."""

    def step(self, lessons: Sequence[Lesson], rate: float, *, sampled: bool = False) -> dict[str, float]:
        data, self._sampler = [datum for lesson in lessons for datum in as_data(lesson, sampled)], None
        logprobs = self.trainer.step(
            data, "importance_sampling" if sampled else "cross_entropy", learning_rate=rate, **ADAM
        )
        weights = [weight for datum in data for weight in datum.inputs["advantages" if sampled else "weights"]]
        pairs = zip(weights, (value for row in logprobs for value in row), strict=True)
        return {"loss": -sum(weight * logprob for weight, logprob in pairs), "gradient": math.hypot(*weights)}

    def remember(self) -> None:
        self._kept = self.trainer.save_state(REMEMBERED_SECONDS)

    def take_back(self) -> None:
        self.trainer, self._sampler = self._service.trainer_from(self._kept, with_optimizer=True), None

    def logprobs(self, tapes: Sequence[TokenizedEpisode], *, sampled: bool = False) -> list[float]:
        return [value for tape in tapes for value in _at_targets(self._current(), tape)]

    def untrained_logprobs(self, tape: TokenizedEpisode) -> list[float]:
        return list(_at_targets(self._service.sampler(), tape))

    @contextmanager
    def playing(self, limits: Limits, temperature: float, seed: int) -> Iterator[TinkerPolicy]:
        yield TinkerPolicy(self._current(), self.dialect, limits, temperature=temperature, seed=seed, keep_tapes=True)

    def _current(self) -> Sampler:
        self._sampler = self._sampler or self.trainer.sampler()
        return self._sampler


def as_data(lesson: Lesson, sampled: bool = False) -> list[Datum]:
    """Return a datum for each segment that has targets. `sampled` ones carry the log-probabilities that they had."""
    data, weights = [], iter(lesson.weights)
    for segment in (segment for segment in lesson.tape.segments if segment.targets):
        own, logprobs = [next(weights) for _ in segment.targets], [target.logprob for target in segment.targets]
        data.append(_datum(segment, advantages=own, logprobs=logprobs) if sampled else _datum(segment, weights=own))
    return data


def _at_targets(sampler: Sampler, tape: TokenizedEpisode) -> Iterator[float]:
    for segment in (segment for segment in tape.segments if segment.targets):
        values = sampler.logprobs(segment.ids[: segment.targets[-1].position + 1])
        yield from (values[target.position - 1] for target in segment.targets)


def _datum(segment: Segment, **by_target: list[float]) -> Datum:
    """The segment up to its last target, with each target's values at its place and zeros elsewhere."""
    end = segment.targets[-1].position
    inputs = {name: [0.0] * end for name in by_target}
    for name, values in by_target.items():
        for target, value in zip(segment.targets, values, strict=True):
            inputs[name][target.position - 1] = value
    return Datum(segment.ids[: end + 1], inputs)
