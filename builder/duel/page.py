"""A duel's results as tables and sentences. Its intervals are all at 95%."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from builder.reports.document import (
    Axis,
    Cell,
    Command,
    Document,
    Item,
    Items,
    Part,
    Plot,
    Section,
    Sentence,
    Series,
    Sheet,
    Table,
    Tone,
    Track,
)
from builder.reports.figures import Gains, percent, points, span
from builder.reports.page import resume

if TYPE_CHECKING:
    from builder.duel import training
    from builder.duel.report import Report
    from builder.duel.scores import Authored, Scores

_COLUMNS = ("solve", "difficulty", "hint_lift", "fixed", "broken", "rescue", "harm", "mean_margin")
_SIGNED = ("hint_lift", "mean_margin")
_RANKINGS: dict[str, tuple[str, str, Tone]] = {
    "solve": ("Solve", "How often it wins with no hint.", "accent"),
    "difficulty": ("Difficulty", "How often solvers lose its environments with no hint.", "warn"),
    "hint_lift": ("Hint lift", "How many points its hints add to solvers' wins.", "good"),
}


def document(report: Report) -> Document:
    revised: list[list[str | Cell]] = [
        [
            one.environment,
            *(_figure(of, name) for name in ("difficulty", "hint_lift") for of in (one.before, one.after)),
        ]
        for one in report.environments
        if one.after
    ]
    columns = ("Environment", "Difficulty before", "Difficulty after", "Hint lift before", "Hint lift after")
    alike = {
        (a, b): (p.likeness, p.interval) for p in report.likeness for a, b in ((p.first, p.second), (p.second, p.first))
    }
    authors = [model.model for model in report.models if model.environments]
    review = [Command("To review the instances that nobody won", f"duel review {report.run}")]
    review *= any(instance.decision is None for instance in report.review)
    sections = [
        *sections_of(report),
        Section(
            "Counter-moves",
            [Table(columns, revised)],
            f"{len(revised)} of {len(report.environments)} environments were revised. The revision is what counts.",
            folded=True,
        ),
        Section(
            "Design likeness",
            [Table(["Author", *authors], _heat_map(authors, alike))] * (len(report.likeness) > 1),
            "How much more two authors' plans share their words than theirs usually do: TF-IDF cosine, times 100.",
            folded=True,
        ),
        *map(_training, report.training),
        Section("Bear in mind", [Items(list(map(Item, report.notes))), *resume(report.run, report.retry), *review]),
    ]
    return Document(report.name, f"duel {report.run}, {report.status}, {report.plays:,} plays count", sections)


def sections_of(scores: Scores) -> list[Section]:
    rivals = [model for model in scores.models if model.mean_margin is not None]
    names = [model.model for model in rivals]
    margins = _heat_map(names, {(m.first, m.second): (m.margin, m.interval) for m in scores.margins})
    margins = [[*row, _figure(model, "mean_margin")] for row, model in zip(margins, rivals, strict=True)]
    effects: list[list[str | Cell]] = [
        [Cell(model.model, f"as {role}"), f"{of.pairs:,}", *(_figure(of, name) for name in _COLUMNS[2:7])]
        for role in ("author", "solver")
        for model in scores.models
        if (of := model if role == "author" else model.as_solver).pairs
    ]
    return [
        *(_ranking(scores, name) for name in _RANKINGS),
        Section(
            "Head to head",
            [Table(["Model", *names, "Mean margin"], margins)],
            "The row's pass rate on the column's environments, less the reverse, in points with 95% intervals and no "
            f"hints. Cyclic triples: {scores.cyclic_triples} of {scores.triples}.",
        ),
        Section(
            "What hints did",
            [Table(("Model", "Pairs", "Hint lift", "Fixed", "Broken", "Rescue", "Harm"), effects)],
            "Fixed and broken are shares of all pairs. Rescue is the share of unhinted losses that the hint turned "
            "into wins, and harm the share of unhinted wins that it turned into losses. Intervals are at 95%.",
            folded=True,
        ),
    ]


def sheet(scores: Scores) -> Sheet:
    rows: list[list[object]] = [["model", *(name + end for name in _COLUMNS for end in ("", "_low", "_high"))]]
    for model in scores.models:
        cells = [(getattr(model, name), *(getattr(model, f"{name}_interval") or (None, None))) for name in _COLUMNS]
        rows.append([model.model, *(value for three in cells for value in three)])
    return rows


def _ranking(scores: Scores, name: str) -> Section:
    (title, lead, tone), signed, unranked = _RANKINGS[name], name in _SIGNED, name in scores.unranked
    models = [model for model in scores.models if getattr(model, name) is not None]
    rows: list[list[str | Cell | Track]] = []
    for model in sorted(models, key=lambda model: model.model if unranked else -getattr(model, name)):
        values, figure = (0, getattr(model, name), *getattr(model, f"{name}_interval")), _figure(model, name)
        zero, at, low, high = ((value + 1) / 2 if signed else value for value in values)
        rows.append([model.model, Track(figure.text, (zero, at), [at], (low, high), tone), figure])
    ticks = ("−100", "−50", "0", "+50", "+100") if signed else Axis.ticks
    lead += " It is not ranked, since the failed plays could change the order." * unranked
    return Section(title, [Table(["Model", Axis("A whisker is a 95% interval.", ticks), title], rows)], lead)


def _figure(of: Authored | None, name: str) -> Cell:
    if (value := getattr(of, name, None)) is None:
        return Cell("")
    write, bounds = points if name in _SIGNED else percent, getattr(of, "bounds", {}).get(name)
    return Cell(" to ".join(map(write, bounds or [value])), " to ".join(map(write, getattr(of, f"{name}_interval"))))


def _heat_map(
    names: Sequence[str], values: Mapping[tuple[str, str], tuple[float, tuple[float, float]]]
) -> list[list[str | Cell]]:
    strongest = max([0.1, *(abs(value) for value, _ in values.values())])
    cells = {pair: Cell(points(value), span(ends), heat=value / strongest) for pair, (value, ends) in values.items()}
    return [[row, *(cells.get((row, column), "") for column in names)] for row in names]


def _training(plot: training.Plot) -> Section:
    series = [Series(p.author, [(100 * p.hint_lift, p.gain, p.interval)], n) for n, p in enumerate(plot.points)]
    gains, title = Gains(plot.points), "Hint lift and golden gain"
    rows: list[list[str | Cell]] = [[p.author, points(p.hint_lift), gains.cell(p)] for p in plot.points]
    parts: list[Part] = [
        Plot(title, (), "The student's hint lift, in points", series),
        Table(("Author", "The student's hint lift", gains.heading), rows),
        Sentence(plot.reading),
    ]
    lead = f"{plot.student} on {plot.golden}. The lift is the student's own, before training."
    return Section(title, parts, lead, f"{title}: {plot.student} on {plot.golden}")
