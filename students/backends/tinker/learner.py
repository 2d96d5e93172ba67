"""Training on a Tinker service. Episodes are played here, and only their tokens are sent.

The service need not report a gradient's norm, so a step's `gradient` is that of the loss by the log-probabilities.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from students.backends.tinker.policy import TinkerPolicy
from students.backends.tinker.service import Datum, Pending, Sampler, Service, Trainer
from students.rendering.renderer import Renderer
from students.rendering.tokenized import Segment, TokenizedEpisode
from students.training.learner import Lesson
from students.training.recipe import ADAM
from students.types import Limits

REMEMBERED_SECONDS = 3600  # the shortest that the service takes


class TinkerLearner:
    """An adapter on the service. After a step is taken back, `trainer` is a new one."""

    most_steps: int | None = 100  # each takes a cycle of the service's, however few tokens it has

    def __init__(self, service: Service, trainer: Trainer, dialect: Renderer) -> None:
        self._service, self.trainer, self.dialect = service, trainer, dialect
        self._sampler: Sampler | None = None  # of the adapter as it stands

    def begin(self, sample: Sequence[TokenizedEpisode]) -> None:
        """The service chooses where an adapter starts."""

    def step(self, lessons: Sequence[Lesson], rate: float, *, sampled: bool = False) -> dict[str, float]:
        return self._send_step(lessons, rate, sampled)()

    def trial_step(
        self, lessons: Sequence[Lesson], rate: float, watched: Sequence[TokenizedEpisode], *, sampled: bool = False
    ) -> tuple[dict[str, float], list[float]]:
        saved, metrics = self.trainer.save_state(REMEMBERED_SECONDS), self._send_step(lessons, rate, sampled)
        after, self._kept = self.logprobs(watched, sampled=sampled), saved()
        return metrics(), after

    def take_back(self) -> None:
        self.trainer, self._sampler = self._service.trainer_from(self._kept, with_optimizer=True), None

    def logprobs(self, tapes: Sequence[TokenizedEpisode], *, sampled: bool = False) -> list[float]:
        """Sampled tokens are read by a sampler, since a trainer's arithmetic differs a little from it."""
        return _at_targets(self._current() if sampled else self.trainer, tapes)

    def untrained_logprobs(self, tape: TokenizedEpisode) -> list[float]:
        return _at_targets(self._service.sampler(), [tape])

    @contextmanager
    def playing(self, limits: Limits, temperature: float, seed: int) -> Iterator[TinkerPolicy]:
        yield TinkerPolicy(self._current(), self.dialect, limits, temperature=temperature, seed=seed, keep_tapes=True)

    def _send_step(self, lessons: Sequence[Lesson], rate: float, sampled: bool) -> Pending[dict[str, float]]:
        data, self._sampler = [datum for lesson in lessons for datum in as_data(lesson, sampled)], None
        sent = self.trainer.step(
            data, "importance_sampling" if sampled else "cross_entropy", learning_rate=rate, **ADAM
        )
        weights = [weight for datum in data for weight in datum.inputs["advantages" if sampled else "weights"]]

        def metrics() -> dict[str, float]:
            pairs = zip(weights, (value for row in sent() for value in row), strict=True)
            return {"loss": -sum(weight * logprob for weight, logprob in pairs), "gradient": math.hypot(*weights)}

        return metrics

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


def _at_targets(reader: Sampler | Trainer, tapes: Sequence[TokenizedEpisode]) -> list[float]:
    segments = [segment for tape in tapes for segment in tape.segments if segment.targets]
    rows = reader.logprobs([segment.ids[: segment.targets[-1].position + 1] for segment in segments])
    return [row[target.position - 1] for segment, row in zip(segments, rows, strict=True) for target in segment.targets]


def _datum(segment: Segment, **by_target: list[float]) -> Datum:
    """The segment up to its last target, with each target's values at its place and zeros elsewhere."""
    end = segment.targets[-1].position
    inputs = {name: [0.0] * end for name in by_target}
    for name, values in by_target.items():
        for target, value in zip(segment.targets, values, strict=True):
            inputs[name][target.position - 1] = value
    return Datum(segment.ids[: end + 1], inputs)
