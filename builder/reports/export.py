"""A run as a file."""

import csv
import io
import json
from collections.abc import Callable
from typing import Any

from builder.reports.chat import is_golden
from builder.reports.html import to_html
from builder.reports.report import report
from builder.store import episodes, runs

COLUMNS = (
    "golden",
    "student",
    "kind",
    "author",
    "environment",
    "seed",
    "score",
    "gain",
    "verdict",
    "questions",
    "failed",
)


def to_json(run_id: str) -> str:
    """The report, with all that is needed to repeat the run: its settings, its spec, and every prompt and reply."""
    run = runs.get(run_id)
    record = {"settings": run.settings, "spec": run.spec, "attempts": [a.model_dump() for a in runs.attempts(run_id)]}
    return json.dumps(report(run_id).model_dump(mode="json") | record, indent=2, ensure_ascii=False) + "\n"


def to_csv(run_id: str) -> str:
    results, text = report(run_id), io.StringIO()
    writer = csv.writer(text)
    rows = results.leaderboard + results.references
    measures = sorted({name for row in rows for name in row.measures})
    spans = ("interval_low", "interval_high", "score_low", "score_high", "least", "most")
    writer.writerow([*COLUMNS, *spans, "withheld", "cut_short", *map(_not_a_formula, measures)])
    for row in rows:
        cells = [_not_a_formula(getattr(row, column)) for column in COLUMNS]
        cells += [
            *row.interval,
            *row.score_interval,
            *(row.bounds or (row.score, row.score)),
            row.withheld,
            row.cut_short,
        ]
        writer.writerow(cells + [row.measures[name].value if name in row.measures else None for name in measures])
    return text.getvalue()


def to_episode_lines(run_id: str) -> str:
    played = ((stage, episode) for stage in runs.stages(run_id) for episode in episodes.of_stage(stage))
    lines = (
        {"golden": is_golden(stage)} | p.model_dump(include={"player", "suite", "score", "measures", "facts"}) | p.body
        for stage, p in played
    )
    return "".join(json.dumps(line) + "\n" for line in lines)


def _not_a_formula(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


FORMATS: dict[str, Callable[[str], str]] = {
    "json": to_json,
    "csv": to_csv,
    "html": to_html,
    "episodes": to_episode_lines,
}
