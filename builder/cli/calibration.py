"""A calibration's report as tables and sentences."""

from builder.calibration.report import CalibrationReport, SubjectResult
from builder.cli.leaderboard import _percent
from builder.cli.output import out, table

_SEEN = {True: "seen", False: "not seen", None: ""}


def print_calibration(report: CalibrationReport) -> None:
    out.print(f"\n{report.name} (run {report.run}): {report.status}\n", style="bold")
    for subject in report.subjects:
        _print_subject(report, subject)
    tallies = {f"Flaws in the {place}": tally for place, tally in report.by_place.items()}
    tallies |= {subject.environment: subject for subject in report.subjects}
    cells = (
        (name, t.pairs, *map(_percent, (t.right, t.called, t.called_wrongly, t.right_by_likelihood)))
        for name, t in tallies.items()
    )
    table(None, ("", "Pairs", "Right order", "Right verdict", "Wrong verdict", "Right order by likelihood"), cells)
    out.print(report.conclusion, soft_wrap=True)


def _print_subject(report: CalibrationReport, subject: SubjectResult) -> None:
    cells = (
        (
            rung.flaw,
            rung.place,
            f"{rung.size:g}" if rung.place else "",
            _percent(rung.score),
            ", ".join(f"{score:.0%}" for score in rung.scores),
            _percent(rung.likelihood),
            _SEEN[rung.seen],
            ", ".join(rung.refused_by),
        )
        for rung in report.rungs
        if rung.environment == subject.environment
    )
    columns = ("Flaw", "In the", "Size", "Score", "By seed", "Oracle likelihood", "Verdict", "Inspection refuses")
    table(f"{subject.environment} on {subject.golden} (contest {subject.contest})", columns, cells)
    seen = [f"{flaw} from {size:g}" for flaw, size in subject.smallest_seen.items() if size is not None]
    out.print(f"Smallest flaws seen: {', '.join(seen) or 'none'}.", soft_wrap=True)
    for copy in subject.left_out:
        out.print(f"Left out: {copy.name}. {copy.reason}", soft_wrap=True, markup=False)
    if subject.forecasts:
        plans = ((f.seeds, f.questions, f"{100 * f.detectable:.0f} points") for f in subject.forecasts)
        table(None, ("Seeds", "Questions", "Smallest gap it would call"), plans)
