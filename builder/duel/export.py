"""A duel as a file."""

import csv
import io
import json
from collections.abc import Callable

from builder.duel.html import to_html
from builder.duel.record import Record
from builder.duel.report import report, scored_plays
from builder.reports.export import to_episode_lines
from builder.store import runs

SCORES = ("solve", "difficulty", "hint_lift", "fixed", "broken", "rescue", "harm", "mean_margin")


def to_json(run_id: str) -> str:
    """The report, with the settings and every prompt and reply."""
    run = runs.get(run_id)
    record = {"settings": run.settings, "spec": run.spec, "attempts": [a.model_dump() for a in runs.attempts(run_id)]}
    return json.dumps(report(run_id).model_dump(mode="json") | record, indent=2, ensure_ascii=False) + "\n"


def to_csv(run_id: str) -> str:
    """A model's name starts with a letter or a digit, so no cell can be a formula."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["model", *(name + end for name in SCORES for end in ("", "_low", "_high"))])
    for model in report(run_id).models:
        cells = [(getattr(model, name), *(getattr(model, f"{name}_interval") or (None, None))) for name in SCORES]
        writer.writerow([model.model, *(value for three in cells for value in three)])
    return text.getvalue()


def to_play_lines(run_id: str) -> str:
    """The plays that count, as `teachback duel score` reads them."""
    return "".join(f"{play.model_dump_json()}\n" for play in scored_plays(Record(run_id)))


FORMATS: dict[str, Callable[[str], str]] = {
    "json": to_json,
    "csv": to_csv,
    "html": to_html,
    "episodes": to_episode_lines,
    "plays": to_play_lines,
}
