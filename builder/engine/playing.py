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

COUNTS, COUNT_SECONDS = 50, 1  # a stage's count is written so many times, and also after so long

Mark = Callable[[Episode], dict[str, Any]]  # gives a benchmark's marking of an episode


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
    mark: Mark | None = None,
) -> Progress:
    """Store each episode as it ends, with its marking, and skip those that an earlier try graded."""
    graded = {outcome.key for outcome in episodes.outcomes(stage) if outcome.score is not None}
    progress = Progress(stage, len(assignments), len(graded))
    play_into(progress, [one for one in assignments if one.key not in graded], policy, limits, mark)
    return progress


def play_into(progress: Progress, due: Sequence[Assignment], policy: Policy, limits: Limits, mark: Mark | None) -> None:
    """Play `due`, and store each episode in the stage. Its count takes in those of other shards."""
    stage = progress.stage
    for number, episode in enumerate(play_all(due, policy, limits), 1):
        episodes.add(stage, episode, mark(episode) if mark else None)
        if number % (stage.total // COUNTS + 1) == 0 or time.time() - stage.updated_at >= COUNT_SECONDS:
            progress.advance(runs.played(stage))
        check_cancelled(stage.run_id)


def end_play(progress: Progress, **result: Any) -> None:
    """Finish a stage of play, with the count of its failed episodes."""
    progress.end(PlayResult(failed=episodes.count_failed(progress.stage), **result))
