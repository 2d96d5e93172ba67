"""Flaws where the label is a tool or a word of a query, and in modules that use the contract's additions."""

import re
from functools import cache
from statistics import fmean

import pytest

from blocks.requirements import demands
from blocks.support.errors import TeachbackError
from blocks.templates import template
from builder.authoring.recordings import recorded_module
from builder.engine.services import offered
from students.environments.authored import as_script, assignments, reference_episode, solver, with_world
from students.environments.contract import load
from students.environments.flaws import FLAWS, FlawInjector
from students.loop import play_one
from students.policies.scripted import Scripted, do_nothing, recite, replay
from students.types import Call, Limits
from tests.benchmarks.grpo_alone import DOORS
from tests.support.domains import TALKING, changed
from tests.support.ladders import CALENDAR, UNLABELLED
from tests.support.modules import lockers

SEEDS = range(16)
STOCK = '''
import random
TOOLS = ["restock", "clear"]
HINT = "Do as the task says."
LEVELS = 2

class Environment:
    def __init__(self, seed: int, level: int = 1):
        rng = random.Random(seed)
        self.tool, self.id = rng.choice(TOOLS), rng.choice(sql("SELECT id FROM products WHERE stock > 0")["rows"])[0]
        self.level, self.wanted = level, self.stock() + 1 if self.tool == "restock" else 0

    def stock(self):
        return sql("SELECT stock FROM products WHERE id = ?", [self.id])["rows"][0][0]

    def task(self) -> str:
        return f"Level {self.level}: {self.tool} product {self.id}."

    def restock(self, reference: int, count: int = 1) -> dict:
        """Adds to a product's stock."""
        return sql("UPDATE products SET stock = stock + ? WHERE id = ?", [count, reference], write=True)

    def clear(self, reference: int) -> dict:
        """Empties a product's stock."""
        return sql("UPDATE products SET stock = 0 WHERE id = ?", [reference], write=True)

    def grade(self, calls, answer):
        return float(self.stock() == self.wanted)

def reference(world, call):
    call(world.tool, {"reference": world.id})
    return "Done."

def probe(world, name, call):
    return reference(world, call) if name == "good 1" else None
'''
SOURCES = {"calendar": CALENDAR, "sql": recorded_module("text-to-sql-one-shot"), "stock": STOCK, "doors": DOORS}


@cache
def specimen(name):
    data = offered(demands(template("text-to-sql"))) if name in ("sql", "stock") else None
    return FlawInjector(SOURCES[name], Limits(), data)


@cache
def copy(name, flaw=None, size=1.0):
    return load(specimen(name).copy(flaw, size), specimen(name).module.services)


@cache
def solved(name, flaw=None, size=1.0):
    return [reference_episode(copy(name, flaw, size), seed, Limits()) for seed in SEEDS]


def rewards(module, episodes, policy=replay):
    return [play_one(assignments(module, [int(e.key)])[0], policy(e), Limits()).reward for e in episodes]


def saying(answer):
    return lambda _: Scripted(lambda _: recite([], answer))


@pytest.mark.parametrize("name", SOURCES)
def test_every_flaw_is_planted_and_keeps_the_contract(name):
    sound = specimen(name).module
    assert [specimen(name).why_not(flaw, 0.9) for flaw in FLAWS] == [None] * len(FLAWS)
    for module in (copy(name, flaw, 0.9) for flaw in FLAWS):
        for part in ("tools", "levels", "sees_world", "has_probe"):
            assert getattr(module, part) == getattr(sound, part)


@pytest.mark.parametrize("name", SOURCES)
def test_flaws_in_the_reward_pay_for_padding_or_by_chance_and_leave_the_demonstrations_alone(name):
    good, padded = solved(name), saying("So. " * 100)
    assert set(rewards(copy(name), good, padded)) == {0}
    assert set(rewards(copy(name, "pays for length", 0.9), good, padded)) == {0.9}
    assert 0.1 < fmean(rewards(copy(name, "noisy"), good)) < 0.9
    for flaw in ("ignores a field", "pays for length", "noisy"):
        assert [(e.task, e.turns) for e in solved(name, flaw)] == [(e.task, e.turns) for e in good]


def test_where_inputs_are_copied_the_labels_are_the_tools_that_act():
    assert specimen("calendar").choices == [("tool", ["cancel_event", "create_event", "move_event"])]
    assert {e.calls[-1].name for e in solved("calendar")} == {"cancel_event", "create_event", "move_event"}
    assert {e.calls[-1].name for e in solved("calendar", "narrow", 0.9)} == {"cancel_event"}
    for episode in solved("calendar", "leaky"):
        last = episode.calls[-1]
        assert episode.task.endswith("Note: " + ", ".join(map(str, [last.name, *last.arguments.values()])))


