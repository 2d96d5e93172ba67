"""Teachback from a notebook or a script.

A run goes on in a process of its own, as the app's do. So these functions need no `if __name__` guard, work under a
running event loop, and load no model into the caller.
"""

import sys
import time
from pathlib import Path

from blocks.support.errors import TeachbackError
from builder.contest import Contest, read_contest
from builder.contest import growth as contest_growth
from builder.contest.growth import Growth
from builder.engine import lifecycle
from builder.engine.children import contests_of
from builder.engine.kinds import run_of_kind
from builder.engine.session import has_work
from builder.engine.status import run_status
from builder.home import home
from builder.reports.artifacts import environment_bundle, student_bundle
from builder.reports.model import Report, Row
from builder.reports.report import report
from builder.reports.standings import standings
from builder.store import runs
from builder.study import creation as studies
from builder.study.creation import create_run
from builder.study.report import StudyReport
from builder.study.report import report as _study_report
from students.export import Target

__all__ = [
    "Contest",
    "Growth",
    "Report",
    "Row",
    "StudyReport",
    "TeachbackError",
    "export_environment",
    "export_student",
    "grow",
    "resume",
    "resume_study",
    "run_contest",
    "run_study",
    "standings",
]

POLL_SECONDS = 0.5


def run_contest(contest: Contest | Path | str, *, quiet: bool = False) -> Report:
    """Run a contest, or the one in a TOML file, to its end. The report's `leaderboard` has the rows."""
    if (contest := _contest(contest)).students or contest.budgets:
        raise TeachbackError("A contest that lists students or budgets is a study. Use run_study.")
    return resume(create_run(contest).id, quiet=quiet)


def run_study(*contests: Contest | Path | str, quiet: bool = False) -> StudyReport:
    """Run contests as one study, over their students and budgets. The report's `points` has gain against tokens."""
    return resume_study(studies.create([(_contest(contest), None, None) for contest in contests]).id, quiet=quiet)


def grow(run_id: str, growth: Growth, *, quiet: bool = False) -> Report:
    """Add to a finished contest, and run only the new part. The report is a new run's."""
    return resume(contest_growth.grow(run_id, growth).id, quiet=quiet)


def resume(run_id: str, *, quiet: bool = False) -> Report:
    """Take a contest to its end, and try again what failed. An interrupt cancels it, and keeps what is done."""
    _finish(run_of_kind(run_id, "contest").parent or run_id, quiet, f"resume({run_id!r})")
    return report(run_id)


def resume_study(run_id: str, *, quiet: bool = False) -> StudyReport:
    _finish(run_of_kind(run_id, "study").id, quiet, f"resume_study({run_id!r})")
    return _study_report(run_id)


def export_student(run_id: str, student: str, folder: Path | str) -> None:
    """Write a student's PEFT adapter and model card."""
    student_bundle(run_id, student).write(Path(folder))


def export_environment(run_id: str, environment: str, to: Target, folder: Path | str) -> None:
    """Write an accepted environment as a package for another framework."""
    environment_bundle(run_id, environment, to).write(Path(folder))


def _contest(given: Contest | Path | str) -> Contest:
    return given if isinstance(given, Contest) else read_contest(Path(given))


def _finish(run_id: str, quiet: bool, how_to_go_on: str) -> None:
    if run_status(run := runs.get(run_id)) != "running" and has_work(run):
        lifecycle.launch(run_id)
    try:
        status = _wait(run_id, quiet)
    except KeyboardInterrupt:
        lifecycle.cancel(run_id)
        raise
    if status != "done":
        reasons = {
            "failed": f"failed. {runs.get(run_id).error}",
            "paused": f"is paused. {runs.get(run_id).error}",
            "waiting": "is waiting for pasted replies. Give them in the app.",
            "cancelled": "was cancelled.",
            "interrupted": f"was interrupted. Its log is {home('runs', run_id) / 'worker.log'}.",
        }
        raise TeachbackError(f"Run {run_id} {reasons[status]} To go on: {how_to_go_on}")


def _wait(run_id: str, quiet: bool) -> str:
    told: set[tuple[str, str, str]] = set()
    while (status := run_status(runs.get(run_id))) in ("queued", "running"):
        for stage in (s for each in contests_of(run_id).values() or [run_id] if not quiet for s in runs.stages(each)):
            if stage.finished and (stage.run_id, stage.lane, stage.name) not in told:
                told.add((stage.run_id, stage.lane, stage.name))
                print(
                    f"{stage.run_id} {stage.lane}: {stage.name} {'failed' if stage.error else 'done'}", file=sys.stderr
                )
        time.sleep(POLL_SECONDS)
    return status
