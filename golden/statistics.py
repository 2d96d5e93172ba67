"""Scores, paired intervals and verdicts.

An interval is `gain ± t · se`. The squared standard error adds up two kinds of luck:

- Which questions were asked: the variance of the pooled gain over bootstrap resamples of the questions. One made-up
  win and one made-up loss join the resampling, so that a few unanimous questions cannot give an interval of no width.
- How training went, where an arm has several students: the variance of the mean over its environments, or over its
  seeds if it has one environment.

The degrees of freedom are Welch and Satterthwaite's. The bare percentile bootstrap is too narrow at 28 questions.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy.special import stdtrit

Rewards = Mapping[str, float]  # one student's, by question. An episode that failed through our fault is absent
Arm = Sequence[Sequence[Rewards]]  # environments, each with one student per training seed
_Lossy = Sequence[Sequence[Mapping[str, float | None]]]  # an arm with None for each episode that failed
_Part = tuple[float, float]  # a variance, and its degrees of freedom
Verdict = Literal["better", "worse", "inconclusive"]

RESAMPLES = 2000
ALPHA = 0.05
DRAWS_AT_ONCE = 2**17  # so that memory does not grow with the questions
# A run that may stop once it is settled shares ALPHA among its looks like this. So all their intervals hold together
# (Bonferroni), and the one at which it stops is valid whatever made it stop.
LOOK_SHARES = (0.7, 0.2, 0.1)
SMALLEST_GAP = 0.1  # a gap that looks smaller is planned for as if it were this
MOST_KEPT = 512  # questions, for which the resamples are drawn once and kept


class Comparison(BaseModel):
    gain: float
    interval: tuple[float, float]
    verdict: Verdict
    questions: int  # graded for everyone compared
    withheld: bool = False  # failed episodes could change the verdict, so it stands as inconclusive
    level: float = 1 - ALPHA  # of the interval by itself. It is higher where comparisons or looks share ALPHA


class Size(NamedTuple):
    seeds: int
    questions: int


def score(rewards: Rewards, weights: Rewards) -> float:
    return sum(reward * weights[key] for key, reward in rewards.items()) / sum(weights[key] for key in rewards)


def score_interval(rewards: Rewards, weights: Rewards) -> tuple[float, float]:
    """Wilson's interval at the effective number of questions. It is conservative for rewards between 0 and 1."""
    n, p, z = _effective_size([weights[key] for key in rewards]), score(rewards, weights), 1.96
    middle, half = p + z * z / (2 * n), z * math.sqrt(max(0, p * (1 - p)) / n + z * z / (4 * n * n))
    return max(0.0, (middle - half) / (1 + z * z / n)), min(1.0, (middle + half) / (1 + z * z / n))


def compare(first: Arm, second: Arm, weights: Rewards, comparisons: float = 1) -> Comparison:
    """Estimate `first` less `second`. With several `comparisons`, their intervals hold together at 95% (Bonferroni)."""
    gain, questions, parts = variance_components(first, second, weights)
    if not questions:
        return Comparison(gain=0, interval=(-1, 1), verdict="inconclusive", questions=0)
    half = _half_width(parts, comparisons)
    low, high = max(-1.0, gain - half), min(1.0, gain + half)
    verdict: Verdict = "better" if low > 0 else "worse" if high < 0 else "inconclusive"
    return Comparison(
        gain=gain, interval=(low, high), verdict=verdict, questions=questions, level=1 - ALPHA / comparisons
    )


def variance_components(first: Arm, second: Arm, weights: Rewards) -> tuple[float, int, list[_Part]]:
    """The gain, how many questions it rests on, and its variance: from the questions, then from each arm's training."""
    students = [student for arm in (first, second) for environment in arm for student in environment]
    if not (keys := sorted(set(weights).intersection(*students))):
        return 0.0, 0, []
    weight = np.array([weights[key] for key in keys])
    units = [_units(arm, keys) for arm in (first, second)]
    difference = units[0].mean(axis=0) - units[1].mean(axis=0)
    parts = [(question_variance(difference, weight), max(1, _effective_size(weight.tolist()) - 1))]
    parts += [(np.average(u, axis=1, weights=weight).var(ddof=1) / len(u), len(u) - 1) for u in units if len(u) > 1]
    return float(np.average(difference, weights=weight)), len(keys), parts


def _half_width(parts: Sequence[_Part], comparisons: float) -> float:
    variance = sum(part for part, _ in parts)
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    return float(stdtrit(freedom, 1 - ALPHA / comparisons / 2)) * math.sqrt(variance)


def gap_to_settle(gap: float, parts: Sequence[_Part], questions: float, draws: float, comparisons: float) -> float:
    """Return the gap that would be called four times in five, given so many times the questions and the draws."""
    (asked, freedom), *training = parts
    n, more = freedom + 1, (freedom + 1) * questions
    each = max(n * asked - 2 / (n + 2), gap * (1 - gap))  # without the made-up pair. A real gap brings some variance
    scaled = [((each + 2 / (more + 2)) / more, more - 1)]
    scaled += [(part / draws, (degrees + 1) * draws - 1) for part, degrees in training]
    return _half_width(scaled, comparisons) + 0.84 * math.sqrt(sum(part for part, _ in scaled))


