"""A duel's results as HTML, for the app and for the report that stands alone. Every value is escaped."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader

from builder.duel.report import Report, report
from builder.reports import html


def to_html(run_id: str) -> str:
    """One file that needs no server, script or network."""
    return _jinja().get_template("duel-report.jinja").render(report=report(run_id))


def results(of: Report) -> str:
    macros: Any = _jinja().get_template("duel-results.jinja").module
    return str(macros.results(of))


@cache
def _jinja() -> Environment:
    """A contest's filters and style sheets, with a duel's templates."""
    return html._jinja().overlay(loader=ChoiceLoader([PackageLoader(f"builder.{p}") for p in ("duel", "reports")]))
