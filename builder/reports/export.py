"""A run of any kind as a file."""

import csv
import io
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from builder.engine.kinds import kind_of
from builder.engine.stages import PreflightResult
from builder.reports import html
from builder.reports.chat import is_golden
from builder.reports.document import Item, Items, Presentable, Section, Sentence, Sheet
from builder.reports.figures import dollars
from builder.store import episodes, runs
from builder.store.keys import StageKind
from builder.store.tables import Run
from students.policies.hosted import keys


def to_json(run_id: str) -> str:
    """Write the report, with all that is needed to repeat the run: its settings, spec, prompts and replies."""
    run = runs.get(run_id)
    record = {"settings": run.settings, "spec": run.spec, "attempts": [a.model_dump() for a in runs.attempts(run_id)]}
    text = json.dumps(_results(run).model_dump(mode="json") | record, indent=2, ensure_ascii=False)
    return _without_keys(text, run) + "\n"


def to_csv(run_id: str) -> str:
    return as_csv(_results(runs.get(run_id)).sheet())


def as_csv(sheet: Sheet) -> str:
    """Write a sheet so that a spreadsheet takes none of its text as a formula."""
    starts, text = ("=", "+", "-", "@", "\t", "\r"), io.StringIO()
    csv.writer(text).writerows(
        [f"'{v}" if isinstance(v, str) and v.startswith(starts) else v for v in row] for row in sheet
    )
    return text.getvalue()


def to_html(run_id: str) -> str:
    """Write the report, with the set-up that the app shows around it."""
    found = _results(run := runs.get(run_id))
    document, facts = found.document(), [Item(value, name) for name, value in _facts(run, found) if value]
    sections = [
        Section("", [Sentence(run.error or "")], label="Error"),
        *document.sections,
        Section("Set-up", [Items(facts)], folded=True),
        Section("The spec that every author got", [Sentence(run.spec, "verbatim")], folded=True),
    ]
    return _without_keys(html.standalone(replace(document, sections=sections)), run)


def to_episode_lines(run_id: str) -> str:
    played = ((stage, episode) for stage in runs.stages(run_id) for episode in episodes.of_stage(stage))
    lines = (
        {"golden": is_golden(stage)} | p.model_dump(include={"player", "suite", "score", "measures", "facts"}) | p.body
        for stage, p in played
    )
    return "".join(json.dumps(line) + "\n" for line in lines)


def _without_keys(text: str, run: Run) -> str:
    """Hide any key that an earlier release let into the run's settings."""
    return keys.hidden(text, keys.stored_in(run.settings))


def _results(run: Run) -> Presentable:
    found: Presentable = kind_of(run).report(run.id)
    return found


def _facts(run: Run, found: Presentable) -> Iterator[tuple[str, str]]:
    yield "Started", time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(run.created_at))
    for name, value in found.model_dump(include={"student", "method", "call_format"}).items():
        yield name.replace("_", " ").capitalize(), value
    yield "Endpoints", f"{run.tokens:,} tokens, at a cost of {dollars(run.cost)}"
    for stage in runs.stages(run.id, StageKind.PREFLIGHT):
        yield from ((f"Preflight: {check.name}", check.status) for check in PreflightResult.of(stage).checks)
    yield from run.versions.items()
    yield "Spec hash", run.spec_hash


REPORTS: dict[str, Callable[[str], str]] = {"json": to_json, "csv": to_csv, "html": to_html}
FORMATS = REPORTS | {"episodes": to_episode_lines}  # for the kinds that play episodes themselves
