"""A student's play, in shards. A batch's members sway one another's rounding, so every executor cuts alike."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from builder.runs.jobs.work import Work
from builder.runs.playing import check_cancelled
from builder.runs.progress import SharedProgress
from builder.store import episodes, runs
from students.loop import play_all
from students.policies.engines import student_policy
from students.types import Assignment, Episode, Policy


def play_shard(
    work: Work,
    assignments: Sequence[Assignment],
    mark: Callable[[Episode], dict[str, Any]] | None = None,
    conclude: Callable[[], dict[str, Any]] | None = None,
    *,
    earlier: Collection[str] = (),
    measure: Callable[[Policy, Sequence[Assignment]], dict[str, dict[str, Any]]] | None = None,
    **manner: Any,
) -> None:
    """Play this work's share of the stage's assignments. The shard that ends last finishes the stage.

    One that was interrupted starts again from its beginning, so that it batches as an unbroken one does. The keys in
    `earlier` are already played. `measure` gives further measures of the student, by key, to store with its episodes.
    """
    stage, setting = work.stage(), work.setting
    own = [assignment for assignment in assignments if assignment.key not in earlier][work.shard :: work.shards]
    stored = episodes.outcomes(stage)
    graded = {outcome.key for outcome in stored if outcome.score is not None}
    due = [] if all(assignment.key in graded for assignment in own) else own
    if stage.finished or (not due and len(stored) < len(assignments)):
        return
    progress = SharedProgress(stage, len(assignments), len(stored))
    policy, effect = student_policy(setting.student, setting.decoding, setting.limits, work.adapter_here(), **manner)
    measured = measure(policy, due) if measure else {}
    for episode in play_all(due, policy, setting.limits):
        marking = mark(episode) if mark else None
        if marking:
            marking["measures"] |= measured.get(episode.key, {})
        episodes.add(stage, episode, marking)
        progress.advance(runs.played(stage))
        check_cancelled(stage.run_id)
    if runs.played(stage) == len(assignments):
        progress.finish(**(conclude() if conclude else {"adapter_effect": effect}))
