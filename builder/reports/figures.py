"""How every report writes its numbers and its verdicts."""

import math
from collections.abc import Sequence
from typing import Protocol

from builder.reports.document import Cell, Tone
from golden.statistics import Verdict

_TONES: dict[Verdict, Tone] = {"better": "good", "worse": "bad", "inconclusive": "plain"}


class Gain(Protocol):
    gain: float
    interval: tuple[float, float]
    level: float


class Judged(Gain, Protocol):
    verdict: Verdict
    withheld: bool


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}%"


def points(gain: float, digits: int = 1) -> str:
    return f"{100 * gain:+z.{digits}f}".replace("-", "−")


def whole_points(gain: float) -> str:
    written = points(gain, 0)
    return f"{written} point{'s' * (written[1:] != '1')}"


def span(interval: tuple[float, float], digits: int = 1) -> str:
    return " to ".join(points(end, digits) for end in interval)


def percent_level(level: float) -> str:
    """Write an interval's level, such as 96.5%. It is rounded down, so that it never claims too much."""
    return f"{math.floor(level * 1e4 + 1e-6) / 100:g}%"


def dollars(cost: float) -> str:
    return f"${cost:,.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def in_words(found: Gain, over: str = "") -> str:
    """Write a gain for a sentence, with its interval and that interval's level."""
    return f"{whole_points(found.gain)}{over}, {percent_level(found.level)} interval {span(found.interval, 0)}"


class Gains:
    """A table's column of gains. Its heading names the intervals' level, or else each cell names its own."""

    def __init__(self, rows: Sequence[Gain]) -> None:
        levels = {percent_level(row.level) for row in rows}
        self._level = levels.pop() if len(levels) == 1 else ""
        self.heading = f"Gain in points ({self._level + ' ' * bool(self._level)}interval)"

    def cell(self, row: Gain) -> Cell:
        return Cell(points(row.gain), span(row.interval) + f" at {percent_level(row.level)}" * (not self._level))


def verdict(of: Judged) -> Cell:
    if of.withheld:
        return Cell("no verdict", tone="warn")
    return Cell("one seed" if getattr(of, "one_seed", False) else of.verdict, tone=_TONES[of.verdict])
