"""A study's plan: every environment is written, then every student trained, and only then is any one scored."""

from functools import partial
from typing import Literal

from blocks.support.errors import TeachbackError
from builder.contest import conduct as contest
from builder.engine import children, session
from builder.engine.copying import copy_stage
from builder.engine.stages import Result, of_kind
from builder.engine.status import awaited_replies
from builder.store import runs
from builder.store.keys import StageKind
from builder.store.tables import Run
from builder.study.creation import contests_by_project


def conduct(own: session.Session) -> str:
    """Take the study as far as it goes, and return the status in which it ends."""
    parts = contests_by_project(own.run.id)
    every = [run for part in parts for run in part]
    advance = partial(_advance, own)
    while waiting := [first for first, *_ in parts if advance(first, "written") == "waiting"]:
        if all(awaited_replies(run.id) for run in waiting):  # otherwise some were pasted in the meantime
            return "waiting"
    for first, *others in parts:
        _share_environments(first, others)
    for until in ("trained", "scored"):
        for run in every:
            advance(run, until)
    return "done"


def _advance(own: session.Session, run: Run, until: Literal["written", "trained", "scored"]) -> str:
    return children.advance(own, run.id, partial(contest.conduct, until=until))


def _share_environments(first: Run, others: list[Run]) -> None:
    written = of_kind(runs.stages(first.id), StageKind.AUTHORING)
    if down := next((stage for stage in written if Result.of(stage).retry), None):
        raise TeachbackError(f"{down.lane} could not be written, and every arm needs it. {down.error}")
    for other in others:
        for stage in written:
            copy_stage(stage, other.id, stage.key)
