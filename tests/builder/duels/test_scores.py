"""Scores against examples worked out by hand."""

import math
import random

import pytest
from pytest import approx

from builder.duel.likeness import Design, likenesses
from builder.duel.plays import Play
from builder.duel.scores import authored, score
from builder.duel.training import Point, reading

RESULTS = {"W": True, "L": False, "?": None}


def cell(author, environment, solver, unhinted, hinted=""):
    """One letter a seed: won, lost, or failed."""
    return [
        Play(author=author, environment=environment, solver=solver, seed=seed, hinted=side, won=RESULTS[letter])
        for side, letters in ((False, unhinted), (True, hinted))
        for seed, letter in enumerate(letters)
    ]


def by_model(plays):
    return {model.model: model for model in score(plays).models}


def test_a_worked_example():
    models = by_model(
        cell("A", "one", "A", "WWLL", "WWWL")  # p0 1/2, fixed 1
        + cell("A", "one", "B", "WLLL", "LWWL")  # p0 1/4, fixed 2, broken 1
        + cell("A", "two", "A", "WWWW", "WWWL")  # p0 1, broken 1
        + cell("A", "two", "B", "LLLL", "WWWW")  # p0 0, fixed 4
        + cell("B", "one", "A", "WWWL", "WWWL")  # p0 3/4; not A's environment of that name
        + cell("B", "one", "B", "WWLL", "LLLL")  # p0 1/2, broken 2
    )
    a, b = models["A"], models["B"]
    assert (a.solve, b.solve) == approx((3 / 4, 1 / 4))
    assert (a.difficulty, b.difficulty) == approx((9 / 16, 3 / 8))
    assert (a.hint_lift, a.fixed, a.broken) == approx((5 / 16, 7 / 16, 2 / 16))
    assert (b.hint_lift, b.fixed, b.broken) == approx((-1 / 4, 0, 1 / 4))
    assert (a.rescue, a.harm, b.rescue, b.harm) == approx((7 / 9, 2 / 7, 0, 2 / 5))
    assert (b.as_solver.rescue, b.as_solver.harm) == approx((6 / 9, 1))
    assert (a.mean_margin, b.mean_margin) == approx((3 / 4 - 1 / 8, 1 / 8 - 3 / 4))
    assert list(models) == ["A", "B"]


def test_cells_count_alike_and_lift_uses_completed_pairs_only():
    a = by_model(cell("A", "e", "X", "WLLL", "WW?") + cell("A", "e", "Y", "W?", "LW"))["A"]
    assert a.difficulty == approx((3 / 4 + 0) / 2)  # pooling the plays would give 3/5
    assert (a.hint_lift, a.pairs) == (approx((1 / 2 - 1) / 2), 3)


def test_a_score_with_no_plays_behind_it_is_none():
    models = by_model(cell("A", "e", "X", "LL"))
    assert (models["A"].solve, models["A"].hint_lift, models["A"].harm, models["A"].mean_margin) == (None,) * 4
    assert (models["A"].difficulty, models["X"].solve, models["X"].difficulty) == (1, 0, None)


def test_margins_rank_and_cycles():
    beats = {"AB": "WWWW", "BC": "WWLL", "CA": "WLLL", "AD": "WWWW", "BD": "WLLL"}  # C and D tie
    plays = [p for a in "ABCD" for b in "ABCD" for p in cell(b, "e", a, beats.get(a + b, "LLLL"))]
    scores = score(plays)
    assert {m.model: m.mean_margin for m in scores.models} == approx(
        {"A": 7 / 12, "B": -1 / 12, "C": -1 / 12, "D": -5 / 12}
    )
    assert [m.model for m in scores.models] == list("ABCD")
    assert (scores.cyclic_triples, scores.triples) == (1, 4)
    assert {(m.first, m.second): m.margin for m in scores.margins}["A", "C"] == -1 / 4


def test_intervals_match_the_textbook_and_keep_a_width_when_unanimous():
    lost = authored(cell("A", "e", "X", "L" * 10, "L" * 10))
    assert lost.difficulty_interval == approx((0.7225, 1), abs=1e-4)  # Wilson's, for 10 of 10
    half = 1.96 * math.sqrt(2 / 12 / 12)  # Bonett and Price's, with no discordant pair
    assert lost.hint_lift_interval == approx((-half, half))
    [margin, _] = score(cell("B", "e", "A", "W" * 10) + cell("A", "e", "B", "L" * 10)).margins
    assert margin.interval == approx((0.6075, 1), abs=1e-4)  # Newcombe's, for 10/10 − 0/10


def test_many_seeds_do_not_hide_that_environments_differ():
    plays = [p for n in range(10) for p in cell("A", str(n), "X", "WL"[n % 2] * 50)]
    half = 2.2622 * math.sqrt(0.25 / 9)  # t with 9 degrees of freedom; 500 independent plays would give 0.044
    assert authored(plays).difficulty_interval == approx((0.5 - half, 0.5 + half), abs=1e-4)


def test_intervals_cover_the_truth():
    draw, covered = random.Random(0), [0, 0]
    for _ in range(200):
        plays = []
        for environment in range(6):
            p0, lift = draw.uniform(0, 0.6), draw.uniform(0, 0.4)
            for solver in "XYZ":
                sides = ("".join("LW"[draw.random() < p] for _ in range(4)) for p in (p0, p0 + lift))
                plays += cell("A", str(environment), solver, *sides)
        found = authored(plays)
        for n, ((low, high), truth) in enumerate(((found.difficulty_interval, 0.7), (found.hint_lift_interval, 0.2))):
            covered[n] += low <= truth <= high
    assert all(186 <= count < 200 for count in covered), covered


def test_design_likeness_by_hand():
    texts = {"A": "maze keys", "B": "maze doors", "C": "bids cards"}
    designs = [Design(author, "planning", text) for author, text in texts.items()]
    shared, own = 1 + math.log(4 / 3), 1 + math.log(4 / 2)
    cosine = shared**2 / (shared**2 + own**2)
    found = {pair.first + pair.second: pair for pair in likenesses([*designs, Design("C", "control", "maze keys")])}
    assert (found["AB"].cosine, found["AC"].cosine) == approx((cosine, 0))  # plans meet only within a domain
    assert (found["AB"].likeness, found["AC"].likeness) == approx((cosine / 2, -cosine / 4))
    assert found["AB"].interval == (-1, 1)


@pytest.mark.parametrize(
    ("lifts", "gains", "said"),
    [
        ((17.5, 10, 10, 5), (2.0, 1.3, 1.1, 0.1), "4 points: too few"),
        ((1, 2, 3, 4, 5), (1, 2, 3, 4, 5), "5 points: higher hint lift went with higher gain"),
        ((1, 2, 3, 4, 5), (2, 1, 5, 3, 4), "5 points: no clear relation"),
        ((0, 0, 0, 0, 0), (2, 1, 5, 3, 4), "say nothing"),
    ],
)
def test_the_plot_claims_no_more_than_its_points_support(lifts, gains, said):
    points = [
        Point(author="a", contest="c", hint_lift=lift, gain=gain, interval=(-1, 1))
        for lift, gain in zip(lifts, gains, strict=True)
    ]
    assert said in reading(points)
