"""A report as tables and sentences."""

from collections.abc import Sequence

from builder.cli.output import out, table
from builder.reports.model import Contrast, Harm, Interval, Learning, Report, Row, percent_level
from builder.study.report import Point


def print_report(report: Report) -> None:
    out.print(f"\n{report.name} (run {report.run}): {report.status}\n", style="bold")
    if report.answer:
        out.print(f"{report.answer}\n", soft_wrap=True)
    for golden in dict.fromkeys(row.golden for row in report.leaderboard):
        _print_benchmark(report, golden)
    if report.learning:
        _print_learning(report.learning)
    if report.harm:
        _print_harm(report.harm)
    lines = [f"{one.lane} {'failed' if one.retry else 'was refused'}. {one.reason}" for one in report.failures]
    lines += [
        f"{f.environment}, {'overridden error' if f.overridden else f.severity}: {f.message}" for f in report.findings
    ]
    lines += [f"Endpoints used {report.tokens:,} tokens, at a cost of {report.cost:.4f}."] * bool(report.tokens)
    for line in lines + report.notes:
        out.print(f"- {line}", soft_wrap=True)


def _print_learning(learning: list[Learning]) -> None:
    phases = list(dict.fromkeys(phase for row in learning for phase in row.after))
    flat = ["Flat groups"] * bool(learning[0].reward_phase)
    columns = ("Student", "Baseline", *(f"After {phase}" for phase in phases), *_headings(learning), *flat)
    rows = (
        (
            row.student + f" ({row.failed} failed)" * bool(row.failed),
            *map(_percent, (row.baseline, *map(row.after.get, phases))),
            *_versus(row),
            *(_percent(row.flat_groups) for _ in flat),
        )
        for row in learning
    )
    table(f"Reward on each student's own environment, {learning[0].seeds} held-out seeds", columns, rows)


def _print_harm(harm: list[Harm]) -> None:
    rows = (
        (
            one.arm,
            "" if one.drift is None else f"{one.drift:.2f}",
            str(one.taken_back),
            _percent(one.score),
            *_versus(one),
        )
        for one in harm
    )
    title = f"The general check, on which the baseline scores {_percent(harm[0].baseline)}"
    table(title, ("Trained on", "Drift", "Steps taken back", "Score", *_headings(harm)), rows)


def _headings(rows: Sequence[Row | Learning | Harm]) -> tuple[str, str, str]:
    return "Gain", f"{percent_level(rows[0].level)} interval", "Verdict"


def _print_benchmark(report: Report, golden: str) -> None:
    rows = [row for row in report.leaderboard + report.references if row.golden == golden]
    measures = sorted({name for row in rows for name in row.measures})
    cells = (
        (
            row.student if row.kind in ("student", "baseline") else f"({row.student})",
            _score(row) + f" ({row.cut_short} cut short)" * bool(row.cut_short),
            *(("", "", "") if row.kind == "baseline" else _versus(row)),
            *(_percent(row.measures[name].value) if name in row.measures else "" for name in measures),
        )
        for row in rows
    )
    title = (
        f"{golden}, {report.transfer[golden]} transfer, {max(row.questions for row in rows)} questions; "
        "references in brackets"
    )
    table(title, ("Student", "Full success", *_headings(rows), *map(str.capitalize, measures)), cells)
    pooled = [arm for arm in report.arms if all(row.student != arm.first for row in rows)]  # of several students
    if contrasts := [
        c for c in pooled + report.over_placebo + report.comparisons + report.contributions if c.golden == golden
    ]:
        cells = ((f"{c.first} over {c.second}", c.about, *_versus(c), percent_level(c.level)) for c in contrasts)
        table(None, ("Comparison", "About", "Gain", "Interval", "Verdict", "Level"), cells)
    lines = [report.conclusions[golden]] if golden in report.conclusions else []
    lines += filter(None, (report.phases, report.token_spread))
    for advice in (advice for advice in report.advice if advice.golden == golden):
        more = [
            f"--{name} {number}" for name in ("questions", "seeds", "environments") if (number := getattr(advice, name))
        ]
        lines.append(advice.text + f" To do that: teachback runs grow {report.run} {' '.join(more)}" * bool(more))
    lines += [f"  {row.student}: {row.explanation.text}" for row in rows if row.explanation]
    out.print("\n".join(lines) + "\n", soft_wrap=True)


def _score(row: Row) -> str:
    if row.bounds is None:
        return _percent(row.score)
    return f"{' to '.join(map(_percent, row.bounds))} ({row.failed} failed{'' if row.ranked else ', not ranked'})"


def _percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{100 * fraction:.1f}%"


def _span(interval: Interval) -> str:
    return f"{100 * interval[0]:+.1f} to {100 * interval[1]:+.1f}"


def _versus(row: Row | Learning | Contrast | Harm | Point) -> tuple[str, str, str]:
    verdict = "no verdict" if row.withheld else "one seed" if getattr(row, "one_seed", False) else row.verdict
    return f"{100 * row.gain:+.1f}", _span(row.interval), verdict
