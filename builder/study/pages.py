"""A study as a plot, as a page and as files. Every value is escaped."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader

from builder.reports import html
from builder.reports.export import _not_a_formula
from builder.study.report import Point, StudyReport, report

COLOURS = ("#4c6ef5", "#e8590c", "#2f9e44", "#ae3ec9", "#1098ad", "#c2255c")
CONTROL = "#868e96"


def plot(of: StudyReport) -> str:
    """One SVG, with a panel for each project, benchmark and student. It reads on a light or a dark page."""
    return str(_parts().plot(_panels(of), _colours(of)))


def results(of: StudyReport) -> str:
    return str(_parts().results(of, _panels(of), _colours(of)))


def to_html(study_id: str) -> str:
    found = report(study_id)
    return (
        _jinja().get_template("study-report.jinja").render(report=found, panels=_panels(found), colours=_colours(found))
    )


def to_csv(study_id: str) -> str:
    columns = [name for name in Point.model_fields if name not in ("interval", "scores")]
    writer = csv.writer(text := io.StringIO())
    writer.writerow([*columns, "interval_low", "interval_high", "worst_score", "best_score"])
    for point in report(study_id).points:
        writer.writerow([*(_not_a_formula(getattr(point, name)) for name in columns), *point.interval, *point.scores])
    return text.getvalue()


FORMATS: dict[str, Callable[[str], str]] = {
    "json": lambda study_id: report(study_id).model_dump_json(indent=2) + "\n",
    "csv": to_csv,
    "html": to_html,
    "svg": lambda study_id: plot(report(study_id)),
}


def _panels(of: StudyReport) -> list[dict[str, Any]]:
    """All panels share the scale of gain, which runs between multiples of 25 points."""
    lines: dict[tuple[str, str, str], dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for point in sorted(of.points, key=lambda point: point.tokens):
        lines[point.project, point.golden, point.student][point.arm].append(point)
    ends = [0.0, 0.25, *(end for point in of.points for end in point.interval)]
    low, high = math.floor(4 * min(ends)) / 4, math.ceil(4 * max(ends)) / 4
    return [
        {
            "title": f"{project}, on {golden}",
            "student": student.rpartition("/")[2],
            "lines": arms,
            "budgets": sorted({point.tokens for points in arms.values() for point in points}),
            "low": low,
            "high": high,
        }
        for (project, golden, student), arms in sorted(lines.items())
    ]


def _colours(of: StudyReport) -> dict[str, str]:
    arms = list(dict.fromkeys(point.arm for point in of.points if point.arm != "placebo"))
    placebo = {"placebo": CONTROL} if any(point.arm == "placebo" for point in of.points) else {}
    return {arm: COLOURS[number % len(COLOURS)] for number, arm in enumerate(arms)} | placebo


def _parts() -> Any:
    return _jinja().get_template("study.jinja").module


@cache
def _jinja() -> Environment:
    shared = html._jinja()
    assert shared.loader is not None
    return shared.overlay(loader=ChoiceLoader([PackageLoader("builder.study"), shared.loader]))
