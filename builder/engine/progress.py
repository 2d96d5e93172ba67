"""Recording how far a stage has got, and estimating the time left."""

import time
from collections.abc import Collection, Sequence
from typing import Any

from builder.engine.stages import MethodResult, PreflightResult, Result, of_kind
from builder.store import runs
from builder.store.keys import StageKind
from builder.store.tables import Stage
from students.training.methods import WARM_START

MAX_POINTS = 400  # of a curve; beyond it, every other point is dropped
EPISODE_TOKENS = 300  # what an episode is taken to cost a budget, until that is measured
# Until it has been timed itself, work is taken to need this share of the time of a warm start on as many tokens.
_SHARES: dict[str, float] = {StageKind.GENERAL: 0.15, StageKind.HELD_OUT: 0.4}
_PLAY_SHARE, _REWARD_SHARE = 0.3, 0.6
# A GPU takes a warm start's step in the same time however long its episode is, but writes token by token. There those
# shares hold for episodes of this many tokens, and grow with the length.
_GPU_EPISODE_TOKENS = 100


class Progress:
    """Starts the stage. Training counts tokens; other stages count episodes or attempts."""

    def __init__(self, stage: Stage, total: int = 1, done: int = 0) -> None:
        self.stage, self._done_before = stage, done
        stage.started_at = stage.updated_at = time.time()
        stage.total, stage.curve, stage.seconds_left = total, [], None
        stage.seconds = stage.seconds if done else 0.0
        self.advance(done)

    def advance(self, done: int, point: dict[str, float] | None = None) -> None:
        stage, last = self.stage, self.stage.updated_at
        stage.done, stage.updated_at = min(done, stage.total), time.time()
        if stage.done > self._done_before and stage.started_at:
            pace = (stage.updated_at - stage.started_at) / (stage.done - self._done_before)
            stage.seconds_left = pace * (stage.total - stage.done)
        if point:
            stage.curve = [*(stage.curve[::2] if len(stage.curve) >= MAX_POINTS else stage.curve), point]
        self._store(stage.updated_at - last)

    def end(self, result: Result, error: str | None = None) -> Stage:
        """Finish the stage: as done, or with an `error` as refused, or as failed if the result says `retry`."""
        return self.finish(error, **result.store(self.stage).result)

    def finish(self, error: str | None = None, **result: Any) -> Stage:
        """As `end`, with the result in its stored form."""
        self.stage.finished, self.stage.error, self.stage.result = True, error, result
        self.advance(self.stage.total)
        return self.stage

    def _store(self, seconds: float) -> None:
        self.stage.seconds += seconds
        runs.put(self.stage)


class SharedProgress(Progress):
    """Of a planned stage whose shards are played at once."""

    def _store(self, seconds: float) -> None:
        runs.advance(self.stage, seconds)


def seconds_left(stages: Sequence[Stage], lanes: Collection[str] | None = None, parts: int = 1) -> float | None:
    """Estimate the time for the model work that is planned, in all lanes or in these. None until some is timed.

    Each kind of work goes at its own pace so far, or else at that of the rest. A stage counts from its middle, since
    its beginning is mostly loading. Of `parts` runs that take turns, each with no plan yet counts as an average one.
    """
    methods = of_kind(list(stages), StageKind.METHOD)
    measured = [MethodResult.of(stage) for stage in methods if stage.finished] or [MethodResult()]
    tokens, work = measured[-1].episode_tokens or EPISODE_TOKENS, [stage for stage in stages if stage.fingerprint]
    timed = [stage for stage in work if stage.seconds and stage.done and 2 * stage.done >= stage.total]
    if not timed:
        return None

    machines = [PreflightResult.of(stage).machine for stage in of_kind(list(stages), StageKind.PREFLIGHT)]
    on_a_gpu = any(machine and machine.device == "cuda" for machine in machines)
    writing = tokens / _GPU_EPISODE_TOKENS if on_a_gpu else 1

    def size(stage: Stage) -> float:
        if stage.kind == StageKind.TRAINING:
            return 1 if stage.name == WARM_START.name else writing * _REWARD_SHARE
        return writing * tokens * _SHARES.get(stage.kind, _PLAY_SHARE)

    def pace(name: str) -> float:
        alike = [stage for stage in timed if stage.name == name] or timed
        return sum(stage.seconds for stage in alike) / sum(stage.done * size(stage) for stage in alike)

    due = [stage for stage in work if not stage.finished and (lanes is None or stage.lane in lanes)]
    paces = {name: pace(name) for name in {stage.name for stage in work}}
    at_once = max(1, measured[-1].workers or sum(bool(stage.started_at) for stage in work if not stage.finished))
    seconds = sum((stage.total - stage.done) * size(stage) * paces[stage.name] for stage in due)
    planned = len({stage.run_id for stage in work})
    later = max(0, parts / planned - 1) * sum(stage.total * size(stage) * paces[stage.name] for stage in work)
    return seconds / max(1, min(at_once, len(due))) + later / at_once


def seconds_to_grow(stages: list[Stage], questions: float, students: float) -> float:
    """Return one worker's time for so many times the questions and the students, at this run's pace."""
    each, scoring = (
        sum(stage.seconds for stage in of_kind(stages, *kinds) if stage.fingerprint)
        for kinds in (
            (StageKind.TRAINING, StageKind.HELD_OUT, StageKind.GENERAL),
            (StageKind.GOLDEN, StageKind.SAMPLED),
        )
    )
    return each * (students - 1) + scoring * (questions * students - 1)


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    return (
        f"{seconds:.0f} s"
        if seconds < 90
        else f"{minutes} min"
        if minutes < 90
        else f"{minutes // 60} h {minutes % 60} min"
    )
