import pytest

from builder.contest import plan
from builder.web.runs import by_hand
from builder.web.runs.lanes import lanes
from students.environments.contract import load
from students.types import Episode, Limits, Parameter, Turn
from tests.browser.staged import contest_of
from tests.support.modules import graded_by


@pytest.mark.parametrize(
    ("kind", "typed", "value"),
    [
        ("string", "12", "12"),
        ("integer", "12", 12),
        ("integer", "twelve", "twelve"),
        ("number", "NaN", "NaN"),
        ("boolean", " True", True),
        ("array", "a, 2", ["a", 2]),
        ("array", '["a, b"]', ["a, b"]),
    ],
)
def test_typed_arguments(kind, typed, value):
    assert by_hand.argument(Parameter(name="x", type=kind), typed) == value


def test_the_seed_of_any_evidence():
    assert {by_hand.seed_of(Episode(key=key)) for key in ("41", "41/2", "hinted 41/2")} == {"41"}


def test_a_broken_module_is_explained():
    crashed = by_hand.play(load(graded_by("1 / 0")), 1, [Turn(text="a"), Turn(text="b")], Limits())
    assert crashed.reward is None and "ZeroDivisionError" in crashed.failure


def test_every_player_is_in_exactly_one_lane(endpoint):
    contest = contest_of(
        {"kind": "pasted", "name": "a"},
        {"kind": "pasted", "name": "b"},
        environments=2,
        seeds=[0, 1],
        controls={"placebo": True, "shuffled_rewards": True, "positive": True},
        hosted=[endpoint.settings().model_dump() | {"name": "big"}],
    )
    environments = [entry.name for entry in plan.entries(contest)]
    players = [student.name for student in plan.students(contest, environments)]
    shown = [member for lane in lanes(contest) for member in lane.members]
    assert sorted(shown) == sorted([*environments, *players, "contest", "baseline", "big"])
