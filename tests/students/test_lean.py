"""The lean stack against the model's own code under autograd."""

import pytest
import torch

from students.backends.cpu.matrices import Packing
from students.backends.cpu.stack import suits
from students.backends.cpu.tree import Tree
from students.policies.decoding import Decoding
from students.policies.local.runners import Cache, LeanRunner
from students.policies.local.weights import load_weights
from students.rendering.tokenized import Segment, Target, TokenizedEpisode
from students.training.adapters import with_adapter
from students.training.likelihood import likelihood_for
from students.training.recipe import Recipe
from tests.support.tiny import tiny_student

needs_x86 = pytest.mark.skipif(not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="not an x86 CPU")
pytestmark = pytest.mark.skipif(torch.backends.mps.is_available(), reason="for CPUs")

ARCHITECTURES = ("llama", "qwen2", "qwen3", "granitemoehybrid")
TRUNK = [(7 * n * n + n) % 400 for n in range(150)]
SEQUENCES = [TRUNK, TRUNK[:70] + TRUNK[:90], TRUNK[:100], TRUNK[:70] + TRUNK[:20] + [5] * 9]
TAPES = [TokenizedEpisode([Segment(ids, [Target(at) for at in range(60, len(ids), 7)])]) for ids in SEQUENCES]


def adapted(student, layers=None):
    model = with_adapter(load_weights(student, Decoding()), Recipe(layers=layers), 0)
    for name, parameter in model.named_parameters():
        if "lora_B" in name or "norm" in name or name.endswith("bias"):  # as built, they are all 0 or all 1
            parameter.data += 0.05 * torch.randn(parameter.shape)
    return model


def gradient(model, logprobs):
    model.zero_grad()
    (logprobs * torch.linspace(-1, 2, len(logprobs))).sum().backward()
    return torch.cat([parameter.grad.flatten() for parameter in model.parameters() if parameter.requires_grad])


def plainly(model):
    def logprobs(tape):
        rows = model(torch.tensor([tape.ids])).logits[0].log_softmax(-1)
        return torch.stack([rows[target.position - 1, tape.ids[target.position]] for target in tape.targets])

    return torch.cat([logprobs(tape) for tape in TAPES])


@pytest.mark.parametrize(
    ("architecture", "layers", "room"),
    [("llama", 1, 1e9), ("qwen3", None, 1)] + [(name, None, 1e9) for name in ARCHITECTURES],
)
def test_values_and_gradients_are_those_of_autograd(tmp_path, monkeypatch, architecture, layers, room):
    monkeypatch.setattr("students.training.memory.CPU_ACTIVATION_BYTES", room)
    model = adapted(tiny_student(tmp_path, architecture), layers)
    assert suits(model)
    ours, expected = torch.cat(likelihood_for(model)(TAPES, 1.0)), plainly(model)
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(gradient(model, ours), gradient(model, expected), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize(("int8", "share"), [pytest.param(True, 1.0, marks=needs_x86), (False, 0.3)])
def test_lossy_levers_change_the_gradient_but_keep_its_direction(tiny_llama, int8, share):
    model = adapted(tiny_llama)
    lossy = gradient(model, torch.cat(likelihood_for(model, int8, share)(TAPES, 1.0)))
    assert 0.9 < torch.cosine_similarity(lossy, gradient(model, plainly(model)), dim=0) < 0.9999


def test_shared_tokens_are_computed_once():
    tree = Tree([[1, 2, 3, 4], [1, 2, 5, 6], [1, 2]])
    assert (tree.tokens, tree.positions) == ([1, 2, 3, 4, 5, 6], [0, 1, 2, 3, 2, 3])
    assert tree.mask()[5].tolist() == [True, True, False, False, True, True]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_packing_loses_nothing_whatever_the_checkpoint_was_saved_in(dtype):
    torch.manual_seed(0)
    weight, x = torch.randn(96, 64).to(dtype).float(), torch.randn(5, 64)
    torch.testing.assert_close(Packing("any", False).product([weight])(x), x @ weight.T, atol=2e-5, rtol=0)


@needs_x86
@pytest.mark.parametrize(("rotated", "close"), [(64, True), (1, False)])
def test_int8_bears_a_huge_row_and_thanks_to_its_rotation_a_huge_channel(monkeypatch, rotated, close):
    monkeypatch.setattr("students.backends.cpu.matrices.ROTATED", rotated)
    torch.manual_seed(0)
    weight, x = torch.randn(96, 128), torch.randn(5, 128)
    x[:, 3], weight[:, 3] = 60, 0
    x[0] *= 1000
    error = Packing(f"rotated {rotated}", True).product([weight])(x) - x @ weight.T
    assert ((error.norm(dim=1) / (x @ weight.T).norm(dim=1)).max() < 0.12) == close


@needs_x86
@pytest.mark.parametrize("int8", [True, False])
def test_products_are_the_same_on_avx2_and_without_the_deprecated_operators(monkeypatch, int8):
    torch.manual_seed(0)
    weight, x = torch.randn(96, 128).bfloat16().float(), torch.randn(5, 128)
    monkeypatch.setattr("torch.backends.cpu.get_cpu_capability", lambda: "AVX2")
    with_them = Packing("with", int8).product([weight])(x)
    monkeypatch.setattr("students.backends.cpu.matrices._FBGEMM", ("no_such_operator",))
    torch.testing.assert_close(Packing("without", int8).product([weight])(x), with_them, atol=2e-5, rtol=0)


def test_a_changed_weight_is_packed_again(tiny_llama):
    model = load_weights(tiny_llama, Decoding()).model
    with torch.no_grad():
        LeanRunner(model)
        model.model.layers[0].mlp.up_proj.weight.mul_(2)
        logits = LeanRunner(model).logits([(Cache(), TRUNK)])
        torch.testing.assert_close(logits[0], model(torch.tensor([TRUNK])).logits[0, -1], atol=1e-4, rtol=1e-4)


def test_mkl_s_products_give_the_same_gradients(tiny_llama, monkeypatch):
    monkeypatch.setattr("students.backends.cpu.matrices._is_intel", lambda: True)
    monkeypatch.setattr("students.backends.cpu.matrices._BLAS_ROWS", 1)
    model = adapted(tiny_llama)
    ours = torch.cat(likelihood_for(model)(TAPES, 1.0))
    torch.testing.assert_close(gradient(model, ours), gradient(model, plainly(model)), atol=2e-3, rtol=1e-3)
