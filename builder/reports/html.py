"""Results as HTML, for the app and for the report that stands alone. Every value is escaped."""

import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from builder.calibration.report import CalibrationReport
from builder.contest import CONTEST
from builder.engine.stages import PreflightResult
from builder.reports.model import Report, Row, percent_level
from builder.reports.report import report
from builder.store import runs
from builder.store.keys import StageKind
from students.environments.flaws import FLAWS

OUTCOMES = {
    "transferred": "Transferred",
    "learnt_nothing": "Learnt nothing",
    "no_transfer": "Did not transfer",
    "format_only": "Call format only",
    "too_few_questions": "Too few questions",
}


def to_html(run_id: str) -> str:
    """One file that needs no server, script or network."""
    run = runs.get(run_id)
    return (
        _jinja()
        .get_template("report.jinja")
        .render(
            report=report(run_id),
            started=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(run.created_at)),
            spec=run.spec,
            checks=PreflightResult.of(runs.stage(run_id, CONTEST, StageKind.PREFLIGHT)).checks,
        )
    )


def results(of: Report) -> str:
    """A card for each benchmark, then what the students learnt and what to bear in mind."""
    return str(_parts().results(of))


def standings(rows: Sequence[Row]) -> str:
    """The leaderboard chart of one run on one benchmark."""
    return str(_parts().standings(rows))


def _ladder(of: CalibrationReport) -> str:
    """A calibration's conclusion, and a card for each of its environments."""
    return _jinja().get_template("ladder.jinja").render(report=of, flaws=FLAWS)


def _parts() -> Any:
    return _jinja().get_template("results.jinja").module


@cache
def _jinja() -> Environment:
    jinja = Environment(
        loader=PackageLoader("builder.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals["outcomes"] = OUTCOMES
    jinja.filters["percent"] = lambda share: "–" if share is None else f"{100 * share:.1f}%"
    jinja.filters["points"] = lambda gain: f"{100 * gain:+.1f}".replace("-", "−")
    jinja.filters["level"] = percent_level
    return jinja
