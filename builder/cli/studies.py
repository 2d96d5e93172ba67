"""A study and the standing table, as tables and sentences."""

from builder.cli.leaderboard import _percent, _span, _versus
from builder.cli.output import out, table
from builder.reports.standings import Table
from builder.study.report import StudyReport


def print_study(report: StudyReport) -> None:
    out.print(f"\n{report.name} (study {report.run}): {report.status}\n", style="bold")
    for sentence in report.conclusions + report.rankings:
        out.print(sentence, soft_wrap=True)
    rows = (
        (p.golden, p.student, p.arm, f"{p.tokens:,}", p.students, " to ".join(map(_percent, p.scores)), *_versus(p))
        for p in report.points
    )
    columns = ("Gain", "95% interval", "Verdict")
    table(
        "\nGain against tokens", ("Benchmark", "Student", "Arm", "Tokens", "Students", "Their scores", *columns), rows
    )
    pairs = (
        (pair.golden, part.student, f"{part.tokens:,}", f"{pair.first} over {pair.second}", *_versus(pair), part.run)
        for part in report.contests
        for pair in part.comparisons
    )
    table(None, ("Benchmark", "Student", "Tokens", "Comparison", *columns, "Run"), pairs)
    for note in report.notes:
        out.print(f"- {note}", soft_wrap=True)


def print_standings(tables: list[Table]) -> None:
    columns = (
        "Author",
        "Gain",
        "95% interval",
        "Cost per point",
        "Environments",
        "Refused",
        "Students",
        "Projects",
        "Runs",
    )
    for one in tables:
        rows = (
            (
                row.author,
                f"{100 * row.gain:+.1f}",
                row.interval and _span(row.interval),
                row.cost_per_point and f"{row.cost_per_point:.4f}",
                *(row.environments, row.refused, row.students, len(row.projects), len(row.runs)),
            )
            for row in one.rows
        )
        budget = f"{one.budget:,} tokens" if one.budget else "measured budget"
        table(f"{one.student}, {one.method}, {budget}", columns, rows)
        out.print(one.caution or "", soft_wrap=True)
    if not tables:
        out.print("No contest has finished yet.")
