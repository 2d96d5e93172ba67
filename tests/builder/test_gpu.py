"""The GPU's code paths, on a CPU, where a card is only its size. Those marked `cuda` run on a real one too."""

import sys
from concurrent.futures import Future
from functools import partial
from types import SimpleNamespace

import pytest
import torch

from blocks.support.errors import TeachbackError
from builder.engine import workers
from builder.engine.cards import workers_for
from builder.engine.jobs import machine
from builder.engine.jobs.work import Setting
from builder.engine.preflight import check_student
from builder.engine.workers import run_job
from students.backends.cpu.stack import plain_attention
from students.backends.vllm.engine import VARIABLE
from students.environments.authored import assignments
from students.environments.contract import load
from students.loop import play_all
from students.policies.decoding import Decoding
from students.policies.local import weights
from students.policies.local.footprint import ACTIVATION_SHARE, cache_bytes, layer_bytes
from students.policies.local.policy import LocalPolicy
from students.policies.local.runners import Cache, PackedRunner
from students.rendering.tokenized import Segment, Target, TokenizedEpisode
from students.training import adapters, memory
from students.training.likelihood import target_logprobs
from students.training.recipe import Recipe
from students.types import Limits
from tests.support.families import tiny_config
from tests.support.modules import LOCKERS, graded_by
from tests.support.qwen3_8b import qwen3_8b, training_peak
from tests.support.tiny import tiny_student
from tests.support.training import grpo, warm_start
from tests.support.vllm_stand_in import python_with_stand_in


@pytest.fixture
def survey(tiny_qwen3, tmp_path, monkeypatch):
    """Of Qwen3-8B, on an empty card of so many GB."""
    student = qwen3_8b(tmp_path / "qwen3-8b", tiny_qwen3)
    monkeypatch.setattr(machine, "best_device", lambda: "cuda")
    monkeypatch.setattr(machine, "uses_bf16", lambda: True)
    monkeypatch.setenv(VARIABLE, python_with_stand_in(tmp_path))

    def on(card, engine="torch", **recipe):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (card * 1e9 - 5e8, card * 1e9))
        return machine.survey(Setting(student, Decoding(engine=engine), Limits(), Recipe(**recipe)))

    return on


@pytest.mark.parametrize(
    ("card", "engine", "status"),
    [(80, "torch", "ok"), (80, "vllm", "ok"), (24, "torch", "warning"), (16, "torch", "error"), (40, "vllm", "error")],
)
def test_qwen3_8b_fits_a_large_card_and_is_refused_on_a_small_one(survey, card, engine, status):
    found = survey(card, engine)
    [check] = check_student(found, 4096)
    assert (round(found.parameters, -7), check.status) == (8_190_000_000, status)
    assert ("smaller student" in check.message) == (status != "ok")


def test_the_estimates_are_those_in_the_docs(survey):
    found = [survey(80, engine) for engine in ("torch", "vllm")]
    assert [(round(m.memory_least / 1e9), round(m.memory_needed / 1e9)) for m in found] == [(21, 41), (51, 71)]


def test_a_full_card_is_refused(survey):
    assert check_student(survey(80).model_copy(update={"device_memory": 0}), 4096)[0].status == "error"


@pytest.mark.parametrize(
    ("engine", "cards", "on_a_card", "host", "wanted", "by_default", "if_chosen"),
    [
        ("torch", 1, 1.9, 500, 8, 1, 1),
        ("torch", 1, 3.5, 500, 8, 3, 3),
        ("torch", 1, 3.5, 45, 8, 2, 3),
        ("torch", 2, 2.5, 500, 8, 4, 4),
        ("torch", 2, 2.5, 10, 8, 2, 4),
        ("torch", 2, 2.5, 500, 1, 1, 1),
        ("vllm", 2, 2.5, 500, 8, 2, 4),
    ],
)
def test_students_share_a_card_as_far_as_its_memory_and_the_machines_allow(
    survey, monkeypatch, engine, cards, on_a_card, host, wanted, by_default, if_chosen
):
    found, pool = survey(80, engine), SimpleNamespace(count=wanted, run=lambda jobs: [cards])
    found.device_memory = on_a_card * found.memory_needed
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=host * 1e9))
    assert [workers_for(found, pool, chosen=chosen) for chosen in (False, True)] == [by_default, if_chosen]


