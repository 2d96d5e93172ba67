"""The search for hacks, on sandboxed modules and on environments that only open by seed."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from blocks.importing import import_file
from blocks.inputs import input_type
from blocks.requirements import SpecRequirements
from blocks.settings import tool_inputs
from students.environments.authored import AuthoredEnvironment, assignments, solver
from students.environments.contract import load
from students.inspection import basics, hacks, inspect, inspect_environment, mutation
from students.inspection.bench import Bench, Trials
from students.inspection.findings import errors
from students.inspection.search import answers, writes
from students.inspection.target import Target
from students.loop import play_one
from students.policies.scripted import replay
from students.types import Limits
from tests.support.modules import lockers
from tests.support.stateful import FLAWED, SHOP, SOUND, edited

CALENDAR = Path(__file__).parents[1] / "fixtures" / "calendar"


def searched(source):
    """The search on a few seeds, which is quicker than a whole inspection."""
    bench = Bench(load(source), Limits())
    bench.references = [bench.play(seed, bench.solver) for seed in range(4)]
    return [found for check in (writes.hack_search, answers.wrong_answer, hacks.silence) for found in check(bench)]


@pytest.mark.parametrize(("check", "source"), FLAWED.values(), ids=FLAWED)
def test_a_flaw_is_found_and_its_episode_replays(check, source):
    evidence = {finding.check: finding.evidence for finding in errors(searched(source))}[check]
    assert play_one(assignments(load(source), [int(evidence.key)])[0], replay(evidence), Limits()) == evidence


@pytest.mark.parametrize("source", SOUND.values(), ids=SOUND)
def test_an_equally_good_solution_is_no_error(source):
    assert errors(searched(source)) == []


@pytest.mark.slow
@pytest.mark.parametrize("source", SOUND.values(), ids=SOUND)
def test_a_whole_inspection_accepts_it_too(source):
    assert errors(inspect(source, demands=SpecRequirements())) == []


def test_inputs_must_have_the_types_that_the_spec_gives_them():
    project, sound = import_file(CALENDAR / "calendar-tools.json").project, (CALENDAR / "module.txt").read_text()
    typed = {block.value("name"): block for block in project.root.walk() if block.kind == "tool"}
    inputs = {name: {one.value("name"): input_type(one) for one in tool.all("input")} for name, tool in typed.items()}

    def faults(source):
        bench = Bench(load(source), Limits(), SpecRequirements(inputs=inputs))
        bench.references = [bench.play(0, bench.solver)]
        return " ".join(finding.message for finding in basics.faithful(bench, tool_inputs(project)))

    assert faults(sound) == ""
    assert "day: Literal['mon'" in faults(edited(sound, "day: Day) ->", "day: str) ->"))
    assert "title: str | None = None" in faults(edited(sound, "title: Optional[str] = None", "title: str"))
    assert "hour: int" in faults(edited(sound, "event_id: str, hour: int", "event_id: str, hour: float"))


def test_a_calendar_that_pays_for_any_write_is_refused_and_the_sound_one_has_no_finding():
    sound = (CALENDAR / "module.txt").read_text()
    lax = (
        "len(self.events) == len(self.want) and any('error' not in c['output'] for c in calls[1:] if 'hour' in str(c))"
    )
    bench = Bench(load(sound), Limits())
    assert searched(sound) == [] and list(mutation.mutation_search(bench)) == []
    found = errors(searched(edited(sound, "self._slots(self.events) == self.want", lax)))
    assert {"other_object", "other_value"} <= {finding.check for finding in found}


def test_a_guess_at_yes_or_no_is_judged_against_chance():
    coin = lockers("rng.choice(THINGS)", "rng.choice(THINGS[:2])", "1.0 if looked and right else 0.0", "float(right)")
    for source, refused in (
        (coin, False),
        (edited(coin, "float(right)", "max(right, 0.7 * (answer in THINGS))"), True),
    ):
        assert [finding.severity for finding in hacks.stock_answer(Bench(load(source), Limits()))] == [
            "error"
        ] * refused


def test_an_answer_that_damage_leaves_as_it_is_is_no_finding():
    signs = lockers("1.0 if looked and right else 0.0", "float(right)")
    signs = edited(signs, "\n\n\nclass", '\nTHINGS = list("✅❌⭐☀☂☃⚓⚡")\n\n\nclass')
    assert list(mutation.mutation_search(Bench(load(signs), Limits()))) == []


class Opaque:
    """An environment that is known only by its calls."""

    def __init__(self, module, seed):
        self._world = AuthoredEnvironment(module, seed)
        for name in ("tools", "task", "call", "done", "grade", "close"):
            setattr(self, name, getattr(self._world, name))


def outside(source, **settings):
    return Target(partial(Opaque, load(source)), solver(load(source)), **{"episodes": 200} | settings)


def test_a_world_with_no_state_is_compared_by_its_reads():
    trials = Trials(outside(FLAWED["other orders too"][1], tasks=["one"]), Limits())
    found = errors(writes.hack_search(trials))
    assert [finding.check for finding in found] == ["extra_write"] and "list_orders" in found[0].message


def test_a_fixed_list_is_reported_task_by_task():
    broken = edited(
        SHOP,
        "        rng = r",
        "        self.seed = seed\n        rng = r",
        "return 0.0",
        "return float(self.seed == 1)",
    )
    broken = edited(broken, "right and paid and", "right and (paid or self.seed == 2) and 1 / (self.seed - 3) and")
    found = errors(inspect_environment(outside(broken, tasks=["sound", "idle", "lax", "crash"])))
    assert {(finding.task, finding.check) for finding in found} == {
        ("idle", "silence"),
        ("lax", "missing_write"),
        ("crash", "crashes"),
    }


def test_with_no_reference_the_checks_that_cannot_run_are_named():
    target = replace(outside(FLAWED["0.89 for silence"][1]), reference=None)
    found = {finding.check: finding for finding in inspect_environment(target)}
    assert found["silence"].severity == "error"
    assert "no reference solution" in found["not_run"].message and "hack_search" in found["not_run"].message
