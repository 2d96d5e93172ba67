"""Stages for tests that store a run by hand."""

from builder.store import runs
from builder.store.keys import Lane, StageKey, StageKind
from builder.store.tables import Stage


def key_of(lane, kind=StageKind.TRAINING, **details):
    return StageKey(Lane(lane) if isinstance(lane, str) else lane, kind, **details)


def stage_in(run_id, lane, kind=StageKind.TRAINING, **details):
    """The stored stage, or a new one."""
    return runs.stage_at(run_id, key_of(lane, kind, **details))


def unstored(key, run_id="", **columns):
    return Stage(**Stage.identity(run_id, key) | columns)
