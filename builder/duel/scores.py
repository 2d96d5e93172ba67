"""A duel's scores, as pure functions of its plays. There is no composite.

p0 and ph are the pass rates of one environment and solver, without and with the hint. Each such cell counts alike,
however many of its plays were completed. A score with no plays behind it is None.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, permutations
from typing import Any

from pydantic import BaseModel

from builder.duel import page
from builder.duel.estimates import Estimate, cell, change, difference, evenly, rate
from builder.duel.plays import Pair, Play, pairs
from builder.reports.document import Document, Presentable, Sheet
from builder.reports.figures import counted

Interval = tuple[float, float]
TIE = 1e-9
_RANKED = ("solve", "difficulty", "hint_lift", "mean_margin")


class Authored(BaseModel):
    """Of some environments, over all their solvers."""

    difficulty: float | None  # the mean of 1 − p0
    difficulty_interval: Interval | None
    hint_lift: float | None  # the mean of ph − p0, on completed pairs: `fixed` less `broken`
    hint_lift_interval: Interval | None
    fixed: float | None
    fixed_interval: Interval | None
    broken: float | None
    broken_interval: Interval | None
    rescue: float | None  # P(hinted win | unhinted loss)
    rescue_interval: Interval | None
    harm: float | None  # P(hinted loss | unhinted win)
    harm_interval: Interval | None
    pairs: int


class Standing(Authored):
    """One model. The inherited scores are its own as an author."""

    model: str
    environments: int
    solve: float | None  # its mean p0
    solve_interval: Interval | None
    as_solver: Authored  # the same scores over the plays that it made, such as how often hints rescued it
    mean_margin: float | None
    mean_margin_interval: Interval | None
    bounds: dict[str, Interval] = {}  # the least and most that each ranked score could be, if failed plays bear on it


class Margin(BaseModel):
    """`first`'s p0 on `second`'s environments, less the reverse."""

    first: str
    second: str
    margin: float
    interval: Interval


class Scores(Presentable):
    models: list[Standing]  # by mean margin, then by solve
    margins: list[Margin]  # each pair both ways round
    cyclic_triples: int  # in which each beats the next
    triples: int  # with all three margins known
    unranked: list[str] = []  # the scores whose order the failed plays could change

    def document(self) -> Document:
        return Document("Scores", counted(len(self.models), "model"), page.sections_of(self))

    def sheet(self) -> Sheet:
        return page.sheet(self)


def score(plays: Sequence[Play]) -> Scores:
    """A failed play is neither a win nor a loss. The ranked scores' and the margins' intervals cover both."""
    scores = _score_completed(plays)
    if all(play.won is not None for play in plays):
        return scores
    for standing in scores.models:
        for name in _RANKED:
            low, high = (_supposing(plays, name, standing.model, well) for well in (False, True))
            if low and high and low.value != high.value:
                standing.bounds[name] = (low.value, high.value)
                setattr(standing, f"{name}_interval", (low.low, high.high))
    for margin in scores.margins:
        theirs = [play for play in plays if {play.author, play.solver} == {margin.first, margin.second}]
        low, high = (_supposing(theirs, "mean_margin", margin.first, well) for well in (False, True))
        margin.interval = (low.low, high.high) if low and high else margin.interval
    scores.unranked = [name for name in _RANKED if _could_swap(scores.models, name)]
    scores.models.sort(key=lambda s: [-span[0] if (span := _span(s, name)) else 2 for name in ("mean_margin", "solve")])
    return scores


def _supposing(plays: Sequence[Play], score: str, model: str, well: bool) -> Estimate | None:
    """One of a model's ranked scores, had every failed play gone `well` for that score, or else badly."""

    def filled(play: Play) -> Play:
        helps = {"solve": True, "difficulty": False, "hint_lift": play.hinted, "mean_margin": play.solver == model}
        return play if play.won is not None else play.model_copy(update={"won": helps[score] == well})

    own = [filled(play) for play in plays if model in (play.author, play.solver)]
    if score == "solve":
        return solve([play for play in own if play.solver == model])
    if score == "mean_margin":
        met = _meetings(own)
        return _margin(met, model, [b for a, b in list(met) if a == model != b and (b, a) in met])
    written = authored([play for play in own if play.author == model])
    value = getattr(written, score)
    return None if value is None else Estimate(value, *getattr(written, f"{score}_interval"))


