import pytest

from builder.contest.contrasts import Contrast
from builder.reports.explain import Evidence, explain
from builder.reports.wording import conclusion
from golden.statistics import Comparison


def gain(value, half=0.1):
    verdict = "better" if value > half else "worse" if value < -half else "inconclusive"
    return Comparison(gain=value, interval=(value - half, value + half), verdict=verdict, questions=30)


@pytest.mark.parametrize(
    ("evidence", "outcome"),
    [
        (Evidence(gain(0), gain(0), 0), "learnt_nothing"),
        (Evidence(gain(0), gain(0.05), 0.9), "format_only"),
        (Evidence(gain(0.02), gain(0.7), 1), "no_transfer"),
        (Evidence(gain(-0.3), gain(0.7), 1), "no_transfer"),
        (Evidence(gain(0.15, 0.3), gain(0.7), 1), "too_few_questions"),
        (Evidence(gain(0, 0.9), gain(0, 0.9), 0), "too_few_questions"),
        (Evidence(gain(0.4), gain(0.7), 1), "transferred"),
        (Evidence(gain(0.4), gain(0.7), 1, over_placebo=gain(0.35), placebo=gain(0.05)), "transferred"),
        (Evidence(gain(0.4), gain(0.7), 1, over_placebo=gain(0.05), placebo=gain(0.35)), "format_only"),
        (Evidence(gain(0.15), gain(0.7), 1, over_placebo=gain(0.09), placebo=gain(0.06)), "too_few_questions"),
    ],
)
def test_each_outcome_follows_from_its_evidence(evidence, outcome):
    assert explain(evidence).outcome == outcome


def test_the_conclusion_names_a_better_author_only_with_enough_environments():
    def contrast(first, second, value, about="students"):
        return Contrast(golden="g", first=first, second=second, about=about, **gain(value).model_dump())

    arms = [contrast("a", "baseline", 0.05), contrast("b", "baseline", 0.4)]
    assert conclusion(arms, [contrast("a", "b", -0.35)]).endswith("beat the baseline; b's students beat a's.")
    assert conclusion(arms, [contrast("a", "b", -0.35, "authors")]).endswith("b teaches better than a.")
    assert "cannot tell" in conclusion(arms, [contrast("a", "b", 0)])
    assert conclusion(arms[:1], []) == "No author's training clearly beat the baseline."
