"""A training stage's loss and reward, as small line charts over the tokens of its budget."""

import math
from dataclasses import dataclass

from builder.store.tables import Stage
from builder.web.runs import markup

MOST_DRAWN = 100  # points, on a chart some 240 pixels wide


@dataclass(frozen=True)
class Curve:
    stage: str
    metric: str
    points: list[tuple[float, float]]  # tokens and value
    budget: int


def curves(stage: Stage, label: str) -> list[Curve]:
    found = []
    for metric in ("reward", "loss"):
        points = [(p["tokens"], p[metric]) for p in stage.curve if metric in p and math.isfinite(p[metric])]
        if points:
            found.append(Curve(label, metric, points, stage.total))
    return found


def draw_curve(curve: Curve) -> None:
    values = [value for _, value in curve.points]
    low, high = (0.0, 1.0) if curve.metric == "reward" else (min(0.0, *values), max(0.01, *values))
    width = max(curve.budget, curve.points[-1][0])
    thinned = curve.points[: -1 : math.ceil(len(values) / MOST_DRAWN)] + curve.points[-1:]
    drawn = [f"{100 * x / width:.1f},{100 * (high - y) / (high - low):.1f}" for x, y in thinned]
    markup.draw("curve", curve, drawn, low, high)
