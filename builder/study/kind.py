"""A study, as the registry of run kinds has it."""

from builder.contest import Contest
from builder.contest.outlook import uses_of
from builder.engine.estimates import Use
from builder.engine.kinds import RunKind
from builder.store.tables import Run
from builder.study import pages
from builder.study.conduct import conduct
from builder.study.creation import contests_by_project
from builder.study.report import report


def _uses(run: Run) -> list[Use]:
    parts = zip(contests_by_project(run.id), run.settings["contests"], strict=True)
    return [use for [first, *_], settings in parts for use in uses_of(first, Contest.model_validate(settings))]


KIND = RunKind(conduct, report, pages.FORMATS, uses=_uses)
