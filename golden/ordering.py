"""The statistics of a ladder: students of environments whose right order is known."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, islice
from statistics import fmean

import numpy as np
from scipy.special import stdtrit

from golden.statistics import ALPHA, Rewards, Verdict, compare

Students = Sequence[Rewards]  # of one environment, a seed each
Pair = tuple[Students, Students]  # the better environment's first

MOST_SPLITS = 500


def mean_score(students: Students) -> float:
    return fmean(fmean(student.values()) for student in students)


def ordered_rightly(pair: Pair) -> bool:
    """A tie is not right."""
    return mean_score(pair[0]) > mean_score(pair[1]) + 1e-12


def verdict(pair: Pair) -> Verdict:
    """What a contest of these two environments alone would say."""
    return compare([pair[0]], [pair[1]], dict.fromkeys(pair[0][0], 1.0)).verdict


def null_verdicts(equals: Students, seeds: int) -> list[Verdict]:
    """For each way of drawing two arms of `seeds` students from those of identical copies."""
    arms = combinations(combinations(range(len(equals)), seeds), 2)
    apart = islice(((a, b) for a, b in arms if not set(a) & set(b)), MOST_SPLITS)
    return [verdict(([equals[n] for n in a], [equals[n] for n in b])) for a, b in apart]


def seed_correlation(twins: Sequence[Pair]) -> float | None:
    """Return the correlation between the scores of students that share a seed, over pairs of identical copies.

    Each copy lists its students in the order of the seeds. Scores are taken from their own copy's mean, so that one
    environment being easier than another adds nothing. It is None with under two degrees of freedom, or no spread.
    """
    if sum(len(first) - 1 for first, _ in twins) < 2:
        return None
    tables = [np.array([[mean_score([student]) for student in copy] for copy in pair]) for pair in twins]
    first, second = np.hstack([table - table.mean(axis=1, keepdims=True) for table in tables])
    spread = math.sqrt((first @ first) * (second @ second))
    return float(first @ second) / spread if spread > 1e-12 else None


def detectable_gaps(
    groups: Sequence[Students], pairs: Sequence[Pair], plans: Sequence[tuple[int, int]]
) -> Mapping[tuple[int, int], float]:
    """By seeds and questions, the gap between two environments that would be called four times in five.

    Each of `groups` holds students that trained alike. In a two-way analysis of variance, they give the variance
    between students, s, and that of one student on one question, e. The `pairs` give that of an environment on a
    question, i. With k seeds and n questions, a gap's variance is 2s/k + 2(i + e/k)/n.
    """
    tables = [table for group in groups if min((table := _table(group)).shape) > 1]
    if not tables or not pairs:
        return {}
    freedom = [len(table) - 1 for table in tables]
    residual = [_residual_variance(table) for table in tables]
    between = [t.mean(axis=1).var(ddof=1) - e / t.shape[1] for t, e in zip(tables, residual, strict=True)]
    e, s = float(np.average(residual, weights=freedom)), max(0.0, float(np.average(between, weights=freedom)))
    i = max(0.0, fmean(_interaction(pair, e) for pair in pairs))
    gaps = {}
    for k, n in plans:
        training, questions = 2 * (s + e / n) / k, 2 * (i + e / k) / n + 2 / n**2  # as `compare` estimates them
        degrees = (training + questions) ** 2 / (training**2 / max(1, 2 * k - 2) + questions**2 / (n - 1))
        margin = float(stdtrit(degrees, 1 - ALPHA / 2)) * math.sqrt(training + questions)
        gaps[k, n] = min(1.0, margin + 0.84 * math.sqrt(2 * s / k + 2 * (i + e / k) / n))
    return gaps


def _table(students: Students) -> np.ndarray:
    """A row for each student, and a column for each question that all of them were graded on."""
    keys = sorted(set(students[0]).intersection(*students))
    return np.array([[student[key] for key in keys] for student in students], dtype=float)


def _residual_variance(table: np.ndarray) -> float:
    residuals = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    return float(np.square(residuals).sum() / ((table.shape[0] - 1) * (table.shape[1] - 1)))


def _interaction(pair: Pair, residual: float) -> float:
    table, first = _table([*pair[0], *pair[1]]), len(pair[0])
    difference = table[:first].mean(axis=0) - table[first:].mean(axis=0)
    return (float(difference.var(ddof=1)) - residual * (1 / first + 1 / len(pair[1]))) / 2
