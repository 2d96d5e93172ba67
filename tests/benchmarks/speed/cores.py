"""Running a contender, named "module:function", in fresh processes."""

import importlib
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import torch

from builder.engine.workers import cores
from students.policies.local.weights import best_device

COUNT = min(cores(), 4) if best_device() == "cpu" else 1  # each takes about 2.5 GB
os.environ |= {"TQDM_DISABLE": "1", "TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_TELEMETRY": "1"}
os.environ |= {"THP_MEM_ALLOC_ENABLE": "1", "TOKENIZERS_PARALLELISM": "false"}


def on_all_cores(target, *arguments):
    return _run(1, target, [arguments])


def on_each_core(target, *arguments):
    return _run(COUNT, target, [arguments] * COUNT)


def side_by_side(target, *jobs):
    """Each job is a tuple of arguments, and they share the cores."""
    return _run(min(COUNT, len(jobs)), target, jobs)


def _run(count, target, jobs):
    with ProcessPoolExecutor(count, get_context("spawn")) as pool:
        futures = [pool.submit(_call, cores() // count, target, arguments) for arguments in jobs]
        return [future.result() for future in futures]


def _call(threads, target, arguments):
    os.dup2(2, 1)  # TRL prints its metrics
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    module, function = target.split(":")
    return getattr(importlib.import_module(f"tests.benchmarks.speed.{module}"), function)(*arguments)
