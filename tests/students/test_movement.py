"""Step size by measured movement, and what a budget is charged for."""

import math
import random
from unittest.mock import patch

import pytest
import torch

from students.environments.contract import load
from students.environments.general import GENERAL_CHECK
from students.loop import play_all
from students.policies.decoding import Decoding
from students.policies.local.weights import load_weights
from students.policies.scripted import Scripted, recite
from students.training import movement
from students.training.directions import DIRECTIONS
from students.training.learner import Course, cost
from students.training.local import LocalLearner
from students.training.methods import GRPO
from students.training.movement import PROBED, Pacer, drift, probed_rate, text_tape
from students.training.recipe import Recipe
from students.training.warm_start import demonstrations, imitation, warm_start
from students.types import Limits
from tests.support.modules import LOCKERS, graded_by
from tests.support.tiny import tiny_student
from tests.support.training import grpo


def learner_of(student, optimizer="muon", common_directions=DIRECTIONS, **recipe):
    with patch("students.training.local.DIRECTIONS", common_directions):
        return LocalLearner(load_weights(student, Decoding(max_turn_tokens=8)), Recipe(**recipe), 0, optimizer)


def shown(learner, source=LOCKERS):
    return next(demonstrations(learner.dialect, load(source), 1, Limits(), 0))


def adapter(learner):
    return [p.detach().clone() for p in learner.weights.model.parameters() if p.requires_grad]


@pytest.mark.parametrize("optimizer", ["muon", "adam"])
def test_the_probed_rate_moves_a_student_as_far_whatever_its_rank(tiny_llama, optimizer):
    rates, moved = [], []
    for rank in (2, 32):
        rates.append(probed_rate(learner_of(tiny_llama, optimizer, rank=rank)))
        learner = learner_of(tiny_llama, optimizer, rank=rank)
        learner.begin([tape := shown(learner)[1]])
        learner.step([imitation(tape)], rates[-1])
        moved.append(drift(learner))
    assert rates[0] > 2 * rates[1]
    assert all(PROBED / 3 < one < 3 * PROBED for one in moved)


@pytest.mark.parametrize("noise", [PROBED / 5, 2 * PROBED])
def test_the_probe_does_not_take_rounding_for_movement(tiny_llama, monkeypatch, noise):
    exact, step, draws = probed_rate(learner_of(tiny_llama)), LocalLearner.trial_step, random.Random(0)

    def rounding(*arguments):
        metrics, after = step(*arguments)
        return metrics, [value + draws.gauss(0, math.sqrt(2 * noise)) for value in after]

    monkeypatch.setattr(LocalLearner, "trial_step", rounding)
    assert probed_rate(learner_of(tiny_llama)) == pytest.approx(exact, rel=0.15)


def test_the_probe_leaves_no_trace(tiny_llama):
    probed_rate(learner := learner_of(tiny_llama))
    assert drift(learner) == 0


@pytest.mark.parametrize("optimizer", ["muon", "adam"])
def test_a_step_that_moves_too_far_is_taken_back_and_the_next_is_shorter(tiny_llama, optimizer, monkeypatch):
    monkeypatch.setattr(movement, "TOO_FAR", PROBED)
    rate = 8 * probed_rate(learner_of(tiny_llama, optimizer, common_directions=0))
    learner, twin = learner_of(tiny_llama, optimizer), learner_of(tiny_llama, optimizer)
    pacer, lesson, before = Pacer(learner, rate, guarded=True), imitation(shown(learner)[1]), adapter(learner)
    halvings = 0
    while pacer.step([lesson])["taken_back"]:
        torch.testing.assert_close(adapter(learner), before, atol=0, rtol=0)
        halvings += 1
    twin.step([lesson], rate / 2**halvings)  # so the optimiser forgot the steps too
    assert halvings >= 2
    torch.testing.assert_close(adapter(learner), adapter(twin))


def test_grpo_takes_back_a_step_that_changes_its_own_episodes_too_much(tiny_llama, monkeypatch):
    monkeypatch.setattr(movement, "TOO_FAR", math.inf)
    learner, spread = learner_of(tiny_llama, "adam"), load(graded_by("sum((answer + str(calls)).encode()) % 97 / 97"))
    course = Course(spread, 4000, Recipe(), Limits(max_calls=1), 0, rate=0.2, guarded=True)
    steps = [step.metrics for step in GRPO.function()(learner, course) if step.metrics["gradient"]]
    assert (steps[0]["taken_back"], steps[-1]["taken_back"]) == (1, 0)
    assert all(step["taken_back"] == (step["movement"] > movement.TOO_FAR_ON_SAMPLES) for step in steps)


def test_a_rate_that_the_user_sets_holds_however_far_it_moves(tiny_llama, monkeypatch):
    monkeypatch.setattr(movement, "TOO_FAR", PROBED)
    learner, recipe = learner_of(tiny_llama), Recipe()
    [step] = warm_start(learner, Course(load(LOCKERS), 1, recipe, Limits(), 0, rate=0.3, guarded=False))
    assert "taken_back" not in step.metrics and drift(learner) > 2 * PROBED


def test_drift_is_measured_from_the_untrained_model(tiny_llama):
    learner = learner_of(tiny_llama)
    bare = learner.logprobs([text := text_tape(learner.dialect)])
    learner.step([imitation(shown(learner)[1])], 0.02)
    assert drift(learner) == pytest.approx(movement.movement(bare, learner.logprobs([text])))
    assert drift(learner) > 0


def test_an_author_is_not_charged_for_describing_its_tools(tiny_qwen3):
    learner = learner_of(tiny_qwen3)
    described = LOCKERS.replace('"""', '"""It takes great care over this, as the manual says it should. ', 1)
    (brief, short), (verbose, long) = shown(learner), shown(learner, described)
    assert long.length > short.length + 10
    assert cost(learner.dialect, verbose, long) == cost(learner.dialect, brief, short) < short.length


def test_flat_groups_get_no_backward_pass(tiny_llama, tmp_path, monkeypatch):
    flat, steps = load(graded_by("0.5")), []
    monkeypatch.setattr(LocalLearner, "step", None)
    weights = load_weights(tiny_llama, Decoding(max_turn_tokens=8))
    grpo(weights, flat, 300, Recipe(grpo_rate=1e-3), Limits(max_calls=1), 0, tmp_path / "adapter", steps.append)
    assert {step.metrics["flat_groups"] for step in steps} == {1}


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_an_adapter_stays_blind_to_the_common_directions_as_it_trains(tmp_path, architecture):
    learner = learner_of(tiny_student(tmp_path, architecture), common_directions=4)
    before = adapter(learner)
    list(warm_start(learner, Course(load(LOCKERS), 600, Recipe(), Limits(), 0, rate=0.01)))
    assert len(learner._blind) == len(before) / 2
    for down, directions in learner._blind.items():
        assert (down @ directions).norm() < 1e-3 * down.norm()


@pytest.mark.parametrize(("answer", "solved"), [("Rome, or 1 of 2.", 1), ("Romeo", 0), ("", 0)])
def test_the_general_check_pays_for_the_word_or_the_last_number(answer, solved):
    played = list(play_all(GENERAL_CHECK, Scripted(lambda episode: recite([], answer)), Limits()))
    assert (len(played), sum(episode.reward for episode in played)) == (32, solved)
    question = GENERAL_CHECK[16].open()
    a, b, c = (int(word) for word in question.task().split() if word.isdigit())
    assert [question.grade([], f"{a} * {b} = {a * b}, so {last}.") for last in (a * b - c, a * b)] == [1, 0]
