"""Laying plots out in an image. Each has its titles above it and its legend below, a name to a line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from builder.reports.document import Plot, Series

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 440, 52, 410, 52, 262
LEGEND, LINE = 322, 18  # where the legend starts, and the height of each of its lines
MOST_LETTERS = 48  # of a title or a name, which then fits the width
_COLOURS, _CONTROL = ("#4c6ef5", "#e8590c", "#2f9e44", "#ae3ec9", "#1098ad", "#c2255c"), "#868e96"


class Scale:
    """Maps values to places, between round numbers that take in 0."""

    def __init__(self, values: Sequence[float], start: float, end: float) -> None:
        least, most = min(0, *values), max(0, *values)
        rough = (most - least or 10) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= rough)
        first = math.floor(least / step)
        self.ticks = [n * step for n in range(first, max(first + 1, math.ceil(most / step)) + 1)]
        self._start, self._end = start, end

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self._start + share * (self._end - self._start), 1)

    @staticmethod
    def label(tick: float) -> str:
        return f"{tick:,.10g}".replace("-", "−")


class Panel:
    def __init__(self, plot: Plot, left: int, top: int) -> None:
        self.plot, self.left, self.top = plot, left, top
        drawn = [point for series in plot.series for point in series.points]
        self.x = Scale([across for across, _, _ in drawn], LEFT, RIGHT)
        self.y = Scale([100 * end for end in (*plot.spans, *(end for *_, ends in drawn for end in ends))], BOTTOM, TOP)
        self.legend = [LEGEND + LINE * number for number in range(len(plot.series))]

    def shift(self, number: int) -> float:
        """Return how far a joined series stands aside, so that intervals at one budget do not hide each other."""
        count = len(self.plot.series)
        return round(min(8, 40 / count) * (number - (count - 1) / 2), 1) if self.plot.joined else 0

    @staticmethod
    def colour(series: Series) -> str:
        return _CONTROL if series.colour is None else _COLOURS[series.colour % len(_COLOURS)]

    @staticmethod
    def fitted(text: str) -> str:
        half = MOST_LETTERS // 2
        return text if len(text) <= MOST_LETTERS else f"{text[: half - 1]}…{text[-half:]}"


@dataclass(frozen=True)
class Image:
    width: int
    height: int
    panels: list[Panel]


def arranged(plots: Sequence[Plot]) -> Image:
    """Put the plots two abreast."""
    height = LEGEND + LINE * max((len(plot.series) for plot in plots), default=0)
    panels = [Panel(plot, WIDTH * (n % 2), height * (n // 2)) for n, plot in enumerate(plots)]
    return Image(WIDTH * min(2, len(plots) or 1), height * math.ceil((len(plots) or 1) / 2), panels)
