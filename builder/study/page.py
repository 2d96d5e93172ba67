"""A study's results as plots, tables and sentences."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from builder.contest import PLACEBO
from builder.reports.document import Cell, Document, Item, Items, Plot, Section, Sentence, Series, Sheet, Table
from builder.reports.figures import Gains, counted, percent, verdict

if TYPE_CHECKING:
    from builder.study.report import Point, StudyReport

_COLUMNS = (
    "project",
    "golden",
    "student",
    "tokens",
    "arm",
    "is_author",
    "gain",
    "verdict",
    "withheld",
    "baseline",
    "students",
)


def document(report: StudyReport) -> Document:
    gains = Gains(report.points)
    rows: list[list[str | Cell]] = [
        [
            Cell(p.arm, f"{p.student} on {p.golden}"),
            f"{p.tokens:,}",
            Cell(" to ".join(map(percent, p.scores)), counted(p.students, "student")),
            gains.cell(p),
            verdict(p),
        ]
        for p in report.points
    ]
    pairs = [(part, pair) for part in report.contests for pair in part.comparisons]
    gaps = Gains([pair for _, pair in pairs])
    compared: list[list[str | Cell]] = [
        [
            Cell(f"{c.first} over {c.second}", f"{part.student} on {c.golden}"),
            f"{part.tokens:,}",
            part.run,
            gaps.cell(c),
            verdict(c),
        ]
        for part, c in pairs
    ]
    answer = [*(Sentence(text, "answer") for text in report.conclusions), *map(Sentence, report.rankings)]
    others = [Item(note) for note in report.notes if note not in report.warnings]
    sections = [
        Section("", answer, label="The answer"),
        Section(
            "Gain against tokens",
            [*plots(report), Table(("Arm", "Tokens", "Students' scores", gains.heading, "Verdict"), rows)],
        ),
        Section("Warnings", [Items(list(map(Item, report.warnings)))]),
        Section(
            "Head to head", [Table(("Comparison", "Tokens", "Run", gaps.heading, "Verdict"), compared)], folded=True
        ),
        Section("Bear in mind", [Items(others)], counted(len(others), "note"), "Notes", folded=True),
    ]
    return Document(report.name, f"study {report.run}, {report.status}", sections)


def plots(report: StudyReport) -> list[Plot]:
    """Return a plot for each project, benchmark and student. All have one scale, and an arm has one colour."""
    lines: dict[tuple[int, str, str, str], dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for point in sorted(report.points, key=lambda point: point.tokens):
        lines[point.entry, point.project, point.golden, point.student][point.arm].append(point)
    colours = {arm: n for n, arm in enumerate(dict.fromkeys(p.arm for p in report.points if p.arm != PLACEBO))}
    return [
        Plot(
            "Gain against training tokens for each author, with intervals",
            (f"{project}, on {golden}", student),
            "Training tokens",
            [Series(arm, [(p.tokens, p.gain, p.interval) for p in own], colours.get(arm)) for arm, own in arms.items()],
            joined=True,
            spans=[end for point in report.points for end in point.interval],
        )
        for (_, project, golden, student), arms in sorted(lines.items())
    ]


def sheet(report: StudyReport) -> Sheet:
    return [
        [*_COLUMNS, "interval_low", "interval_high", "worst_score", "best_score", "level"],
        *([*(getattr(p, name) for name in _COLUMNS), *p.interval, *p.scores, p.level] for p in report.points),
    ]