def _span(standing: Standing, score: str) -> Interval | None:
    value = getattr(standing, score)
    return standing.bounds.get(score) or (None if value is None else (value, value))


def _could_swap(standings: Sequence[Standing], score: str) -> bool:
    spans = [span for standing in standings if (span := _span(standing, score))]
    return any(a[0] <= b[1] and b[0] <= a[1] and len({*a, *b}) > 1 for a, b in combinations(spans, 2))


def _meetings(plays: Sequence[Play]) -> dict[tuple[str, str], list[Play]]:
    """The completed plays with no hint, by solver and author."""
    met: dict[tuple[str, str], list[Play]] = defaultdict(list)
    for play in _unhinted(plays):
        met[play.solver, play.author].append(play)
    return met


def _score_completed(plays: Sequence[Play]) -> Scores:
    met = _meetings(plays)
    names = sorted({name for play in plays for name in (play.author, play.solver)})
    rivals = {a: [b for b in names if a != b and (a, b) in met and (b, a) in met] for a in names}
    margins = {(a, b): margin for a in names for b in rivals[a] if (margin := _margin(met, a, [b]))}
    standings = []
    for name in names:
        written, made = ([play for play in plays if getattr(play, role) == name] for role in ("author", "solver"))
        standings.append(
            Standing(
                model=name,
                environments=len({play.environment for play in written}),
                as_solver=authored(made),
                **authored(written).model_dump(),
                **_named(solve=solve(made), mean_margin=_margin(met, name, rivals[name])),
            )
        )
    standings.sort(key=lambda s: [-value if value is not None else 2 for value in (s.mean_margin, s.solve)])
    triples = [t for t in combinations(names, 3) if all(pair in margins for pair in combinations(t, 2))]
    cyclic = sum(
        any(all(margins[pair].value > TIE for pair in ((a, b), (b, c), (c, a))) for a, b, c in permutations(triple))
        for triple in triples
    )
    return Scores(
        models=standings,
        margins=[Margin(first=a, second=b, margin=m.value, interval=m[1:]) for (a, b), m in margins.items()],
        cyclic_triples=cyclic,
        triples=len(triples),
    )


def solve(plays: Sequence[Play]) -> Estimate | None:
    samples = [(play, float(bool(play.won))) for play in _unhinted(plays)]
    return rate(samples, evenly(samples, cell))


def authored(plays: Sequence[Play]) -> Authored:
    passed, completed = solve(plays), pairs(plays)
    moves = [(pair.unhinted, _move(pair)) for pair in completed]
    weights = evenly(moves, cell)
    lost, won = ([(play, abs(move)) for play, move in moves if play.won is outcome] for outcome in (False, True))
    return Authored(
        pairs=len(completed),
        **_named(
            difficulty=passed and Estimate(round(1 - passed.value, 12), 1 - passed.high, 1 - passed.low),
            hint_lift=change(moves, weights),
            fixed=rate([(play, float(move > 0)) for play, move in moves], weights),
            broken=rate([(play, float(move < 0)) for play, move in moves], weights),
            rescue=rate(lost, evenly(lost)),
            harm=rate(won, evenly(won)),
        ),
    )


def _margin(met: dict[tuple[str, str], list[Play]], name: str, rivals: Sequence[str]) -> Estimate | None:
    """The mean of `name`'s margins over `rivals`. Its two sides share no environment, so they are independent."""
    away = [(play, float(bool(play.won))) for rival in rivals for play in met[name, rival]]
    home = [(play, float(bool(play.won))) for rival in rivals for play in met[rival, name]]
    first, second = (rate(side, evenly(side, lambda p: (p.solver, p.author), cell)) for side in (away, home))
    return difference(first, second) if first and second else None


def _unhinted(plays: Sequence[Play]) -> list[Play]:
    return [play for play in plays if not play.hinted and play.won is not None]


def _move(pair: Pair) -> float:
    return float(bool(pair.hinted.won) - bool(pair.unhinted.won))


def _named(**estimates: Estimate | None) -> dict[str, Any]:
    values: dict[str, Any] = {name: found and found.value for name, found in estimates.items()}
    return values | {f"{name}_interval": found and found[1:] for name, found in estimates.items()}
