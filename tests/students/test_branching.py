from statistics import fmean

import pytest
import torch

from blocks.kinds import KINDS
from students.backends.cpu.stack import Stack, norm
from students.environments.authored import assignments, grouped
from students.environments.contract import load, seeds
from students.loop import play_all, play_one
from students.policies.local.branches import BranchingPolicy
from students.policies.local.policy import LocalPolicy
from students.policies.local.runners import runner_for
from students.policies.local.weights import load_weights
from students.rendering.tokenized import Segment, Target, TokenizedEpisode
from students.training.adapters import with_adapter
from students.training.branching import unconstrained, worth_imitating
from students.training.directions import common_directions
from students.training.likelihood import choice_likelihoods, target_logprobs
from students.training.methods import METHODS
from students.training.recipe import Recipe
from students.training.warm_start import demonstrations
from students.types import Call, Episode, Limits, Turn
from tests.benchmarks.grpo_alone import DOORS
from tests.students.test_training import DECODING, LIMITS, train
from tests.support.modules import LOCKERS, graded_by
from tests.support.tiny import tiny_student
from tests.support.training import branching, warm_start


def greedy(weights, source):
    return list(play_all(assignments(load(source), seeds("held out", 16)), LocalPolicy(weights, LIMITS), LIMITS))


@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gpt2"])
def test_a_branch_repeats_its_parent_then_plays_as_an_uncached_model_would(tmp_path, architecture):
    weights = load_weights(tiny_student(tmp_path, architecture), DECODING)
    policy = BranchingPolicy(weights, LIMITS, runner_for(weights.model))
    trunk, *branches = grouped(load(LOCKERS), [1], 3)
    play_one(trunk, policy, LIMITS)
    forks = policy.forks[trunk.key]
    policy.starts = {branches[0].key: forks[len(forks) // 2], branches[1].key: forks[-1]}
    list(play_all(branches, policy, LIMITS))

    def chosen(key):
        return [segment.ids[target.position] for segment in policy.tapes[key].segments for target in segment.targets]

    for key, fork in policy.starts.items():
        assert chosen(key)[: fork.choice + 1] == [*chosen(trunk.key)[: fork.choice], *fork.tokens]
    for tape in policy.tapes.values():
        noted = torch.tensor([target.logprob for target in tape.targets])
        torch.testing.assert_close(noted, target_logprobs(weights.model, tape).detach(), atol=1e-3, rtol=1e-3)


def test_branching_finds_the_call_that_pays_where_the_student_never_makes_it(tiny_llama, tmp_path):
    before = greedy(load_weights(tiny_llama, DECODING), DOORS)
    shunned = min(("left", "right"), key=lambda side: sum(c.name.endswith(side) for e in before for c in e.calls[:1]))
    source = DOORS.replace("rng.choice(list(SIGNS))", repr(shunned))
    _, trained = train(branching, tiny_llama, source, 8000, tmp_path / "a", recipe=Recipe(branching_rate=5e-3))
    assert fmean(e.reward for e in greedy(load_weights(tiny_llama, DECODING), source)) < 0.3
    assert fmean(e.reward for e in greedy(trained, source)) > 0.9


@pytest.mark.parametrize("reward", ["0.5", "0.5 if len(answer) % 2 else 1 / 0", "1 / 0"])
def test_flat_or_failed_rewards_teach_nothing(tiny_llama, tmp_path, reward):
    steps, trained = train(branching, tiny_llama, graded_by(reward), 1500, tmp_path / "adapter")
    assert {(step.metrics["flat_groups"], step.metrics["gradient"]) for step in steps} == {(1, 0)}
    assert trained.adapter_effect == 0 and steps[-1].tokens >= 1500


def test_a_choice_is_taught_with_what_the_grammar_forced_after_it_and_under_no_mask():
    mask, end = torch.ones(1), 0
    ids = [9, 1, 2, 3, 4, end, 9, 9, 5, 6, end]  # a prompt, a call with two choices, its output, and an answer
    tape = TokenizedEpisode([Segment(ids, [Target(1, mask), Target(3, mask), Target(8, mask), Target(9, mask)])])
    lesson = unconstrained(tape, [1, 2], end)
    assert (lesson.tape.targets, lesson.weights) == ([Target(3), Target(4), Target(5), Target(8)], [1] * 4)


CALL_THEN_ANSWER, ANSWER_ALONE = [1, 3, 8, 9, 10, 11], [1, 2, 3, 4]  # the positions of an episode's choices


@pytest.mark.parametrize(
    ("positions", "reward", "improved", "doubt", "taught"),
    [
        (CALL_THEN_ANSWER, 1, [1], 0, [0, 1, 2]),  # the calls and the decision to answer
        (CALL_THEN_ANSWER, 1, [4], 0, [0, 1, 2, 3, 4, 5]),
        (CALL_THEN_ANSWER, 1, [], 0.1, [0, 1, 2]),
        (CALL_THEN_ANSWER, 1, [], 0.05, []),
        (CALL_THEN_ANSWER, 0.6, [1], 0, [1]),
        (CALL_THEN_ANSWER, 0.6, [4], 0, [3, 4, 5]),
        (CALL_THEN_ANSWER, 0.6, [], 1, []),
        (ANSWER_ALONE, 1, [2], 0, [0, 1, 2, 3]),
        (ANSWER_ALONE, 1, [], 0.1, [0, 1, 2, 3]),
        (ANSWER_ALONE, 0.6, [], 1, []),
    ],
)
def test_an_answers_wording_is_taught_whole_where_it_matters_and_otherwise_not_at_all(
    positions, reward, improved, doubt, taught
):
    turns = [Turn(calls=[Call(name="look", arguments={})])] * (positions == CALL_THEN_ANSWER)
    best = Episode(key="best", turns=[*turns, Turn(text="Done.")], ending="answered")
    tape = TokenizedEpisode([Segment(list(range(12)), [Target(position) for position in positions])])
    assert worth_imitating(best, tape, reward, improved, dict.fromkeys(range(6), doubt)) == taught


@pytest.mark.parametrize(("elsewhere", "learns"), [(0.0, True), (0.7, False)])
def test_a_gain_is_imitated_only_if_it_reaches_the_usual_reward(tiny_llama, tmp_path, elsewhere, learns):
    first = greedy(load_weights(tiny_llama, DECODING), DOORS)
    shunned = min(("left", "right"), key=lambda side: sum(c.name.endswith(side) for e in first for c in e.calls[:1]))
    paid = f"return {elsewhere} if self.room > 500 else 0.2 * float("
    source = DOORS.replace("rng.choice(list(SIGNS))", repr(shunned)).replace("return float(", paid)
    steps, trained = train(branching, tiny_llama, source, 8000, tmp_path / "a", recipe=Recipe(branching_rate=1e-4))
    assert min(step.metrics["flat_groups"] for step in steps) < 1
    assert (trained.adapter_effect > 0) == learns


def test_branching_passes_its_budget_by_little(tiny_llama, tmp_path):
    steps, _ = train(branching, tiny_llama, DOORS, 2500, tmp_path / "adapter", recipe=Recipe(branching_rate=1e-4))
    assert len(steps) > 1 and 2500 <= steps[-1].tokens < 2750


def test_the_train_block_offers_every_method_and_phases_share_the_budget():
    assert set(KINDS["method"].fields[0].choices) == {"auto", *METHODS}
    for method in METHODS:
        assert sum(tokens for _, tokens in METHODS[method].split(500, Recipe())) == 500


@pytest.mark.skipif(torch.backends.mps.is_available(), reason="for CPUs")
def test_an_adapter_can_start_blind_to_the_commonest_input(tiny_llama):
    model = with_adapter(load_weights(tiny_llama, DECODING), Recipe(), 0)
    stack, episode = Stack(model), [7] * 200 + list(range(20, 60))

    def common_over_rare():
        inputs = norm(stack.embed([7, 30], [0, 1])[0], stack.layers[0].first_norm)
        common, rare = (inputs @ stack.layers[0].qkv.parameters[0].T).norm(dim=1)
        return common / rare

    assert common_over_rare() > 0.4
    common_directions(model, [episode], 1, new=True)
    assert common_over_rare() < 0.05


def test_the_oracles_likelihood_rises_with_training_and_ignores_the_answers_wording(tiny_llama, tmp_path):
    weights = load_weights(tiny_llama, DECODING)
    solved = [episode for episode, _ in demonstrations(weights.dialect, load(LOCKERS), 500, Limits(), 9)]
    reworded = [episode.model_copy(deep=True) for episode in solved]
    for episode in reworded:
        episode.turns[-1].text = "Something else entirely."
    before = choice_likelihoods(weights, solved, Limits())
    assert before == pytest.approx(choice_likelihoods(weights, reworded, Limits()))
    assert choice_likelihoods(weights, solved, Limits(max_tokens=64)) == {}
    warm_start(weights, load(LOCKERS), 4000, Recipe(warm_start_rate=1e-2), Limits(), 0, tmp_path / "a", id)
    after = choice_likelihoods(weights, solved, Limits())
    assert len(after) == len(solved) and all(0 < before[key] < after[key] < 1 for key in after)
