from statistics import fmean

import pytest
import torch
from peft import PeftConfig

from students.environments.authored import assignments
from students.environments.contract import load, seeds
from students.loop import play_all
from students.policies.decoding import Decoding
from students.policies.local.policy import LocalPolicy
from students.policies.local.weights import load_weights
from students.training.adapters import with_adapter
from students.training.muon import evened
from students.training.recipe import Recipe
from students.types import EnvironmentFault, Limits
from tests.benchmarks.grpo_alone import DOORS
from tests.support.modules import LOCKERS, graded_by
from tests.support.training import flatten, grpo, warm_start

DECODING, LIMITS = Decoding(max_turn_tokens=24), Limits(max_calls=2)


def train(method, student, source, budget, folder, limits=LIMITS, recipe=None, **options):
    steps = []
    method(
        load_weights(student, DECODING),
        load(source),
        budget,
        recipe or Recipe(),
        limits,
        0,
        folder,
        steps.append,
        **options,
    )
    return steps, load_weights(student, DECODING, folder)


def held_out(weights, source):
    policy = LocalPolicy(weights, LIMITS, temperature=1)
    return fmean(e.reward for e in play_all(assignments(load(source), seeds("held out", 48)), policy, LIMITS))


@pytest.mark.parametrize("options", [{"warm_start_optimizer": "adam"}, {}], ids=["adam", "muon"])
@pytest.mark.parametrize("student", ["tiny_llama", "tiny_qwen3"])
def test_a_warm_start_spends_its_budget_and_saves_an_active_peft_adapter(request, student, options, tmp_path):
    folder = tmp_path / "adapter"
    steps, trained = train(
        warm_start,
        request.getfixturevalue(student),
        LOCKERS,
        6000,
        folder,
        Limits(),
        Recipe(warm_start_rate=1e-2, layers=1, **options),
    )
    assert steps[-2].tokens < 6000 <= steps[-1].tokens
    assert steps[-1].metrics["loss"] < 0.8 * steps[0].metrics["loss"]
    assert trained.adapter_effect > 0
    assert all("layers.1." in name for name in PeftConfig.from_pretrained(folder).target_modules)
    assert not {e.key for step in steps for e in step.episodes} & set(map(str, seeds("held out", 100)))


@pytest.mark.parametrize("shape", [(4, 30), (30, 4)])
def test_muon_evens_out_singular_values_and_keeps_their_vectors(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    uneven = 1e-12 * left * torch.tensor([5.0, 2, 1, 0.5]) @ right
    torch.testing.assert_close(evened(uneven), left @ right * 30**0.5, atol=0.02, rtol=0)
    assert not evened(torch.zeros(shape)).any()


def test_muons_first_step_moves_b_by_its_rate_and_leaves_a(tiny_llama, tmp_path, monkeypatch):
    monkeypatch.setattr("students.training.local.DIRECTIONS", 0)
    recipe = Recipe(warm_start_rate=0.004)
    warm_start(weights := load_weights(tiny_llama, DECODING), load(LOCKERS), 1, recipe, Limits(), 0, tmp_path / "a", id)
    fresh = with_adapter(load_weights(tiny_llama, DECODING), recipe, 0)
    for (name, after), before in zip(weights.model.named_parameters(), fresh.parameters(), strict=True):
        assert (after - before).square().mean().sqrt().item() == pytest.approx(0.004 * ("lora_B" in name), rel=1e-3)


def test_adding_lora_in_place_gives_pefts_outputs_and_gradients(tiny_llama, tmp_path):
    train(warm_start, tiny_llama, LOCKERS, 600, folder := tmp_path / "adapter", Limits())
    plain, ours = (load_weights(tiny_llama, DECODING, folder, trainable=True) for _ in range(2))
    results = []
    for model in (plain.model, with_adapter(ours, Recipe(), 0)):
        logits = model(torch.arange(40)[None]).logits
        logits.square().mean().backward()
        results.append([logits, *(p.grad for p in model.parameters() if p.requires_grad)])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)


def test_a_warm_start_with_no_usable_demonstration_says_so(tiny_llama, tmp_path):
    with pytest.raises(EnvironmentFault, match="within the token limit"):
        train(warm_start, tiny_llama, LOCKERS, 100, tmp_path / "adapter", Limits(max_tokens=64))


def test_grpo_alone_raises_held_out_reward_and_shuffled_rewards_do_not(tiny_llama, tmp_path):
    source = DOORS.replace(
        "self.side = rng.choice(list(SIGNS))", "self.side = 'left'"
    )  # all that so tiny a model can learn
    recipe, before = Recipe(grpo_rate=3e-3, group_size=8), held_out(load_weights(tiny_llama, DECODING), source)
    _, trained = train(grpo, tiny_llama, source, 20_000, tmp_path / "real", recipe=recipe)
    _, shuffled = train(grpo, tiny_llama, source, 20_000, tmp_path / "shuffled", recipe=recipe, shuffle_rewards=True)
    after = held_out(trained, source)
    assert after > before + 0.3
    assert after > held_out(shuffled, source) + 0.3


def test_flat_rewards_are_reported_and_change_nothing(tiny_llama, tmp_path):
    steps, trained = train(grpo, tiny_llama, graded_by("0.5"), 500, tmp_path / "adapter")
    assert {(step.metrics["flat_groups"], step.metrics["gradient"]) for step in steps} == {(1, 0)}
    assert trained.adapter_effect == 0


def test_a_failed_episode_is_no_reward_of_zero(tiny_llama, tmp_path):
    steps, trained = train(grpo, tiny_llama, graded_by("0.5 if len(answer) % 2 else 1 / 0"), 3000, tmp_path / "adapter")
    assert {episode.reward for step in steps for episode in step.episodes} == {0.5, None}
    assert trained.adapter_effect == 0


def test_grpo_trains_qwen3_across_segments(tiny_qwen3, tmp_path):
    steps, trained = train(grpo, tiny_qwen3, graded_by("len(answer) % 7 / 7"), 2500, tmp_path / "adapter")
    assert steps[-1].metrics["gradient"] > 0
    assert trained.adapter_effect > 0


def test_the_mask_covers_just_the_tokens_that_were_chosen(tiny_llama):
    weights = load_weights(tiny_llama, DECODING)
    policy = LocalPolicy(weights, LIMITS, temperature=1, keep_tapes=True)
    episodes = list(play_all(assignments(load(DOORS), range(8)), policy, LIMITS))
    twice = next(episode for episode in episodes if len(episode.calls) == 2)
    ids, mask = map(torch.tensor, flatten(policy.tapes[twice.key]))
    chosen, rest = (weights.dialect.decode(ids[mask == kept].tolist()) for kept in (1, 0))
    assert twice.task in rest
    assert '"opened"' in rest
    assert 2 <= mask.sum() <= 6  # a tool's name takes a choice or two; the grammar writes the remainder
    assert "opened" not in chosen
