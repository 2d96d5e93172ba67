"""A stage that plays episodes."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from builder.engine.progress import Progress
from builder.engine.stages import PlayResult
from builder.store import episodes, runs
from builder.store.tables import Stage
from students.loop import play_all
from students.types import Assignment, Episode, Limits, Policy

COUNT_SECONDS = 1  # between writes of a stage's count, which is only for show


class Cancelled(Exception):
    """The user asked the run to stop."""


def check_cancelled(run_id: str) -> None:
    if runs.cancel_requested(run_id):
        raise Cancelled


def play_stage(
    stage: Stage,
    assignments: Sequence[Assignment],
    policy: Policy,
    limits: Limits,
    mark: Callable[[Episode], dict[str, Any]] | None = None,
) -> Progress:
    """Store each episode as it ends, with its marking, and skip those that an earlier try graded."""
    graded = {outcome.key for outcome in episodes.outcomes(stage) if outcome.score is not None}
    progress, done = Progress(stage, len(assignments), len(graded)), len(graded)
    try:
        for episode in play_all([a for a in assignments if a.key not in graded], policy, limits):
            episodes.add(stage, episode, mark(episode) if mark else None)
            done += 1
            if time.time() - stage.updated_at >= COUNT_SECONDS:
                progress.advance(done)
            check_cancelled(stage.run_id)
    finally:
        progress.advance(done)
    return progress


def end_play(progress: Progress, **result: Any) -> None:
    """Finish a stage of play, with the count of its failed episodes."""
    progress.end(PlayResult(failed=episodes.count_failed(progress.stage), **result))
