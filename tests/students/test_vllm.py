"""These run against a stand-in, or against real vLLM where TEACHBACK_VLLM_PYTHON names one."""

import gc
import os
import shutil
import sys

import psutil
import pytest
import torch
from transformers import AutoConfig

from blocks.support.errors import TeachbackError
from builder.engine.execution import execute
from builder.reports.report import report
from builder.study.creation import create_run
from students.backends.vllm.engine import VARIABLE, Engine, Request, vllm_python
from students.backends.vllm.policy import VllmPolicy
from students.environments.authored import assignments
from students.environments.contract import load
from students.loop import play_all
from students.policies.decoding import Decoding
from students.policies.local.engines import rollout_policy, student_policy
from students.policies.local.policy import LocalPolicy
from students.policies.local.weights import load_weights
from students.policies.scripted import do_nothing
from students.training.adapters import with_adapter
from students.training.likelihood import target_logprobs
from students.training.recipe import Recipe
from students.types import Limits
from tests.support.contests import tiny_contest
from tests.support.modules import LOCKERS, graded_by
from tests.support.training import grpo
from tests.support.vllm_stand_in import python_with_stand_in

DECODING = Decoding(engine="vllm", batch=2, max_turn_tokens=96)
LIMITS = Limits(max_calls=2, max_tokens=1200)


