"""The answer with which a report opens: who taught best, how sure that is, and why."""

from collections import Counter
from collections.abc import Sequence

from builder.runs.results.model import Contrast, Report

_REASONS = {
    "transferred": "what its students learnt carried over to the benchmark",
    "learnt_nothing": "its students learnt nothing, even on their own environment",
    "no_transfer": "its students learnt their own environment, but that did not carry over",
    "format_only": "its students seem to have learnt only the call format",
}


def answer(report: Report, golden: str, authors: Sequence[str]) -> str | None:
    """Say in a sentence who taught best, how surely and why. Return None if no author's student has a score."""
    if not (arms := [arm for arm in report.arms if arm.golden == golden and arm.first in authors]):
        return None
    best = max(arms, key=lambda arm: arm.gain)
    gain = f"{_points(best.gain)} points over the baseline, 95% interval {' to '.join(map(_points, best.interval))}"
    if best.withheld:
        return f"Failed episodes leave no verdict on {golden}, where {best.first} is ahead so far ({gain})."
    if best.verdict == "worse":
        even = ", even" if len(arms) > 1 else ""
        return f"Training made the student clearly worse on {golden}{even} with {best.first} ({gain})."
    if best.verdict != "better":
        return f"Nobody clearly beat the baseline on {golden}: {best.first} came nearest ({gain}){_why(report, best)}."
    rivals = [c for c in report.comparisons if c.golden == golden and best.first in (c.first, c.second)]
    level = [c.second if c.first == best.first else c.first for c in rivals if c.verdict == "inconclusive"]
    if not rivals:
        claim = f"{best.first} clearly improved the student on {golden} ({gain})"
    elif level:
        claim = f"{best.first} leads on {golden} ({gain}), but not clearly ahead of {' or '.join(level)}"
    else:
        only = "" if all(c.about == "authors" for c in rivals) else "'s environment"
        claim = f"{best.first}{only} clearly taught best on {golden} ({gain})"
    return f"{claim}{_why(report, best)}."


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
