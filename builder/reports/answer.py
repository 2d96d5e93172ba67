"""The answer with which a report opens: who taught best, how sure that is, and why."""

from collections import Counter
from collections.abc import Iterator, Sequence

from builder.reports.model import Contrast, Harm, Report, percent_level

_REASONS = {
    "transferred": "what its students learnt carried over to the benchmark",
    "learnt_nothing": "its students learnt nothing, even on their own environment",
    "no_transfer": "its students learnt their own environment, but that did not carry over",
    "format_only": "its students seem to have learnt only the call format",
}


def answer(report: Report, golden: str, authors: Sequence[str]) -> str | None:
    """Say who taught best, how surely and why; who did harm; and who is missing. None if no author has a score."""
    if not (arms := [arm for arm in report.arms if arm.golden == golden and arm.first in authors]):
        return None
    best = max(arms, key=lambda arm: arm.gain)
    return " ".join([_verdict(report, arms, best), *_harm(report, best, authors), *_missing(report, arms, authors)])


def _verdict(report: Report, arms: Sequence[Contrast], best: Contrast) -> str:
    golden, gain = best.golden, _gain(best, " over the baseline")
    if best.withheld:
        return f"Failed episodes leave no verdict on {golden}, where {best.first} is ahead so far ({gain})."
    if best.verdict == "worse":
        even = ", even" if len(arms) > 1 else ""
        return f"Training made the student clearly worse on {golden}{even} with {best.first} ({gain})."
    if best.verdict != "better":
        return f"Nobody clearly beat the baseline on {golden}: {best.first} came nearest ({gain}){_why(report, best)}."
    rivals = [c for c in report.comparisons if c.golden == golden and best.first in (c.first, c.second)]
    level = [c.second if c.first == best.first else c.first for c in rivals if c.verdict == "inconclusive"]
    students = sum((row.golden, row.author) == (golden, best.first) for row in report.leaderboard)
    if students == 1:
        claim = f"One seed names no winner, but {best.first}'s student beat the baseline on {golden} ({gain})"
    elif not rivals:
        claim = f"{best.first} clearly improved the student on {golden} ({gain})"
    elif level:
        claim = f"{best.first} leads on {golden} ({gain}), but not clearly ahead of {' or '.join(level)}"
    else:
        only = "" if all(c.about == "authors" for c in rivals) else "'s environment"
        claim = f"{best.first}{only} clearly taught best on {golden} ({gain})"
    return f"{claim}{_why(report, best)}."


def _harm(report: Report, best: Contrast, authors: Sequence[str]) -> Iterator[str]:
    for arm in (arm for arm in report.arms if arm.first in authors and arm.verdict == "worse" and arm is not best):
        yield f"Training on {arm.first} made the student worse on {arm.golden} ({_gain(arm)})."
    for harm in (harm for harm in report.harm if harm.arm in authors and harm.verdict == "worse"):
        yield f"Training on {harm.arm} made the student worse at general questions ({_gain(harm)})."


def _missing(report: Report, arms: Sequence[Contrast], authors: Sequence[str]) -> Iterator[str]:
    for author in authors:
        failures, scored = [f for f in report.failures if f.author == author], any(a.first == author for a in arms)
        fate = "lost to a failure" if any(failure.retry for failure in failures) or not failures else "refused"
        if failures or not scored:
            yield f"Part of {author}'s entry was {fate}." if scored else f"{author} was {fate}, and has no score."


def _gain(found: Contrast | Harm, over: str = "") -> str:
    span = " to ".join(map(_points, found.interval))
    return f"{_points(found.gain)} points{over}, {percent_level(found.level)} interval {span}"


def _why(report: Report, arm: Contrast) -> str:
    rows = [row for row in report.leaderboard if (row.golden, row.author) == (arm.golden, arm.first)]
    outcomes = Counter(row.explanation.outcome for row in rows if row.explanation).most_common(1)
    if outcomes and outcomes[0][0] in _REASONS:
        return f"; {_REASONS[outcomes[0][0]]}"
    over = next((c for c in report.over_placebo if (c.golden, c.first) == (arm.golden, arm.first)), None)
    if over and over.verdict == "better":
        return "; it beats the placebo too, so the gain is more than the call format"
    return "; the run is too small to say why" if outcomes else ""


def _points(share: float) -> str:
    return f"{100 * share:+.0f}".replace("-", "−")
