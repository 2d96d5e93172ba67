"""Why a student scored as it did, from its held-out reward, its calls and the placebo."""

from dataclasses import dataclass

from builder.reports.figures import in_words
from builder.reports.model import Explanation
from golden.statistics import Comparison

LEARNT = 0.33  # a held-out gain that an inconclusive interval must rule out before we say that little was learnt
FORMAT_LEARNT = 0.5  # a rise in the share of held-out episodes with a valid call


@dataclass(frozen=True)
class Evidence:
    golden: Comparison  # against the baseline
    held_out: Comparison
    calling_gain: float
    over_placebo: Comparison | None = None
    placebo: Comparison | None = None  # the placebo against the baseline


def explain(evidence: Evidence) -> Explanation:
    golden, own = evidence.golden, evidence.held_out
    if golden.verdict == "better":
        return _explain_gain(evidence)
    if own.verdict != "better":
        if own.interval[1] >= LEARNT:
            text = (
                f"{own.questions} held-out seeds are too few to tell whether it learnt its environment "
                f"({in_words(own)})."
            )
            return Explanation(outcome="too_few_questions", text=text)
        if evidence.calling_gain >= FORMAT_LEARNT:
            text = (
                "It learnt only the call format: it now makes valid calls, but its held-out reward did not "
                f"clearly rise ({in_words(own)})."
            )
            return Explanation(outcome="format_only", text=text)
        return Explanation(
            outcome="learnt_nothing",
            text=f"It learnt nothing that shows, even on its own environment ({in_words(own)}).",
        )
    if golden.interval[1] < own.gain / 2:  # even the kindest reading keeps under half of what it learnt
        text = (
            f"It learnt its environment ({in_words(own)}), but that did not transfer to the benchmark "
            f"({in_words(golden)})."
        )
        return Explanation(outcome="no_transfer", text=text)
    text = (
        f"It learnt its environment ({in_words(own)}), but {golden.questions} questions are too few to tell whether "
        f"that transferred ({in_words(golden)})."
    )
    return Explanation(outcome="too_few_questions", text=text)


def _explain_gain(evidence: Evidence) -> Explanation:
    gain, over, placebo = in_words(evidence.golden), evidence.over_placebo, evidence.placebo
    if over is None or placebo is None:
        text = (
            f"Its training transferred to the benchmark ({gain}). With no placebo, some of that may be the call "
            "format alone."
        )
        return Explanation(outcome="transferred", text=text)
    if over.verdict == "better":
        return Explanation(
            outcome="transferred",
            text=f"Its training transferred to the benchmark ({gain}), and it beats the placebo ({in_words(over)}).",
        )
    if placebo.gain >= evidence.golden.gain / 2:
        text = (
            f"It seems to have learnt only the call format: it gains ({gain}), but so does the placebo "
            f"({in_words(placebo)})."
        )
        return Explanation(outcome="format_only", text=text)
    text = (
        f"It gains ({gain}), but {over.questions} questions are too few to tell it from the placebo ({in_words(over)})."
    )
    return Explanation(outcome="too_few_questions", text=text)
