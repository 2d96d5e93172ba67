"""The contests that a study or a calibration is made of. Each has its `parent`, and a stage in it."""

from collections.abc import Callable, Sequence

from builder.engine import session
from builder.engine.kinds import kind_of
from builder.engine.playing import Cancelled
from builder.engine.progress import Progress, seconds_left
from builder.engine.stages import ChildRun
from builder.store import runs
from builder.store.keys import Lane, StageKey, StageKind
from builder.store.tables import Run, Stage


def adopt(parent: str, lane: Lane, child: str) -> None:
    """Make a stored run a part of `parent`. From then on it is resumed, cancelled, capped and deleted with it."""
    runs.change(child, parent=parent)
    Progress(runs.stage_at(parent, StageKey(lane, StageKind.CHILD))).end(ChildRun(run=child))


def contests_of(run_id: str) -> dict[str, str]:
    """The ids of the contests that a run has begun, by the name of their lane."""
    return {s.lane: run for s in runs.stages(run_id, StageKind.CHILD) if (run := ChildRun.of(s).run)}


def stages_within(run_id: str) -> list[Stage]:
    """Return the stages of the contests that a run has begun, or its own if it has none."""
    return [stage for each in contests_of(run_id).values() or [run_id] for stage in runs.stages(each)]


def seconds_left_in(run: Run, stages: Sequence[Stage]) -> float | None:
    """Estimate the time left in a whole run from the stages within it, counting the parts that have not begun."""
    return seconds_left(stages, parts=kind_of(run).parts(run))


def advance(parent: session.Session, child: str, plan: Callable[[session.Session], str]) -> str:
    """Take a child through `plan`, and return the status in which it ends. Its cancellation is its parent's too."""
    runs.change(child, cancel_requested=False)
    parent.threads.check()
    session.conduct(child, plan)
    if (status := runs.get(child).status) == "cancelled":
        raise Cancelled
    return status
