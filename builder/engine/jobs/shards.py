"""A student's play, in shards. A batch's members sway one another's rounding, so every executor cuts alike."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from builder.engine.jobs.backends import policy_for
from builder.engine.jobs.revisions import require_revision
from builder.engine.jobs.work import Work
from builder.engine.playing import Mark, end_play, play_into
from builder.engine.progress import SharedProgress
from builder.store import episodes, runs
from students.types import Assignment, Episode, Policy


def play_shard(
    work: Work,
    assignments: Sequence[Assignment],
    mark: Mark | None = None,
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
    if stage.finished:
        return
    due, stored = _due(work, assignments, earlier), runs.played(stage)
    if not due and stored < len(assignments):
        return
    progress = SharedProgress(stage, len(assignments), stored)
    policy, effect = policy_for(work, **manner)
    require_revision(setting.student, work.revision)
    measured = measure(policy, due) if measure else {}

    def marked(episode: Episode) -> dict[str, Any]:
        marking = mark(episode) if mark else {}
        return marking and marking | {"measures": marking["measures"] | measured.get(episode.key, {})}

    play_into(progress, due, policy, setting.limits, marked)
    if runs.played(stage) < len(assignments):
        return
    if conclude:
        progress.finish(**conclude())
    else:
        end_play(progress, adapter_effect=effect)


def _due(work: Work, assignments: Sequence[Assignment], earlier: Collection[str]) -> list[Assignment]:
    """All of the shard's share unless all of it is stored, and its share of what an earlier look lost."""
    fresh = [one for one in assignments if one.key not in earlier] if earlier else assignments
    before = [one for one in assignments if one.key in earlier] if earlier else []
    own, past = (list(some[work.shard :: work.shards]) for some in (fresh, before))
    stored = episodes.stored_keys(work.stage(), [one.key for one in own + past])
    if work.setting.tinker:  # the service makes its own batches, and each episode is paid for
        own = [one for one in own if one.key not in stored]
    return own * any(one.key not in stored for one in own) + [one for one in past if one.key not in stored]
