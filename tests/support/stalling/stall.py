"""Stalling whichever process reaches a chosen moment of a run, so that a kill can hit it."""

import os
import threading
from pathlib import Path

from builder.engine.progress import Progress


def stall_at(marker, lane, name, share):
    """Just before it would store progress past that share of the stage, it writes its id to `marker` and hangs."""
    advance = Progress.advance

    def stalling(self, done, point=None):
        stage = self.stage
        if (stage.lane, stage.name) == (lane, name) and (stage.finished or done > share * stage.total):
            Path(marker).write_text(str(os.getpid()))
            threading.Event().wait()
        advance(self, done, point)

    Progress.advance = stalling


def execute_until(run_id, *moment):
    """With the models in this process."""
    from tests.support.contests import execute_inline

    stall_at(*moment)
    execute_inline(run_id)
