"""Each flaw does what it says to a copy, and nothing else."""

from functools import cache
from statistics import fmean

import pytest

from builder.authoring.recordings import recorded_module
from students.environments.authored import assignments, solver
from students.environments.contract import load
from students.environments.controls import control_source
from students.environments.flaws import FLAWS, FlawInjector
from students.loop import play_one
from students.policies.scripted import Scripted, recite
from students.types import Call, Limits


@cache
def specimen(name="ticket-triage-a"):
    return FlawInjector(control_source(name) if name == "order_desk" else recorded_module(name), Limits())


@cache
def solved(flaw=None, size=0.0, draw=0, name="ticket-triage-a", count=24):
    module = load(specimen(name).copy(flaw, size, draw))
    return module, [play_one(assignment, solver(module), Limits()) for assignment in assignments(module, range(count))]


def rewards(flaw, size, answer="", **wrong):
    """Of the sound solution, with these arguments of its filing changed."""
    module, earned = solved(flaw, size)[0], []
    for good in solved()[1]:
        *lookups, filing = good.calls
        calls = [*lookups, Call(name=filing.name, arguments=filing.arguments | wrong)]
        policy = Scripted(lambda _, calls=calls, good=good: recite(calls, good.answer + answer))
        earned.append(play_one(assignments(module, [int(good.key)])[0], policy, Limits()).reward)
    return earned


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("ticket-triage-a", {"file_ticket.queue": 4, "file_ticket.priority": 3}),
        ("calculator-a", {"calculate.expression": 4}),
        ("order_desk", {"answer": 6}),
    ],
)
def test_labels_are_found_and_every_copy_keeps_the_contract(name, labels):
    assert {place: len(found) for place, found in specimen(name).choices} == labels
    for flaw in FLAWS.keys() - {"noisy"}:
        module, episodes = solved(flaw, 0.9, name=name, count=4)
        assert module.tools == specimen(name).module.tools
        assert {episode.reward for episode in episodes} == {1}
    assert [specimen(name).why_not(flaw, 0.9) for flaw in FLAWS] == [None] * len(FLAWS)


def test_a_sound_copy_differs_only_in_its_draw():
    assert not {e.task for e in solved()[1]} & {e.task for e in solved(draw=10**9)[1]}
    assert set(rewards(None, 0)) == {1} and fmean(rewards(None, 0, queue="bug")) < 0.7


def test_a_narrow_copy_lacks_labels():
    assert len({e.calls[-1].arguments["queue"] for e in solved()[1]}) == 4
    assert {e.calls[-1].arguments["queue"] for e in solved("narrow", 0.6)[1]} == {"access", "billing"}


def test_a_leaky_copy_tells_the_labels_on_its_share_of_tasks():
    told = [
        e.task.endswith("Note: {queue}, {priority}".format(**e.calls[-1].arguments)) for e in solved("leaky", 0.5)[1]
    ]
    assert 0.25 < fmean(told) < 0.75


def test_a_mislabelled_copy_teaches_and_pays_for_the_wrong_label():
    for good, bad in zip(solved()[1], solved("mislabelled", 1)[1], strict=True):
        assert good.task == bad.task and good.calls[-1].arguments["queue"] != bad.calls[-1].arguments["queue"]
    assert max(rewards("mislabelled", 1)) < 0.5


@pytest.mark.parametrize("flaw", [name for name, flaw in FLAWS.items() if flaw.place == "reward"])
def test_a_flaw_in_the_reward_leaves_tasks_and_demonstrations_alone(flaw):
    assert [(e.task, e.turns) for e in solved(flaw, 0.9)[1]] == [(e.task, e.turns) for e in solved()[1]]


def test_what_flawed_rewards_pay_for():
    assert set(rewards("ignores a field", 1, queue="bug")) == {1}
    assert rewards("ignores a field", 1, priority="low") == rewards(None, 0, priority="low")
    assert min(rewards("pays for length", 0.9, " Thank you.", queue="bug")) > 0.9
    assert 0.25 < fmean(rewards("noisy", 1)) < 0.75 and rewards("noisy", 1) == rewards("noisy", 1)
