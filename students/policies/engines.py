"""A student as a policy, on the engine that `Decoding` names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from students.policies.decoding import Decoding
from students.policies.local import LocalPolicy
from students.policies.tape import Tape
from students.policies.weights import Weights, load_weights
from students.types import Limits, Policy


class TapedPolicy(Policy, Protocol):
    tapes: dict[str, Tape]  # of ended episodes, by key


def student_policy(
    student: str,
    decoding: Decoding,
    limits: Limits,
    adapter: Path | None = None,
    *,
    temperature: float = 0.0,
    thoughts: bool = False,
) -> tuple[Policy, float | None]:
    """For evaluation: the policy, and the adapter's effect."""
    weights = load_weights(student, decoding, adapter)
    return LocalPolicy(weights, limits, temperature=temperature, thoughts=thoughts), weights.adapter_effect


@contextmanager
def rollout_policy(weights: Weights, limits: Limits, temperature: float, seed: int) -> Iterator[TapedPolicy]:
    """For one GRPO step, with the adapter as it stands."""
    weights.model.eval()
    yield LocalPolicy(weights, limits, temperature=temperature, seed=seed, keep_tapes=True)
    weights.model.train()