@pytest.fixture(scope="module", autouse=True)
def vllm(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(VARIABLE, os.environ.get(VARIABLE) or python_with_stand_in(tmp_path_factory.mktemp("vllm")))
        yield


@pytest.fixture(scope="module", params=["tiny_llama", pytest.param("tiny_qwen3", marks=pytest.mark.slow)])
def weights(request, tmp_path_factory):
    """In training. The student is made fond of opening a call, closing a string and ending its turn."""
    folder = shutil.copytree(request.getfixturevalue(request.param), tmp_path_factory.mktemp("fond") / "student")
    bare = load_weights(str(folder), DECODING)
    head = bare.model.lm_head.weight.data
    bare.model.model.embed_tokens.weight.data[:, 0], head[:, 0] = 10, 0  # so that the head's first column is a bias
    for token in range(len(head)):
        text = bare.dialect.decode([token])
        head[token, 0] = {"<tool_call>": 5, "<|im_end|>": 4}.get(text, 3 * text.startswith('"'))
    head[bare.dialect.grammar.encode("Answer:")[0], 0] = -3
    bare.model.save_pretrained(folder)
    weights = load_weights(str(folder), DECODING)
    with_adapter(weights, Recipe(rank=4), 0)
    return nudged(weights)


def nudged(weights):
    for name, parameter in weights.model.named_parameters():
        if "lora_B" in name:
            parameter.data += torch.randn_like(parameter) / 20
    return weights


def engines():
    return {child for child in psutil.Process().children() if "vllm/process.py" in " ".join(child.cmdline())}


def play(policy, seeds=range(3), limits=LIMITS):
    return {episode.key: episode for episode in play_all(assignments(load(LOCKERS), seeds), policy, limits)}


def rollouts(weights, temperature, seed=0, seeds=range(3)):
    with rollout_policy(weights, LIMITS, temperature, seed) as policy:
        assert isinstance(policy, VllmPolicy)
        return play(policy, seeds), policy.tapes


def test_greedy_episodes_and_tapes_are_the_local_policys(weights):
    local = LocalPolicy(weights, LIMITS, keep_tapes=True)
    played, tapes = rollouts(weights, 0)
    assert played == play(local)
    assert any(not call.fault for episode in played.values() for call in episode.calls)
    for key, tape in tapes.items():
        assert [segment.ids for segment in tape.segments] == [segment.ids for segment in local.tapes[key].segments]
        chosen = [[(target.position, id(target.allowed)) for target in t.targets] for t in (tape, local.tapes[key])]
        assert chosen[0] == chosen[1]


def test_each_step_samples_the_current_adapter_under_the_mask_that_training_uses(weights):
    for _ in range(2):
        nudged(weights)
        for tape in rollouts(weights, 2, seeds=range(2))[1].values():
            sampled = torch.tensor([target.logprob for target in tape.targets])
            torch.testing.assert_close(target_logprobs(weights.model, tape, 2), sampled, atol=1e-3, rtol=0)


def test_an_episodes_draws_depend_on_the_seed_and_not_on_its_batch(weights):
    [alone] = rollouts(weights, 2, seeds=[1])[0].values()
    assert rollouts(weights, 2, seeds=range(2))[0][alone.key] == alone
    assert rollouts(weights, 2, seed=1, seeds=[1])[0][alone.key] != alone


def test_an_engine_that_ignores_the_mask_is_caught(weights):
    class Careless:
        def submit(self, request):
            self.forbidden = int(request.allowed.int().argmin())
            return "name"

        def collect(self, adapter):
            return {"name": [(self.forbidden, 0.0)]}

    with pytest.raises(TeachbackError, match="the grammar forbids"):
        play(VllmPolicy(Careless(), weights.dialect, LIMITS))


def test_a_missing_or_wrong_vllm_says_how_to_install_it(monkeypatch, tmp_path):
    for python, words in {
        "": "is not set.*pip install 'vllm==0.35",
        str(tmp_path / "nothing"): "Cannot run .*nothing",
        sys.executable: "has no vLLM",
        python_with_stand_in(tmp_path, "0.10.2"): "has vLLM 0.10.2, not 0.35",
    }.items():
        monkeypatch.setenv(VARIABLE, python)
        with pytest.raises(TeachbackError, match=words):
            vllm_python()


@pytest.mark.slow
@pytest.mark.parametrize("weights", ["tiny_qwen3"], indirect=True)
def test_evaluation_keeps_the_limits_measures_the_adapter_and_frees_the_engine(weights, tmp_path):
    student = weights.model.name_or_path
    weights.model.save_pretrained(tmp_path / "adapter")
    prompt = len(
        weights.dialect.grammar.encode(
            weights.dialect.context(play(do_nothing())["0"].model_copy(update={"turns": []}))
        )
    )
    limits, before = Limits(max_tokens=prompt + 3), engines()
    policy, effect = student_policy(student, DECODING, limits, tmp_path / "adapter")
    [process] = engines() - before
    played = play(policy, limits=limits)
    assert played == play(LocalPolicy(weights, limits), limits=limits)
    assert "out_of_tokens" in {episode.ending for episode in played.values()}
    assert effect > 0.01
    del policy
    gc.collect()
    assert not process.is_running()

    with_adapter(load_weights(student, DECODING), Recipe(), 0).save_pretrained(tmp_path / "idle")
    assert student_policy(student, DECODING, limits, tmp_path / "idle")[1] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("batch", "words"), [(10**6, "ran out of GPU memory. Lower decoding.batch"), (1, "(?s)exit status 1.*missing")]
)
def test_an_engine_that_cannot_start_says_why(tiny_qwen3, tmp_path, monkeypatch, batch, words):
    monkeypatch.setenv(VARIABLE, python_with_stand_in(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    engine = Engine(str(tmp_path / "missing"), AutoConfig.from_pretrained(tiny_qwen3), batch, 100, None)
    engine.submit(Request([1]))
    with pytest.raises(TeachbackError, match=words):
        engine.collect(None)


@pytest.mark.slow
def test_grpo_learns_from_rollouts_on_one_engine(tiny_qwen3, tmp_path):
    student, steps = load_weights(tiny_qwen3, Decoding(engine="vllm", max_turn_tokens=8)), []
    module, before = load(graded_by("sum(answer.encode()) % 97 / 97")), engines()
    grpo(student, module, 1800, Recipe(group_size=2), LIMITS, 0, tmp_path / "adapter", steps.append)
    assert len(steps) > 1
    assert all(step.metrics["gradient"] > 0 for step in steps)
    assert len(engines() - before) == 1


@pytest.mark.slow
def test_a_whole_contest_plays_on_vllm(tiny_qwen3, tmp_path, monkeypatch):
    counted = tmp_path / "python"
    counted.write_text(f'#!/bin/sh\necho "$2" >> {tmp_path}/started\nexec {os.environ[VARIABLE]} "$@"\n')
    counted.chmod(0o755)
    monkeypatch.setenv(VARIABLE, str(counted))
    small = {"golden": [{"name": "supply-chain", "sample": 2}], "recipe": {"held_out": 2, "group_size": 2}}
    decoding = {"engine": "vllm", "max_turn_tokens": 8}
    run = create_run(tiny_contest(tmp_path, tiny_qwen3, decoding=decoding, **small))
    execute(run.id)
    rows = {row.student: row for row in report(run.id).leaderboard}
    assert rows["filed"].adapter_effect > 0
    assert (rows["baseline"].questions, rows["baseline"].adapter_effect) == (2, None)
    assert (tmp_path / "started").read_text().count("vllm/process.py") == 8  # GRPO, 3 held-out, 2 general, 2 golden
