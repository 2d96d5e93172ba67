"""The contests that a study or a calibration is made of. Each has its `parent`, and a stage in it."""

from collections.abc import Callable

from builder.engine import session
from builder.engine.playing import Cancelled
from builder.engine.progress import Progress
from builder.engine.stages import ChildRun
from builder.store import runs
from builder.store.keys import Lane, StageKey, StageKind


def adopt(parent: str, lane: Lane, child: str) -> None:
    """Make a stored run a part of `parent`. From then on it is resumed, cancelled, capped and deleted with it."""
    runs.change(child, parent=parent)
    Progress(runs.stage_at(parent, StageKey(lane, StageKind.CHILD))).end(ChildRun(run=child))


def contests_of(run_id: str) -> dict[str, str]:
    """The ids of the contests that a run has begun, by the name of their lane."""
    return {s.lane: run for s in runs.stages(run_id, StageKind.CHILD) if (run := ChildRun.of(s).run)}


def advance(parent: session.Session, child: str, plan: Callable[[session.Session], str]) -> str:
    """Take a child through `plan`, and return the status in which it ends. Its cancellation is its parent's too."""
    runs.change(child, cancel_requested=False)
    parent.threads.check()
    session.conduct(child, plan)
    if (status := runs.get(child).status) == "cancelled":
        raise Cancelled
    return status