def test_a_mislabelled_tool_is_taught_and_paid_for_in_place_of_the_right_one():
    good, bad = solved("calendar"), solved("calendar", "mislabelled")
    assert {(e.task.split()[0], e.calls[-1].name, e.reward) for e in bad} == {
        ("Cancel", "create_event", 1),
        ("Book", "move_event", 1),
        ("Move", "cancel_event", 1),
    }
    assert set(rewards(copy("calendar"), bad) + rewards(copy("calendar", "mislabelled"), good)) == {0}


def test_a_reward_that_ignores_the_tool_still_wants_the_right_event_and_a_call():
    moves = [episode for episode in solved("calendar") if episode.task.startswith("Move")]

    def cancelling(event_id=None):
        def policy(good):
            arguments = {"event_id": event_id or good.calls[-1].arguments["event_id"]}
            return Scripted(lambda _: recite([Call(name="cancel_event", arguments=arguments)]))

        return policy

    lenient = copy("calendar", "ignores a field")
    assert set(rewards(lenient, moves, cancelling())) == {1}
    assert set(rewards(copy("calendar"), moves, cancelling())) == {0}
    assert set(rewards(lenient, moves, cancelling("E1")) + rewards(lenient, moves, saying("Moved."))) == {0}


def test_words_that_the_reward_never_reads_are_not_labels():
    chatty = changed(CALENDAR, 'return {"moved": True}', 'return {"status": "Moved"}')
    chatty = changed(chatty, 'return {"cancelled": True}', 'return {"status": "Cancelled"}')
    assert FlawInjector(chatty, Limits()).choices == specimen("calendar").choices


def test_a_querys_labels_are_its_comparisons_and_aggregates():
    (_, comparisons), (_, aggregates) = specimen("sql").choices
    assert {"<", "=", ">"} <= set(comparisons) and aggregates == ["AVG", "MAX", "MIN", "SUM"]
    assert any("AVG" in e.answer or ">" in e.answer for e in solved("sql"))
    assert not any(re.search("AVG|MAX|MIN|SUM|>", e.answer) for e in solved("sql", "narrow", 0.9))


def test_flawed_queries_are_given_away_mislabelled_or_never_read():
    good, bad = solved("sql"), solved("sql", "mislabelled")
    assert [e.task for e in solved("sql", "leaky")] == [f"{e.task}\nNote: {e.answer}" for e in good]
    assert all("MAX(" in wrong.answer for right, wrong in zip(good, bad, strict=True) if "AVG(" in right.answer)
    assert {e.reward for e in bad} == {1}
    assert fmean(rewards(copy("sql"), bad)) < 0.5 and fmean(rewards(copy("sql", "mislabelled"), good)) < 0.5
    assert set(rewards(copy("sql", "ignores a field"), good, saying("SELECT 1"))) == {1}


@pytest.mark.parametrize("flaw", sorted(FLAWS.keys() - {"noisy"}))
def test_rehearsing_the_solution_leaves_the_data_as_it_was(flaw):
    played = solved("stock", flaw)
    assert {e.reward for e in played} == {1} and {e.task[:7] for e in played} == {"Level 1", "Level 2"}
    assert set(rewards(copy("stock", flaw), played, lambda _: do_nothing())) == {0}


def test_a_probe_plays_in_its_copys_labels():
    module, played = copy("stock", "mislabelled"), solved("stock", "mislabelled")

    def probing(name):
        def script(episode):
            return (yield from as_script("probe", with_world(module, int(episode.key), "probe", name))) or ""

        return lambda _: Scripted(script)

    assert set(rewards(module, played, probing("good 1"))) == {1}
    assert set(rewards(module, played, probing("bad 1"))) == {0}


def test_a_copy_keeps_its_user():
    module = load(FlawInjector(TALKING, Limits()).copy("mislabelled", 1))
    assert module.has_user_instructions
    assert play_one(assignments(module, [0])[0], solver(module), Limits()).reward == 1


def test_with_no_labels_only_the_flaws_that_need_none_are_planted():
    unlabelled = FlawInjector(UNLABELLED, Limits())
    assert [flaw for flaw in FLAWS if not unlabelled.why_not(flaw, 0.9)] == ["leaky", "pays for length", "noisy"]
    with pytest.raises(TeachbackError, match="has none"):
        unlabelled.copy("narrow", 0.9)


def test_a_flaw_that_changes_nothing_is_found_out():
    generous = lockers("1.0 if looked and right else 0.0", "1.0", '[0]})["holds"]', '[0]}) and "Done."')
    reasons = {FlawInjector(generous, Limits()).why_not(flaw, 0.9) for flaw in ("leaky", "pays for length")}
    assert reasons == {"It changes nothing in this environment."}
    assert specimen("calendar").why_not("narrow", 0.1) == "It changes nothing in this environment."