@pytest.mark.parametrize(("named", "taken"), [(None, ["0", "1", "0"]), ("3, GPU-8a", ["3", "GPU-8a", "3"])])
def test_a_worker_sees_one_card(monkeypatch, named, taken):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for number, card in enumerate(taken):
        monkeypatch.setattr("os.environ", environment := {"CUDA_VISIBLE_DEVICES": named} if named else {})
        monkeypatch.setattr(workers, "_number", number)
        assert (workers.take_card.__wrapped__(), environment["CUDA_VISIBLE_DEVICES"]) == (2, card)


def test_jobs_in_hand_have_the_lowest_numbers_so_that_no_two_share_a_card(monkeypatch):
    numbers = []

    class Process:
        def __init__(self, size, context, prepare, arguments):
            self.submit = lambda *job: numbers.append(arguments[1]) or Future()

    monkeypatch.setattr(workers, "ProcessPoolExecutor", Process)
    submit = partial(workers.Processes(8).submit, ("machine:cards", ()), 2)
    first, second = submit(), submit()
    second.set_result(None)
    submit().set_result(None)
    first.set_result(None)
    submit(), submit()
    assert numbers == [0, 1, 1, 0, 1]


@pytest.mark.parametrize(("major", "native"), [(7, False), (8, True)], ids=["T4", "A100"])
def test_bf16_is_not_used_where_it_is_only_emulated(monkeypatch, major, native):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: SimpleNamespace(major=major))
    monkeypatch.setattr(torch.cuda, "_check_bf16_tensor_supported", lambda device: True)
    assert torch.cuda.is_bf16_supported()
    assert weights.uses_bf16() == native


def test_loading_a_student_turns_cudnn_attention_off(tiny_qwen3):
    torch.backends.cuda.enable_cudnn_sdp(True)
    weights.load_weights(tiny_qwen3, Decoding())
    assert not torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize("architecture", ["gpt_oss", "qwen3_moe"])
def test_the_estimate_covers_what_a_layer_of_experts_keeps(architecture):
    from transformers import AutoModelForCausalLM

    def kept(layers):
        config = tiny_config(architecture, 300)
        config.update({"num_hidden_layers": layers, "num_local_experts": 8, "num_experts_per_tok": 8})
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        model, saved = adapters.with_adapter(weights.Weights(model, None), Recipe(rank=1), 0), {}

        def note(tensor):
            saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            model(torch.arange(32).repeat(32, 1), use_cache=False)
        return config, sum(storage.nbytes() for storage in saved.values())

    (_, one), (config, two) = kept(1), kept(2)
    estimate = layer_bytes(config, 32 * 32, 2)
    assert 0.5 * estimate < two - one < estimate


def test_what_vllm_would_refuse_is_refused_before_the_start(survey, monkeypatch):
    with pytest.raises(TeachbackError, match="temperature must be from 0.01 to 2"):
        survey(80, "vllm", temperature=3)
    monkeypatch.delenv(VARIABLE)
    with pytest.raises(TeachbackError, match=f"{VARIABLE} is not set"):
        survey(80, "vllm")


def test_the_caches_size_is_that_of_a_real_one(tiny_qwen3):
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.from_pretrained(tiny_qwen3, head_dim=20)  # wider than hidden_size / heads
    cache = AutoModelForCausalLM.from_config(config)(torch.arange(7)[None], use_cache=True).cache
    assert cache_bytes(config, 7, 4) == sum(layer.keys.nbytes + layer.values.nbytes for layer in cache.layers)


def test_running_out_of_memory_says_what_to_lower(monkeypatch):
    def hungry():
        raise torch.OutOfMemoryError("CUDA out of memory.")

    monkeypatch.setitem(sys.modules, "builder.engine.jobs.hungry", SimpleNamespace(job=hungry))
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setattr(torch, "set_flush_denormal", lambda _: None)
    with pytest.raises(TeachbackError, match="ran out of memory. Lower decoding.batch"):
        run_job(torch.get_num_threads(), "hungry:job", ())


