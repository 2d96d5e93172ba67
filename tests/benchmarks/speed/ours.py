"""Teachback's own rollouts and training, and the ceiling that the machine sets."""

import tempfile
import time
from pathlib import Path

import torch

from students.backends.cpu.stack import Stack
from students.policies.local.policy import LocalPolicy
from students.training.adapters import with_adapter
from students.training.recipe import Recipe
from tests.benchmarks.speed import workload
from tests.benchmarks.speed.workload import ADAPTER, LIMITS, RECIPE, Timing, module, student
from tests.support.training import grpo, warm_start

LOSSY = RECIPE.model_copy(update={"backward_share": Recipe().backward_share})  # on the same episodes


def prepare():
    ADAPTER.parent.mkdir(exist_ok=True)
    warm_start(student(int8=True), module(), 20_000, LOSSY, LIMITS, 0, ADAPTER, lambda step: None)


def rollouts(lossy):
    return workload.time_rollouts(LocalPolicy(student(ADAPTER, lossy), LIMITS))


def training(lossy):
    moments, weights, recipe = [], student(), LOSSY if lossy else RECIPE
    with tempfile.TemporaryDirectory() as scratch:
        arguments = (module(), workload.TRAINING_TOKENS, recipe, LIMITS, 0, Path(scratch, "adapter"))
        warm_start(weights, *arguments, lambda step: moments.append(time.perf_counter()))
    timing = workload.after_the_first(moments)
    timing.work = [_operations(weights.model, tape) for tape in workload.tapes(weights)[1:]]
    return timing


def grpo_step():
    weights, steps = student(ADAPTER, trainable=True), []
    Stack(with_adapter(weights, RECIPE, 0))  # packing is paid once for a run, like loading
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        grpo(weights, module(), 1, RECIPE, LIMITS, 0, Path(scratch, "adapter"), steps.append)
    return Timing(RECIPE.group_size, time.perf_counter() - start, workload.transcripts(steps[0].episodes))


def matrix_peak():
    """Float32 operations a second, at the best of 40 large products by PyTorch's BLAS and as many by oneDNN."""
    x, times = torch.randn(1536, 1536), []
    for matrix in [x, x.to_mkldnn() if torch.backends.mkldnn.is_available() else x] * 40:
        start = time.perf_counter()
        torch.nn.functional.linear(matrix, matrix)
        times.append(time.perf_counter() - start)
    return 2 * 1536**3 / min(times)


def _operations(model, tape):
    """The least that an exact step needs: two passes over frozen weights, three over the adapter and attention."""
    config, sizes = model.config, {name: p.numel() for name, p in model.named_parameters() if "layers" in name}
    weights = sum(size * (3 if "lora" in name else 2) for name, size in sizes.items())
    attention = 3 * config.num_hidden_layers * config.hidden_size * tape.length
    return 2 * (tape.length * (weights + attention) + 2 * len(tape.targets) * config.vocab_size * config.hidden_size)