def cheapest_size(
    gain: float, parts: Sequence[_Part], comparisons: float, now: Size, prices: Mapping[Size, float]
) -> tuple[Size, float]:
    """Return the cheapest size that would probably settle the gap, or else the nearest, and the gap it would call."""
    gap = max(abs(gain), SMALLEST_GAP)
    needs = {
        size: gap_to_settle(gap, parts, size.questions / now.questions, size.seeds / now.seeds, comparisons)
        for size in prices
    }
    best = min(needs, key=lambda size: (max(needs[size], gap), prices[size]), default=now)
    return best, needs.get(best, math.inf)


def best_size(
    gain: float, parts: Sequence[_Part], comparisons: int, look: int, now: Size, prices: Mapping[Size, float]
) -> Size | None:
    """Choose the size of the look after `look`, among those that have `prices`.

    None if even the best would do no better than this look did, since the next has a smaller share of ALPHA.
    """
    best, need = cheapest_size(gain, parts, comparisons / LOOK_SHARES[look], now, prices)
    as_it_is = gap_to_settle(max(abs(gain), SMALLEST_GAP), parts, 1, 1, comparisons / LOOK_SHARES[look - 1])
    return best if best != now and need < as_it_is else None


def look_factor(look: int) -> int:
    """Return the divisor of ALPHA for a run that has grown: 4 at the second look, then 8, and so on.

    However often it grows, its later intervals then hold all together with probability 1 - ALPHA / 2.
    """
    return 1 if look == 1 else int(2**look)


def pass_at(k: int, tries: Sequence[float]) -> float:
    """The chance that one of `k` tries succeeds, estimated from these without bias (Chen et al., arXiv 2107.03374)."""
    return 1 - math.comb(sum(score < 1 for score in tries), k) / math.comb(len(tries), k)


def compare_despite_failures(first: _Lossy, second: _Lossy, weights: Rewards, comparisons: float = 1) -> Comparison:
    """As `compare`, where None is an episode that failed, and so might have earned anything from 0 to 1.

    The interval runs from the low end of the worst case for `first` to the high end of the best (Manski's bounds).
    """

    def supposing(own: float | None, other: float | None) -> Comparison:
        arms = (
            [[filled(one, value) for one in seeds] for seeds in arm] for arm, value in ((first, own), (second, other))
        )
        return compare(next(arms), next(arms), weights, comparisons)

    graded = supposing(None, None)
    if not any(None in student.values() for arm in (first, second) for seeds in arm for student in seeds):
        return graded
    worst, best = supposing(0, 1), supposing(1, 0)
    return Comparison(
        gain=min(max(graded.gain, worst.gain), best.gain),
        interval=(worst.interval[0], best.interval[1]),
        verdict=worst.verdict if worst.verdict == best.verdict else "inconclusive",
        questions=graded.questions,
        level=worst.level,
        withheld=worst.verdict != best.verdict,
    )


def filled(scores: Mapping[str, float | None], value: float | None) -> Rewards:
    """Give each failed episode `value`, or leave those out if it is None."""
    filled = ((key, value if score is None else score) for key, score in scores.items())
    return {key: score for key, score in filled if score is not None}


def smallest_detectable_gain(n: int) -> float:
    """The gain on `n` questions that is called four times in five, if paired differences have a deviation of 0.5.

    That is two students who disagree outright on a quarter of the questions. Training's own variation comes on top.
    """
    quantiles = float(stdtrit(max(1, n - 1), 1 - ALPHA / 2) + stdtrit(max(1, n - 1), 0.8))
    return min(1.0, quantiles * math.sqrt(0.25 / n + 2 / n**2))


def _units(arm: Arm, keys: Sequence[str]) -> np.ndarray:
    """One row of rewards for each independent draw of the arm."""
    environments = [np.array([[student[key] for key in keys] for student in seeds]) for seeds in arm]
    return environments[0] if len(environments) == 1 else np.array([seeds.mean(axis=0) for seeds in environments])


def question_variance(difference: np.ndarray, weight: np.ndarray) -> float:
    difference, weight = np.append(difference, [1, -1]), np.append(weight, [weight.mean()] * 2)
    resamples = _kept_resamples(len(weight)) if len(weight) <= MOST_KEPT else _resamples(len(weight))
    gains = np.concatenate([(counts @ (difference * weight)) / (counts @ weight) for counts in resamples])
    return float(gains.var()) * len(weight) / (len(weight) - 2)  # the made-up pair adds doubt, not evidence


def _resamples(n: int) -> Iterator[np.ndarray]:
    """Yield bootstrap resamples in blocks. A row counts each question's draws, and is the same on every call."""
    generator, block = np.random.default_rng(0), max(1, DRAWS_AT_ONCE // n)
    for done in range(0, RESAMPLES, block):
        rows = min(block, RESAMPLES - done)
        drawn = generator.integers(n, size=(rows, n)) + n * np.arange(rows)[:, None]
        yield np.bincount(drawn.ravel(), minlength=rows * n).reshape(rows, n).astype(float)


@lru_cache(4)
def _kept_resamples(n: int) -> list[np.ndarray]:
    return list(_resamples(n))


def _effective_size(weights: Sequence[float]) -> float:
    """Kish's: unequal weights are worth fewer equal questions."""
    return sum(weights) ** 2 / sum(weight**2 for weight in weights)