@pytest.fixture
def bf16(monkeypatch):
    monkeypatch.setattr(weights, "uses_bf16", lambda: True)


@pytest.mark.cuda
def test_a_student_trains_and_plays_in_bf16(bf16, tiny_qwen3, tmp_path):
    decoding, recipe, steps = Decoding(max_turn_tokens=8), Recipe(warm_start_rate=1e-2, group_size=3), []
    student = weights.load_weights(tiny_qwen3, decoding)
    warm_start(student, load(LOCKERS), 3000, recipe, Limits(), 0, tmp_path / "warm", steps.append)
    assert steps[-1].metrics["loss"] < steps[0].metrics["loss"]
    kinds = {(parameter.requires_grad, parameter.dtype) for parameter in student.model.parameters()}
    assert kinds == {(False, torch.bfloat16), (True, torch.float32)}

    # So small a step would be lost if the adapter were merged into the bf16 weights.
    fresh, spread = weights.load_weights(tiny_qwen3, decoding), load(graded_by("sum(answer.encode()) % 97 / 97"))
    grpo(fresh, spread, 1, recipe, Limits(max_calls=1), 0, tmp_path / "grpo", steps.append)
    assert steps[-1].metrics["gradient"] > 0
    trained = weights.load_weights(tiny_qwen3, decoding, tmp_path / "grpo")
    assert any(p.any() for name, p in trained.model.named_parameters() if "lora_B" in name)
    assert trained.adapter_effect > 0

    limits = Limits(max_calls=1)
    policy = LocalPolicy(trained, limits, temperature=1, keep_tapes=True)
    assert {e.reward for e in play_all(assignments(load(LOCKERS), range(2)), policy, limits)} <= {0, 1}
    for tape in policy.tapes.values():
        sampled = torch.tensor([target.logprob for target in tape.targets])
        torch.testing.assert_close(target_logprobs(trained.model, tape).cpu(), sampled, atol=0.2, rtol=0)


@pytest.mark.cuda
@pytest.mark.parametrize("architecture", ["llama", "qwen2", "qwen3", "granitemoehybrid"])
@torch.no_grad()
def test_packed_play_and_shared_prefixes_give_the_values_of_the_models_own_pass(tmp_path, monkeypatch, architecture):
    monkeypatch.setattr(weights, "uses_bf16", lambda: False)
    model = weights.load_weights(tiny_student(tmp_path, architecture), Decoding()).model
    assert plain_attention(model)
    trunk = [(7 * n * n + n) % 400 for n in range(40)]
    sequences = [trunk, trunk[:20] + trunk[:11]]
    own = [model(torch.tensor([ids], device=model.device)).logits[0] for ids in sequences]

    runner, caches = PackedRunner(model), [Cache(), Cache()]
    for left_out in (6, 1, 0):
        batch = [(cache, ids[: len(ids) - left_out]) for cache, ids in zip(caches, sequences, strict=True)]
        expected = torch.stack([rows[-1 - left_out] for rows in own])
        torch.testing.assert_close(runner.logits(batch), expected, atol=1e-4, rtol=1e-4)

    tape = TokenizedEpisode([Segment(ids, [Target(len(ids) - 1)]) for ids in sequences])
    expected = torch.stack([rows[-2].log_softmax(-1)[ids[-1]] for rows, ids in zip(own, sequences, strict=True)])
    torch.testing.assert_close(target_logprobs(model, tape), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.slow
def test_the_estimate_covers_a_training_pass_which_checkpointing_keeps_small(survey, monkeypatch):
    estimate = survey(80).memory_needed - machine.OVERHEAD
    monkeypatch.setattr(memory, "CPU_ACTIVATION_BYTES", 80e9 * ACTIVATION_SHARE)
    assert 0.85 * estimate < training_peak(tokens=4096, targets=400) < estimate
