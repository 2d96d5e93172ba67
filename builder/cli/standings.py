"""A duel's results in the terminal."""

from builder.cli.output import out, table
from builder.duel.report import Report
from builder.duel.scores import Authored, Scores

SIGNED = ("hint_lift", "mean_margin")


def print_duel(report: Report) -> None:
    out.print(f"{report.name} (duel {report.run}, {report.status}): {report.plays:,} plays count.")
    if report.error:
        out.print(report.error, soft_wrap=True)
    print_scores(report)
    if revised := [(one.environment, one.before, one.after) for one in report.environments if one.after]:
        columns = ("Environment", "Difficulty before", "Difficulty after", "Hint lift before", "Hint lift after")
        rows = (
            [name, *(_figure(of, score) for score in ("difficulty", "hint_lift") for of in both)]
            for name, *both in revised
        )
        table("Counter-moves", columns, rows)
    if len(report.likeness) > 1:
        alike = ((p.first, p.second, _spread(p.likeness, p.interval, signed=True)) for p in report.likeness)
        table("Design likeness", ("Author", "And", "Likeness"), alike)
    for plot in report.training:
        points = (
            (p.author, f"{100 * p.hint_lift:+.1f}", _spread(p.gain, p.interval, signed=True)) for p in plot.points
        )
        table(f"{plot.student} on {plot.golden}", ("Author", "The student's hint lift", "Golden gain"), points)
        out.print(plot.reading, soft_wrap=True)
    for note in report.notes:
        out.print(f"- {note}", soft_wrap=True)
    if waiting := sum(instance.decision is None for instance in report.review):
        out.print(f"- Instances that nobody won in some condition: {waiting}. See: teachback duel review {report.run}")


def print_scores(scores: Scores) -> None:
    if not scores.models:
        return
    names = ("solve", "difficulty", "hint_lift", "mean_margin")
    rows = ([model.model, *(_figure(model, name) for name in names)] for model in scores.models)
    table("Scores in points, with 95% intervals", ("Model", "Solve", "Difficulty", "Hint lift", "Mean margin"), rows)
    effects = (
        [model.model, role, of.pairs, *(_figure(of, name) for name in ("fixed", "broken", "rescue", "harm"))]
        for role in ("author", "solver")
        for model in scores.models
        if (of := model if role == "author" else model.as_solver).pairs
    )
    table("What hints did", ("Model", "As", "Pairs", "Fixed", "Broken", "Rescue", "Harm"), effects)
    if ahead := [m for m in scores.margins if m.margin > 0 or (m.margin == 0 and m.first < m.second)]:
        margins = ((m.first, m.second, _spread(m.margin, m.interval, signed=True)) for m in ahead)
        table("Head to head", ("Model", "Over", "Margin"), margins)
        out.print(f"Cyclic triples: {scores.cyclic_triples} of {scores.triples}.")


def _figure(of: Authored | None, name: str) -> str:
    value = getattr(of, name, None)
    if bounds := getattr(of, "bounds", {}).get(name):
        return f"between {100 * bounds[0]:.1f} and {100 * bounds[1]:.1f}"
    return "" if value is None else _spread(value, getattr(of, f"{name}_interval"), signed=name in SIGNED)


def _spread(value: float, interval: tuple[float, float], *, signed: bool) -> str:
    middle, low, high = (format(100 * share, "+.1f" if signed else ".1f") for share in (value, *interval))
    return f"{middle} ({low} to {high})"
