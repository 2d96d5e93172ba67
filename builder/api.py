"""Teachback from a notebook or a script.

A run goes on in a process of its own, as the app's do. So these functions need no `if __name__` guard, work under a
running event loop, and load no model into the caller.
"""

import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from blocks.checks import require_complete
from blocks.importing import import_file
from blocks.operations import new_block
from blocks.project import Block, Project, dumps
from blocks.spec import render
from blocks.support.atomic import write_atomically
from blocks.support.errors import TeachbackError
from blocks.support.files import validate
from blocks.templates import TEMPLATES, template
from builder.contest import Contest, comparing, read_contest
from builder.contest import growth as contest_growth
from builder.contest.growth import Growth
from builder.contest.named import inspect_named
from builder.engine import lifecycle
from builder.engine.benchmarks import catalog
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
from golden.benchmark import verified
from golden.catalog.adding import Options
from students.export import Target
from students.inspection.findings import Finding

__all__ = [
    "Comparison",
    "Finding",
    "Project",
    "add_benchmark",
    "block",
    "compare",
    "inspect",
    "new_project",
    "project",
    "save_project",
    "spec",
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


@dataclass(frozen=True)
class Comparison:
    """The verdict on a new version of an environment against the old, with the report of their contest."""

    verdict: comparing.Verdict
    report: Report

    def _repr_html_(self) -> str:
        return f"<p>The new version against the old: <b>{self.verdict}</b>.</p>{self.report._repr_html_()}"


def block(kind: str, *children: Block, **values: object) -> Block:
    """Make a block. A field or a required child that is not given has its default."""
    usual, given = new_block(kind), {child.kind for child in children}
    fields = usual.values | {name: str(value) for name, value in values.items()}
    inner = (*children, *(child for child in usual.children if child.kind not in given))
    return validate(Block, {"kind": kind, "values": fields, "children": inner}, f"The {kind} block")


def project(name: str, *blocks: Block) -> Project:
    """Make a project from its main blocks. Without a Train block, it gets the default one."""
    train = [] if any(one.kind == "train" for one in blocks) else [new_block("train")]
    return validate(Project, {"name": name, "blocks": (*blocks, *train)}, "The project")


def new_project(source: Path | str) -> Project:
    """Open a template or a project file, or make a project from a tool list, an OpenAPI file or chat logs."""
    if str(source) in TEMPLATES:
        return template(str(source))
    imported = import_file(Path(source))
    for note in imported.notices:
        _tell(note)
    return imported.project


def save_project(project: Project, path: Path | str) -> None:
    write_atomically(Path(path), dumps(project))


def spec(project: Project) -> str:
    """Return the project as its authors read it."""
    require_complete(project)
    return render(project)


def inspect(
    environment: Path | str, project: Project | Path | str | None = None, *, python: Path | str | None = None
) -> list[Finding]:
    """Look for faults and reward hacks in a module's file, or in your own trusted code as `FRAMEWORK:NAME`."""
    held_to = str(project) if isinstance(project, Path) else project
    return inspect_named(str(environment), held_to, _text(python), _tell)


def compare(
    old: Path | str,
    new: Path | str,
    *,
    golden: str | None = None,
    project: Path | str | None = None,
    python: Path | str | None = None,
    quiet: bool = False,
) -> Comparison:
    """Inspect two versions of an environment, train on both, and say whether the new one teaches better."""
    contest = comparing.planned(str(old), str(new), golden, _text(project), _text(python))
    results = resume(comparing.create(contest).id, quiet=quiet)
    if (verdict := comparing.verdict(results.run, results)) is None:
        raise TeachbackError(f"The two could not be compared. The report of run {results.run} says why.")
    return Comparison(verdict, results)


def add_benchmark(name: str, source: Path | str | None = None, **options: Any) -> int:
    """Install a golden benchmark, and return how many of its items are verified. `options` are the command's flags."""
    chosen = validate(Options, options, "The options")
    return len(verified(catalog().add(name, None if source is None else Path(source), chosen, _show_reading)))


def run_contest(contest: Contest | Path | str, project: Project | None = None, *, quiet: bool = False) -> Report:
    """Run a contest, or the one in a TOML file, to its end. A `project` replaces the one that it names."""
    if (contest := _contest(contest)).students or contest.budgets:
        raise TeachbackError("A contest that lists students or budgets is a study. Use run_study.")
    return resume(create_run(contest, project, project.name if project else None).id, quiet=quiet)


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


def _tell(sentence: str) -> None:
    print(sentence, file=sys.stderr)


def _show_reading(reading: Any) -> None:
    for notice in reading.notes:
        _tell(notice)


def _text(path: Path | str | None) -> str | None:
    return None if path is None else str(path)


def _contest(given: Contest | Path | str) -> Contest:
    return given if isinstance(given, Contest) else read_contest(Path(given))


def _finish(run_id: str, quiet: bool, how_to_go_on: str) -> None:
    if run_status(run := runs.get(run_id)) != "running" and has_work(run):
        for line in lifecycle.outlook(run_id):
            _tell(line)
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
