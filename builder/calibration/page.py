"""A calibration's results as tables and sentences."""

from __future__ import annotations

from typing import TYPE_CHECKING

from builder.reports.document import Axis, Cell, Document, Item, Items, Part, Section, Sentence, Sheet, Table, Track
from builder.reports.figures import percent
from students.environments.flaws import FLAWS

if TYPE_CHECKING:
    from builder.calibration.report import CalibrationReport, RungResult, SubjectResult

_COLUMNS = ("environment", "flaw", "size", "place", "score", "likelihood", "seen")


def document(report: CalibrationReport) -> Document:
    tallies = {f"Flaws in the {place}": tally for place, tally in report.by_place.items()}
    tallies |= {subject.environment: subject for subject in report.subjects if len(report.subjects) > 1}
    rows = [
        [name, str(t.pairs), *map(percent, (t.right, t.called, t.called_wrongly, t.right_by_likelihood))]
        for name, t in tallies.items()
    ]
    pairs = (
        "A pair is a sound copy and a flawed one, or two sizes of one flaw. An order can be right by luck, while a "
        "verdict needs its 95% interval to exclude 0."
        + " These are the copies scored so far."
        * (report.status != "done")
    )
    columns = ("Copies", "Pairs", "Right order", "Right verdict", "Wrong verdict", "Right order by likelihood")
    summary: list[Part] = [Sentence(report.conclusion, "answer"), Sentence(report.tested)]
    summary += [Sentence(pairs, "muted"), Table(columns, rows)] if report.pairs else []
    left_out = [Item(copy.reason, f"{s.environment}, {copy.name}") for s in report.subjects for copy in s.left_out]
    sections = [
        Section("", summary, label="Summary"),
        *(_subject(report, subject) for subject in report.subjects if subject.pairs),
        Section("Left out", [Items(left_out)]),
    ]
    return Document(report.name, f"calibration {report.run}, {report.status}", sections)


def sheet(report: CalibrationReport) -> Sheet:
    return [_COLUMNS, *([getattr(rung, name) for name in _COLUMNS] for rung in report.rungs)]


def _subject(report: CalibrationReport, subject: SubjectResult) -> Section:
    rows = [_copy(rung) for rung in report.rungs if rung.environment == subject.environment]
    seen = [f"{flaw} from {100 * size:g}%" for flaw, size in subject.smallest_seen.items() if size is not None]
    plans = [[f"{plan.seeds} × {plan.questions}", f"{100 * plan.detectable:.0f}"] for plan in subject.forecasts]
    parts: list[Part] = [
        Table(("Copy", Axis("Each dot is one seed."), "Full success", "Oracle likelihood", "Verdict"), rows),
        Sentence(f"Smallest flaws seen: {', '.join(seen) or 'none'}."),
        Table(("Seeds × questions", "Smallest gap that it would call, in points"), plans, "What more would buy"),
    ]
    lead = f"Scored on {subject.golden}, in run {subject.contest}."
    return Section(subject.environment, parts, lead, f"Copies of {subject.environment}")


def _copy(rung: RungResult) -> list[str | Cell | Track]:
    meaning = FLAWS[rung.flaw].meaning.format(size=f"{rung.size:.0%}") if rung.place else ""
    label, refused = f"By seed: {', '.join(map(percent, rung.scores))}", "inspection refuses it" * bool(rung.refused_by)
    seen = Cell("seen", refused, "good") if rung.seen else Cell("not seen", refused, "plain")
    track = Track(label, (0, rung.score), rung.scores, tone="warn" if rung.place else "accent")
    return [
        Cell(rung.flaw, meaning),
        track,
        percent(rung.score),
        percent(rung.likelihood),
        "" if rung.seen is None else seen,
    ]
