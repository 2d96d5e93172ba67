"""A study, as the registry of run kinds has it."""

from pydantic import TypeAdapter

from builder.contest import Contest
from builder.contest.outlook import uses_of
from builder.engine.children import contests_of
from builder.engine.estimates import Use
from builder.engine.kinds import RunKind
from builder.reports import export, html
from builder.store.tables import Run
from builder.study.conduct import conduct
from builder.study.creation import contests_by_project
from builder.study.page import plots
from builder.study.report import report


def _contests(run: Run) -> list[Contest]:
    return TypeAdapter(list[Contest]).validate_python(run.settings.get("contests"))


def _uses(run: Run) -> list[Use]:
    parts = zip(contests_by_project(run.id), _contests(run), strict=True)
    return [use for [first, *_], contest in parts for use in uses_of(first, contest)]


KIND = RunKind(
    conduct,
    report,
    export.REPORTS | {"svg": lambda run_id: html.svg(plots(report(run_id)))},
    uses=_uses,
    parts=lambda run: len(contests_of(run.id)),
    in_standings=True,
    settings=_contests,
)
