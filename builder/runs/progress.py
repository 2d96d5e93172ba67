"""Recording how far a stage has got, and estimating the time left."""

import time
from collections.abc import Sequence
from typing import Any

from builder.runs.stages import Result, StageKind, kind_of
from builder.store import runs
from builder.store.tables import Stage

MAX_POINTS = 400  # of a curve; beyond it, every other point is dropped
EPISODE_IN_TOKENS = 450  # until both have been timed, an episode counts as training on this many tokens


class Progress:
    """Starts the stage. Training counts tokens; other stages count episodes or attempts."""

    def __init__(self, stage: Stage, total: int = 1, done: int = 0) -> None:
        self.stage, self._done_before = stage, done
        stage.started_at, stage.total, stage.curve, stage.seconds_left = time.time(), total, [], None
        self.advance(done)

    def advance(self, done: int, point: dict[str, float] | None = None) -> None:
        stage = self.stage
        stage.done, stage.updated_at = min(done, stage.total), time.time()
        if stage.done > self._done_before and stage.started_at:
            pace = (stage.updated_at - stage.started_at) / (stage.done - self._done_before)
            stage.seconds_left = pace * (stage.total - stage.done)
        if point:
            stage.curve = [*(stage.curve[::2] if len(stage.curve) >= MAX_POINTS else stage.curve), point]
        self._store()

    def end(self, result: Result, error: str | None = None) -> Stage:
        """Finish the stage: as done, or with an `error` as refused, or as failed if the result says `retry`."""
        return self.finish(error, **result.store(self.stage).result)

    def finish(self, error: str | None = None, **result: Any) -> Stage:
        """As `end`, with the result in its stored form."""
        self.stage.finished, self.stage.error, self.stage.result = True, error, result
        self.advance(self.stage.total)
        return self.stage

    def _store(self) -> None:
        runs.put(self.stage)


class SharedProgress(Progress):
    """Of a planned stage whose shards are played at once."""

    def _store(self) -> None:
        runs.advance(self.stage)


def seconds_left(stages: Sequence[Stage]) -> float | None:
    """For all the model work that is planned, at the pace so far. None until some of it has been done."""
    work = [(s, 1 if kind_of(s.name) is StageKind.TRAINING else EPISODE_IN_TOKENS) for s in stages if s.fingerprint]
    timed = [(s, unit) for s, unit in work if s.started_at and s.done and not Result.of(s).reused_from]
    if not timed:
        return None

    def pace(unit: int) -> float:
        alike = [(s, own) for s, own in timed if own == unit] or timed
        return sum(s.updated_at - (s.started_at or 0) for s, _ in alike) / sum(s.done * own for s, own in alike) * unit

    paces = {unit: pace(unit) for unit in (1, EPISODE_IN_TOKENS)}
    running = sum(1 for s, _ in work if s.started_at and not s.finished)
    return sum((s.total - s.done) * paces[unit] for s, unit in work if not s.finished) / max(1, running)


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    return (
        f"{seconds:.0f} s"
        if seconds < 90
        else f"{minutes} min"
        if minutes < 90
        else f"{minutes // 60} h {minutes % 60} min"
    )
