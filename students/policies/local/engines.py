"""A student as a policy, on the engine that `Decoding` names."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol
from weakref import WeakKeyDictionary

from students.backends.vllm.engine import Engine
from students.backends.vllm.policy import VllmPolicy, adapter_effect
from students.policies.decoding import Decoding
from students.policies.local.policy import LocalPolicy
from students.policies.local.weights import Weights, load_renderer, load_weights
from students.rendering.renderer import Renderer
from students.rendering.tokenized import TokenizedEpisode
from students.types import Limits, Policy

# vLLM takes long to start, so a student in training keeps its engine for as long as its weights live.
_engines: WeakKeyDictionary[Renderer, Engine] = WeakKeyDictionary()


class TapedPolicy(Policy, Protocol):
    tapes: dict[str, TokenizedEpisode]  # of ended episodes, by key


def student_policy(
    student: str,
    decoding: Decoding,
    limits: Limits,
    adapter: Path | None = None,
    *,
    temperature: float = 0.0,
    thoughts: bool = False,
) -> tuple[Policy, float | None]:
    """Return the student's policy for evaluation, and its adapter's effect."""
    if decoding.engine == "vllm":
        return _on_vllm(student, decoding, limits, adapter, temperature, thoughts)
    weights = load_weights(student, decoding, adapter)
    return LocalPolicy(weights, limits, temperature=temperature, thoughts=thoughts), weights.adapter_effect


@contextmanager
def rollout_policy(weights: Weights, limits: Limits, temperature: float, seed: int) -> Iterator[TapedPolicy]:
    """Return the policy that plays one GRPO step, with the adapter as it stands."""
    model, dialect = weights.model, weights.dialect
    if dialect.decoding.engine == "torch":
        yield LocalPolicy(weights, limits, temperature=temperature, seed=seed, keep_tapes=True)
        return
    if dialect not in _engines:
        rank = model.peft_config["default"].r
        _engines[dialect] = Engine(model.name_or_path, model.config, dialect.decoding.batch, limits.max_tokens, rank)
    with TemporaryDirectory() as folder:
        model.save_pretrained(folder, save_embedding_layers=False)
        yield VllmPolicy(
            _engines[dialect], dialect, limits, Path(folder), temperature=temperature, seed=seed, keep_tapes=True
        )


def _on_vllm(
    student: str, decoding: Decoding, limits: Limits, adapter: Path | None, temperature: float, thoughts: bool
) -> tuple[Policy, float | None]:
    """Return the student's policy on vLLM, which alone loads the weights."""
    config, dialect = load_renderer(student, decoding)
    rank = json.loads((adapter / "adapter_config.json").read_bytes())["r"] if adapter else None
    engine = Engine(student, config, decoding.batch, limits.max_tokens, rank)
    policy = VllmPolicy(engine, dialect, limits, adapter, temperature=temperature, thoughts=thoughts)
    return policy, adapter_effect(engine, dialect, adapter) if adapter else None
