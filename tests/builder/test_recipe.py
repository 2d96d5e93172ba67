"""What a contest measures as it starts."""

import re
from dataclasses import replace

import pytest

from blocks.settings import Train
from builder.contest import recipe
from builder.contest.growth import Growth, grow
from builder.contest.stored import StoredContest
from builder.engine.execution import execute
from builder.engine.jobs.measuring import has_spread, ready_for_rewards, survey
from builder.engine.jobs.work import Setting, Survey, Work
from builder.engine.stages import TrainingResult, of_kind
from builder.reports.report import report
from builder.store import runs
from builder.store.keys import StageKind
from builder.study.creation import create_run
from students.environments.authored import assignments
from students.environments.contract import load
from students.loop import play_all
from students.policies.decoding import Decoding
from students.policies.local.weights import load_weights
from students.policies.scripted import Scripted
from students.training.learner import Course
from students.training.local import LocalLearner
from students.training.recipe import Recipe
from students.types import Call, Limits
from tests.benchmarks.grpo_alone import DOORS
from tests.support.contests import Inline, execute_inline, tiny_contest
from tests.support.modules import LOCKERS, fenced
from tests.support.stages import key_of

OPEN = {"method": "auto", "budget": None, "decoding": {}, "recipe": {"held_out": 2}}


@pytest.fixture
def measuring(tmp_path, monkeypatch):
    """Run the measuring alone, on the findings that each author's environment is given."""

    def measure(findings, **changes):
        class Workers:
            count = 1

            def run(self, jobs):
                answers = {"measuring:survey": 0, "measuring:warm_start_needed": 1}
                return [findings[work.lane][answers[job]] if job in answers else 0.01 for job, (work, *_) in jobs]

        authors = [{"kind": "pasted", "name": name} for name in findings if name != "placebo"]
        run = create_run(contest := tiny_contest(tmp_path, "any", **OPEN | {"authors": authors} | changes))
        setting = Setting("any", contest.decoding, contest.limits, contest.recipe)
        works = {name: Work(run.id, key_of(name), setting, 0) for name in findings}
        train = Train(student="any", method=contest.method, budget=contest.budget)
        return recipe.recipe_for(run, StoredContest.of(run), train, setting, works, Workers())

    return measure


def test_a_weak_student_gets_the_median_warm_start_and_room_for_every_arm(measuring):
    found = measuring(
        {
            "a": (Survey(100, 20, 0, 0.0), 1200),
            "b": (Survey(110, 50, 1, 0.9), 1320),
            "c": (Survey(900, 20, 0, 0.1), None),
            "placebo": (Survey(5000, 10, 3, None), None),
        }
    )
    assert (found.method, found.budget, found.warm_start_share) == ("warm_start_branching", 8800, 0.15)
    assert (found.max_turn_tokens, found.max_idle_calls, list(found.rates)) == (112, 5, ["branching", "warm start"])


@pytest.mark.parametrize(("paid", "limit"), [((0, 40, 380), 80), ((0, 120), 240), ((0, 0, 0), 48)])
def test_one_grader_among_several_that_pays_for_rambling_does_not_set_the_limit_on_a_turn(measuring, paid, limit):
    found = {f"a{n}": (Survey(100, 20, 0, 0.0, longest_paid_turn=turn), 1200) for n, turn in enumerate(paid)}
    assert measuring(found | {"placebo": (Survey(100, 10, 0, None), None)}).max_turn_tokens == limit


@pytest.mark.parametrize(("needed", "share"), [(1200, 0.0006), (None, 0.5)])
def test_a_large_budget_gets_no_longer_a_warm_start_than_it_needs(measuring, needed, share):
    assert measuring({"a": (Survey(100, 20, 0, 0.0), needed)}, budget=2_000_000).warm_start_share == share


@pytest.mark.parametrize(
    ("calls", "changes", "method", "share"),
    [
        ((3, 3, 12), {}, "warm_start_branching", 0.15),
        ((3, 8, 12), {}, "warm_start_grpo", 0.5),
        ((3, 8, 12), {"budget": 40_000}, "warm_start_grpo", 0.1),
        ((3, 8, 12), {"budget": 1000}, "warm_start_grpo", 0.5),
        ((3, 8, 12), {"method": "warm_start_branching"}, "warm_start_branching", 0.5),
    ],
)
def test_long_chains_of_calls_get_a_longer_warm_start_and_no_branching(measuring, calls, changes, method, share):
    found = measuring({f"a{n}": (Survey(100, 20, 0, 0.0, calls=c), 1200) for n, c in enumerate(calls)}, **changes)
    assert (found.method, found.warm_start_share) == (method, share)


def test_a_student_that_often_succeeds_imitates_nothing_and_keeps_its_room(measuring):
    found = measuring({"a": (Survey(100, 20, 0, 0.5), None)})
    assert (found.method, found.budget, found.warm_start_share, found.max_turn_tokens) == ("grpo", 16_000, None, 384)


