"""The answer with which a report opens: who taught best, how sure that is, and why."""

from collections import Counter
from collections.abc import Iterator, Sequence

from builder.contest.contrasts import Contrast
from builder.reports.figures import in_words
from builder.reports.model import Report

_REASONS = {
    "transferred": "what {} learnt carried over to the benchmark",
    "learnt_nothing": "{} learnt nothing, even on their own environment",
    "no_transfer": "{} learnt their own environment, but that did not carry over",
    "format_only": "{} seem to have learnt only the call format",
}


def answer(report: Report, golden: str, authors: Sequence[str]) -> str | None:
    """Say who taught best, how surely and why; who did harm; and who is missing. None if no author has a score."""
    if not (arms := [arm for arm in report.arms if arm.golden == golden and arm.first in authors]):
        return None
    best = max(arms, key=lambda arm: (arm.verdict == "better", arm.verdict != "worse", arm.gain))
    return " ".join([_verdict(report, arms, best), *_harm(report, best, authors), *_missing(report, arms, authors)])


def _verdict(report: Report, arms: Sequence[Contrast], best: Contrast) -> str:
    golden, gain = best.golden, in_words(best, " over the baseline")
    ahead = all(arm.gain < best.gain for arm in arms if arm is not best)
    if best.withheld:
        so_far = "is ahead so far" if ahead and len(arms) > 1 else "has these figures so far"
        return f"Failed episodes leave no verdict on {golden}, where {best.first} {so_far} ({gain})."
    if best.verdict == "worse":
        even = ", even" if len(arms) > 1 else ""
        return f"Training made the student clearly worse on {golden}{even} with {best.first} ({gain})."
    if best.verdict != "better":
        nearest = f"came nearest ({gain})" if ahead and len(arms) > 1 else f"had no clear effect ({gain})"
        return f"Nobody clearly beat the baseline on {golden}: {best.first} {nearest}{_why(report, best)}."
    rivals = [c for c in report.comparisons if c.golden == golden and best.first in (c.first, c.second)]
    unbeaten = [
        c.second if c.first == best.first else c.first
        for c in rivals
        if c.verdict != ("better" if c.first == best.first else "worse")
    ]
    students = sum((row.golden, row.author) == (golden, best.first) for row in report.leaderboard)
    if students == 1:
        claim = f"One seed names no winner, but {best.first}'s student beat the baseline on {golden} ({gain})"
    elif not rivals:
        claim = f"{best.first} clearly improved the student on {golden} ({gain})"
    elif unbeaten:
        leads = "leads" if ahead else "clearly improved the student"
        claim = f"{best.first} {leads} on {golden} ({gain}), but is not clearly ahead of {' or '.join(unbeaten)}"
    else:
        only = "" if all(c.about == "authors" for c in rivals) else "'s environment"
        claim = f"{best.first}{only} clearly taught best on {golden} ({gain})"
    return f"{claim}{_why(report, best)}."


def _harm(report: Report, best: Contrast, authors: Sequence[str]) -> Iterator[str]:
    for arm in (arm for arm in report.arms if arm.first in authors and arm.verdict == "worse" and arm is not best):
        yield f"Training on {arm.first} made the student worse on {arm.golden} ({in_words(arm)})."
    for harm in (harm for harm in report.harm if harm.arm in authors and harm.verdict == "worse"):
        yield f"Training on {harm.arm} made the student worse at general questions ({in_words(harm)})."


def _missing(report: Report, arms: Sequence[Contrast], authors: Sequence[str]) -> Iterator[str]:
    for author in authors:
        failures, scored = [f for f in report.failures if f.author == author], any(a.first == author for a in arms)
        fate = "lost to a failure" if any(failure.retry for failure in failures) or not failures else "refused"
        if failures or not scored:
            yield f"Part of {author}'s entry was {fate}." if scored else f"{author} was {fate}, and has no score."


def _why(report: Report, arm: Contrast) -> str:
    """Give the reason that holds for most of the arm's students, unless the arm's own verdict says otherwise."""
    rows = [row for row in report.leaderboard if (row.golden, row.author) == (arm.golden, arm.first)]
    outcomes = Counter(row.explanation.outcome for row in rows if row.explanation)
    fitting = ("transferred" if arm.verdict == "better" else "learnt_nothing", "format_only")
    for outcome, count in outcomes.items():
        if 2 * count > len(rows) and (outcome in fitting or (outcome == "no_transfer" and arm.verdict != "better")):
            return "; " + _REASONS[outcome].format("its students" if count == len(rows) else "most of its students")
    over = next((c for c in report.over_placebo if (c.golden, c.first) == (arm.golden, arm.first)), None)
    if over and over.verdict == arm.verdict == "better":
        return "; it beats the placebo too, so the gain is more than the call format"
    return "; the run is too small to say why" if outcomes else ""
