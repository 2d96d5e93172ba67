"""The ladder's statistics, on simulated students."""

import numpy as np
import pytest

from golden import ordering as ladder


def students(generator, skill, seeds, questions, spread=0.0):
    skills = generator.normal(skill, spread, seeds)
    return [{str(n): float(won) for n, won in enumerate(generator.random(questions) < own)} for own in skills]


def test_a_tie_is_not_the_right_order():
    assert not ladder.ordered_rightly(([{"a": 1, "b": 0}], [{"a": 0, "b": 1}]))


def test_the_null_finds_false_wins_where_single_seeds_vary():
    generator = np.random.default_rng(0)
    equals = [students(generator, 0.5, 6, 100, spread=0.15) for _ in range(12)]
    single, triple = ([v != "inconclusive" for e in equals for v in ladder.null_verdicts(e, k)] for k in (1, 3))
    assert (len(single), len(triple)) == (12 * 15, 12 * 10)
    assert np.mean(triple) <= 0.05 < 0.3 < np.mean(single)


@pytest.mark.parametrize(("seeds", "questions"), [(3, 50), (6, 200)])
def test_a_forecast_gap_is_called_about_four_times_in_five(seeds, questions):
    generator = np.random.default_rng(0)
    groups = [students(generator, 0.5, 4, 100, spread=0.06) for _ in range(30)]
    [gap] = ladder.detectable_gaps(groups, list(zip(groups, groups[1:], strict=False)), [(seeds, questions)]).values()
    pairs = (
        [students(generator, 0.5 + side * gap / 2, seeds, questions, 0.06) for side in (1, -1)] for _ in range(150)
    )
    assert 0.7 < np.mean([ladder.verdict(pair) == "better" for pair in pairs]) < 0.95


@pytest.mark.parametrize("shared", [0.0, 0.7])
def test_the_correlation_of_seeds_is_not_raised_by_environments_of_different_ease(shared):
    generator, twins = np.random.default_rng(0), []
    for ease in generator.uniform(0.2, 0.8, 300):
        luck = shared**0.5 * generator.normal(size=3) + (1 - shared) ** 0.5 * generator.normal(size=(2, 3))
        twins.append([[{"a": ease + 0.05 * own} for own in copy] for copy in luck])
    assert ladder.seed_correlation(twins) == pytest.approx(shared, abs=0.1)


@pytest.mark.parametrize("scores", [(0.2, 0.4), (0.9, 0.9, 0.9)])
def test_two_seeds_or_equal_scores_give_no_correlation(scores):
    copy = [{"a": score} for score in scores]
    assert ladder.seed_correlation([(copy, copy)]) is None
