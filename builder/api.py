"""Teachback from a notebook or a script.

A run goes on in a process of its own, as the app's do. So these functions need no `if __name__` guard, work under a
running event loop, and load no model into the caller.
"""

import sys
import time
from pathlib import Path

from blocks.errors import TeachbackError
from builder.home import home
from builder.runs import lifecycle
from builder.runs.contest import Contest, read_contest
from builder.runs.results.model import Report, Row
from builder.runs.results.report import report
from builder.runs.results.takeaways import environment_bundle, student_bundle
from builder.runs.session import has_work
from builder.store import runs
from students.environments.export import Target

__all__ = [
    "Contest",
    "Report",
    "Row",
    "TeachbackError",
    "export_environment",
    "export_student",
    "resume",
    "run_contest",
]

POLL_SECONDS = 0.5


def run_contest(contest: Contest | Path | str, *, quiet: bool = False) -> Report:
    """Run a contest, or the one in a TOML file, to its end. The report's `leaderboard` has the rows."""
    return resume(
        lifecycle.create(contest if isinstance(contest, Contest) else read_contest(Path(contest))).id, quiet=quiet
    )


def resume(run_id: str, *, quiet: bool = False) -> Report:
    """Take a contest to its end, and try again what failed. An interrupt cancels it, and keeps what is done."""
    if (run := runs.get(run_id)).kind != "contest":
        raise TeachbackError(f"Run {run_id} is a {run.kind}, not a contest.")
    if lifecycle.status(run) != "running" and has_work(run):
        lifecycle.launch(run_id)
    try:
        status = _wait(run_id, quiet)
    except KeyboardInterrupt:
        lifecycle.cancel(run_id)
        raise
    if status != "done":
        reasons = {
            "failed": f"failed. {runs.get(run_id).error}",
            "waiting": "is waiting for pasted replies. Give them in the app.",
            "cancelled": "was cancelled.",
            "interrupted": f"was interrupted. Its log is {home('runs', run_id) / 'worker.log'}.",
        }
        raise TeachbackError(f"Run {run_id} {reasons[status]} To go on: resume({run_id!r})")
    return report(run_id)


def export_student(run_id: str, student: str, folder: Path | str) -> None:
    """Write a student's PEFT adapter and model card."""
    student_bundle(run_id, student).write(Path(folder))


def export_environment(run_id: str, environment: str, to: Target, folder: Path | str) -> None:
    """Write an accepted environment as a package for another framework."""
    environment_bundle(run_id, environment, to).write(Path(folder))


def _wait(run_id: str, quiet: bool) -> str:
    told: set[tuple[str, str]] = set()
    while (status := lifecycle.status(runs.get(run_id))) in ("queued", "running"):
        for stage in () if quiet else runs.stages(run_id):
            if stage.finished and (stage.lane, stage.name) not in told:
                told.add((stage.lane, stage.name))
                print(f"{run_id} {stage.lane}: {stage.name} {'failed' if stage.error else 'done'}", file=sys.stderr)
        time.sleep(POLL_SECONDS)
    return status
