"""Means over plays, with 95% intervals.

Plays of one environment are not independent, so each interval spans two:

- One that takes the plays as independent: Wilson's for a rate, Bonett and Price's (2012) for a paired difference.
  It keeps its width when every play ends the same way.
- Student's t on the variation between environments, or between seeds where there is one environment.

Independent estimates are subtracted as Newcombe (1998) does it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from scipy.special import stdtrit

from builder.duel.plays import Play
from golden.statistics import score_interval

Z = 1.96

Sample = tuple[Play, float]  # a value, and the play that it belongs to


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def cell(play: Play) -> Hashable:
    return play.author, play.environment, play.solver


def evenly(samples: Sequence[Sample], *levels: Callable[[Play], Hashable]) -> list[float]:
    """Weights for a mean of means, the outermost level first. With no levels, plays count alike."""
    paths = [(*(level(play) for level in levels), n) for n, (play, _) in enumerate(samples)]
    branches = Counter(node[:-1] for node in {path[:n] for path in paths for n in range(1, len(path) + 1)})
    return [1 / math.prod(branches[path[:n]] for n in range(len(path))) for path in paths]


def rate(samples: Sequence[Sample], weights: Sequence[float]) -> Estimate | None:
    """Of values that are 0 or 1."""
    if not samples:
        return None
    values = {str(n): value for n, (_, value) in enumerate(samples)}
    return _widened(samples, weights, score_interval(values, dict(zip(values, weights, strict=True))), lowest=0)


def change(samples: Sequence[Sample], weights: Sequence[float]) -> Estimate | None:
    """Of values that are -1, 0 or 1."""
    if not samples:
        return None
    n = 1 / sum(weight**2 for weight in weights)
    shares = (sum(w for (_, value), w in zip(samples, weights, strict=True) if value == sign) for sign in (1, -1))
    up, down = ((n * share + 1) / (n + 2) for share in shares)
    half = Z * math.sqrt((up + down - (up - down) ** 2) / (n + 2))
    return _widened(samples, weights, (up - down - half, up - down + half), lowest=-1)


def difference(first: Estimate, second: Estimate) -> Estimate:
    value = round(first.value - second.value, 12) + 0.0
    below = math.hypot(first.value - first.low, second.high - second.value)
    above = math.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, max(-1.0, value - below), min(1.0, value + above))


def half_width(residuals: Sequence[float]) -> float:
    """Of a t interval, from each of two or more clusters' weighted departure from the mean."""
    k = len(residuals)
    return float(stdtrit(k - 1, 0.975)) * math.sqrt(k / (k - 1) * sum(residual**2 for residual in residuals))


def _widened(
    samples: Sequence[Sample], weights: Sequence[float], independent: tuple[float, float], lowest: float
) -> Estimate:
    # Rounded, so that equal rates compare as equal however their weights were summed.
    mean = round(math.fsum(value * weight for (_, value), weight in zip(samples, weights, strict=True)), 12) + 0.0
    several = len({(play.author, play.environment) for play, _ in samples}) > 1
    residuals: dict[Hashable, float] = defaultdict(float)
    for (play, value), weight in zip(samples, weights, strict=True):
        residuals[(play.author, play.environment) if several else str(play.seed)] += weight * (value - mean)
    half = half_width(list(residuals.values())) if len(residuals) > 1 else 0.0
    return Estimate(mean, max(lowest, min(independent[0], mean - half)), min(1.0, max(independent[1], mean + half)))
