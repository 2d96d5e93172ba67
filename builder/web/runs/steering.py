"""Resuming a run from the app, where several tabs or clicks may ask at once."""

import asyncio
import threading

from nicegui.run import io_bound

from builder.engine import lifecycle
from builder.engine.session import has_work
from builder.engine.status import run_status
from builder.store import runs
from builder.store.tables import Attempt

STOPPED = ("waiting", "paused", "failed", "cancelled", "interrupted")
CHECK_SECONDS = 0.5

_launching = threading.Lock()


def resume(run_id: str, when: tuple[str, ...] = STOPPED) -> str:
    """Launch a worker if the run's status is one of `when`, or by default if it is done but for failures.

    Returns the status that it found.
    """
    with _launching:
        status = run_status(run := runs.get(run_id))
        if status in when or (when == STOPPED and status == "done" and has_work(run)):
            lifecycle.launch(run_id)
    return status


async def see_inspected(answered: Attempt) -> None:
    """A worker that is still running may pick a pasted reply up, or may stop just after it last looked."""
    while await io_bound(_still_in_doubt, answered):
        await asyncio.sleep(CHECK_SECONDS)


def _still_in_doubt(answered: Attempt) -> bool:
    stored = runs.attempts(answered.run_id, answered.lane)  # none, if the run has been deleted
    if not stored or stored[answered.number].findings is not None:
        return False
    return resume(answered.run_id, when=("waiting",)) in ("queued", "running")
