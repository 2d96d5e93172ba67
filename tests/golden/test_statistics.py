import numpy as np
import pytest

from golden.statistics import compare, score, score_interval, smallest_detectable_gain
from tests.benchmarks.calibration import CASES, false_alarms, false_alarms_while_waiting

KEYS = [str(n) for n in range(40)]
EQUAL = dict.fromkeys(KEYS, 1.0)


def wins(count):
    return {key: float(n < count) for n, key in enumerate(KEYS)}


def test_scores_pool_by_weight():
    assert score({"a": 1, "b": 0.5}, {"a": 1, "b": 4}) == pytest.approx(3 / 5)
    assert score_interval(wins(20), EQUAL) == pytest.approx((0.352, 0.648), abs=0.001)  # Wilson's, for 20 of 40


def test_an_interval_is_close_to_the_paired_t_interval():
    result = compare([[wins(30)]], [[wins(10)]], EQUAL)
    assert (result.gain, result.verdict) == (0.5, "better")
    assert result.interval == pytest.approx((0.338, 0.662), abs=0.02)  # 0.5 ± 2.023 · 0.506 / √40
    assert compare([[wins(10)]], [[wins(30)]], EQUAL).verdict == "worse"


def test_a_few_unanimous_questions_prove_nothing():
    assert compare([[{"0": 1, "1": 1, "2": 1}]], [[wins(0)]], EQUAL).verdict == "inconclusive"


def test_a_question_that_failed_for_one_is_left_out_for_both():
    lost = {key: value for key, value in wins(40).items() if key != "0"}
    result = compare([[lost]], [[wins(1)]], EQUAL)
    assert (result.gain, result.questions) == (1, 39)


def test_variation_between_seeds_or_environments_and_more_comparisons_widen_the_interval():
    def width(arm, comparisons=1):
        low, high = compare(arm, [[wins(0)]], EQUAL, comparisons).interval
        return high - low

    steady = [wins(20)] * 3
    assert width([[wins(10), wins(20), wins(30)]]) > 2 * width([steady])
    assert width([[wins(10)] * 3, steady, [wins(30)] * 3]) > 2 * width([steady])
    assert width([steady], 6) > 1.3 * width([steady])


@pytest.mark.parametrize("case", [name for name in CASES if "1 seed" not in name and "400" not in name])
def test_equal_students_are_rarely_called_different(case):
    assert false_alarms(200, **CASES[case]) <= 0.075  # 5%, and the luck of 200 trials


def test_a_run_that_chooses_its_own_size_keeps_to_five_percent_where_unshared_looks_would_not():
    assert false_alarms_while_waiting(300) <= 0.06 < false_alarms_while_waiting(300, shares=(1, 1, 1))


def test_the_simulation_can_fail():
    assert false_alarms(100, **CASES["100 questions, 1 seed though training varies"]) > 0.2


def test_the_stated_gain_is_detected_about_four_times_in_five():
    keys, draw = [str(n) for n in range(100)], np.random.default_rng(0)
    gain, called = smallest_detectable_gain(100), 0
    disagree = 0.25 + gain**2
    for _ in range(200):
        outcome = draw.choice([1, -1, 0], 100, p=[(disagree + gain) / 2, (disagree - gain) / 2, 1 - disagree])
        first, second = (dict(zip(keys, (outcome == side) * 1.0, strict=True)) for side in (1, -1))
        called += compare([[first]], [[second]], dict.fromkeys(keys, 1.0)).verdict == "better"
    assert 0.7 <= called / 200 <= 0.9