def test_what_the_user_sets_is_not_measured(measuring):
    own = {"recipe": {"warm_start_share": 0.5, "warm_start_rate": 1e-3}, "budget": 700}
    found = measuring(
        {"a": (Survey(100, 20, 0, 0.0), None)}, decoding={"max_turn_tokens": 9, "max_idle_calls": 7}, **own
    )
    assert {found.budget, found.warm_start_share, found.max_turn_tokens, found.max_idle_calls} == {None}
    assert list(found.rates) == ["branching"]


def test_the_limit_on_a_turn_leaves_room_for_an_untrained_student_that_is_wordy_and_right(
    tmp_path, tiny_llama, monkeypatch
):
    def wordy(episode):
        held = yield Call(name="open_locker", arguments={"locker": re.findall(r"L\d+", episode.task)[0]})
        return "Well now. " * 40 + held["holds"]

    run = create_run(contest := tiny_contest(tmp_path, tiny_llama))
    work = Work(
        run.id,
        key_of("filed"),
        Setting(tiny_llama, contest.decoding, contest.limits, contest.recipe),
        0,
        source=LOCKERS,
    )
    monkeypatch.setattr("builder.engine.jobs.measuring.policy_for", lambda work: (Scripted(wordy), None))
    shown, played = survey(work, play=False), survey(work, play=True)
    assert (shown.success, played.success, shown.calls) == (None, 1, 1)
    assert shown.longest_turn == played.longest_turn < 40 < 80 < played.longest_paid_turn
    unshown = replace(work, source=LOCKERS + "\ndef solve(task, call):\n    return 'no idea'\n")
    assert (survey(unshown, play=False), survey(unshown, play=True).success) == (None, 1)


@pytest.mark.parametrize(
    ("rewards", "spread"), [([0, 0.5], True), ([1, 1], True), ([0.5, 0.5], False), ([0, 0.1], False), ([], False)]
)
def test_a_spread_is_more_than_scraps(rewards, spread):
    assert has_spread(rewards) == spread


@pytest.mark.parametrize(
    ("reward", "branches", "ready"),
    [
        ("self.room > 500", False, True),
        ("self.room > 500", True, False),  # no other choice would have earned more
        ("0.2 * (self.room > 500) + 0.2 + 0.4 * any(c['name'] == SHUNNED for c in calls)", True, True),
        ("1", True, True),
    ],
)
def test_a_warm_start_before_branching_goes_on_until_a_search_pays(tiny_llama, reward, branches, ready):
    limits, recipe = Limits(max_calls=1), Recipe()
    learner = LocalLearner(load_weights(tiny_llama, Decoding(max_turn_tokens=24)), recipe, 0, "muon")
    with learner.playing(limits, 0, 0) as policy:
        made = [c.name for e in play_all(assignments(load(DOORS), range(8)), policy, limits) for c in e.calls]
    shunned = min(("open_left", "open_right"), key=made.count)
    module = load(re.sub(r"return float\(.*", f"return float({reward})".replace("SHUNNED", repr(shunned)), DOORS))
    assert ready_for_rewards(learner, Course(module, 1, recipe, limits, 0, 1e-3), branches) == ready


def test_every_arm_trains_by_the_measured_recipe_which_a_far_benchmark_does_not_feel(tmp_path, tiny_llama, monkeypatch):
    monkeypatch.setattr(recipe, "MEASURED_EPISODES", 4)
    executor = Inline.install(monkeypatch)
    (tmp_path / "other.md").write_text(fenced(LOCKERS + "\n# Another.\n"))
    authors = [{"kind": "file", "name": name, "path": str(tmp_path / f"{name}.md")} for name in ("reply", "other")]
    small = {"golden": [{"name": "supply-chain", "sample": 2}], "limits": {"max_calls": 2, "max_tokens": 500}}
    run = create_run(tiny_contest(tmp_path, tiny_llama, **OPEN | small, authors=authors))
    execute(run.id)
    found = report(run.id).recipe
    works = [work for job, arguments in executor.jobs if job == "learning:train" for work in arguments]
    assert {(work.name, work.rate) for work in works} == set(found.rates.items())
    assert {(w.setting.decoding.max_turn_tokens, w.setting.decoding.max_idle_calls) for w in works} == {
        (found.max_turn_tokens, 2)
    }
    assert (len(works), sum(work.total for work in works)) == (4, 2 * found.budget)
    far = [arguments[0].setting.decoding.turn_tokens for job, arguments in executor.jobs if job == "scoring:golden"]
    assert found.max_turn_tokens < 384 and far == [384] * 3
    assert any(f"a budget of {found.budget:,} tokens" in note for note in report(run.id).notes)


def test_students_of_an_earlier_release_train_again_before_new_ones_join_them(tmp_path, tiny_llama):
    first = execute_inline(
        create_run(tiny_contest(tmp_path, tiny_llama, method="warm_start", budget=60, reuse=False)).id
    )
    [trained] = of_kind(runs.stages(first), StageKind.TRAINING)
    runs.put(TrainingResult.of(trained).model_copy(update={"drift": None}).store(trained))
    grown = of_kind(runs.stages(execute_inline(grow(first, Growth(seeds=1)).id)), StageKind.TRAINING)
    assert [(TrainingResult.of(stage).reused_from, TrainingResult.of(stage).drift > 0) for stage in grown] == [
        (None, True)
    ] * 2
