# mypy: disable-error-code="import-not-found"
"""Loading an Inspect task, refusing one that cannot work, and finding the form in which its targets earn."""

import random
import sys
from contextlib import closing, redirect_stdout, suppress
from functools import cache
from typing import Any

from inspect_ai._eval.loader import load_tasks
from inspect_ai._util.config import parse_cli_args
from inspect_ai.dataset import Sample

from blocks.support.errors import TeachbackError
from golden.adapters.inspect import StoredSample, TaskChoice, fingerprint
from golden.adapters.inspect.rollout import Rollout, not_text
from students.types import EnvironmentFault

_FORMS = ("ANSWER: {}", "{}", "\\boxed{{{}}}")  # in which Inspect's usual scorers read an answer
_TRIED = 5  # samples, to see whether the task can be played and which form earns


def stored_samples(choice: TaskChoice, size: int) -> dict[str, StoredSample]:
    """All the samples, or a fixed random `size` of them."""
    code = fingerprint(choice)
    task, samples = _loaded(choice, code)
    ids = list(samples)
    kept = sorted(random.Random(0).sample(range(len(ids)), min(size, len(ids))))
    stored = {ids[n]: _stored(task, samples[ids[n]]) for n in kept}
    tried = [id for id, one in stored.items() if not one.fault][:_TRIED]
    if not tried:
        reason = next((one.fault for one in stored.values()), "It has no samples.")
        raise TeachbackError(f"{choice.task} cannot be a benchmark. {reason}")

    def earned(form: str) -> list[float | EnvironmentFault]:
        return [_reward(choice, code, id, stored[id], form.format(_target(samples[id]))) for id in tried]

    rewards = {form: earned(form) for form in _FORMS}
    if all(isinstance(reward, EnvironmentFault) for some in rewards.values() for reward in some):
        raise TeachbackError(f"{choice.task} cannot be a benchmark. {rewards[_FORMS[0]][0]}")
    best = max(_FORMS, key=lambda form: rewards[form].count(1))
    if rewards[best].count(1) > len(tried) / 2 and all(_target(samples[id]) for id in tried):
        for id, one in stored.items():
            one.reference = best.format(_target(samples[id]))
    return stored


def start(choice: TaskChoice, code: str, id: str, stored: StoredSample) -> Rollout:
    task, samples = _loaded(choice, code)
    if stored.fault or (stored.sample is None and id not in samples):
        raise EnvironmentFault(stored.fault or f"The task no longer has the sample {id}.")
    return Rollout(task, samples[id] if stored.sample is None else Sample(**stored.sample), choice.score)


@cache
def _loaded(choice: TaskChoice, _code: str) -> tuple[Any, dict[str, Any]]:
    """The task, and its samples by id. It is loaded again when its code changes."""
    if wrong := [argument for argument in choice.arguments if "=" not in argument]:
        raise TeachbackError(f"A task's argument is written NAME=VALUE, not {wrong[0]!r}.")
    try:
        with redirect_stdout(sys.stderr):  # standard output belongs to --json
            tasks = load_tasks([choice.task], parse_cli_args(choice.arguments))
    except Exception as error:
        raise TeachbackError(f"Inspect cannot load {choice.task}. {type(error).__name__}: {error}") from error
    if len(tasks) != 1:
        advice = f" Name one with @: {', '.join(task.name for task in tasks)}." * bool(tasks)
        raise TeachbackError(f"Inspect finds {len(tasks) or 'no'} tasks for {choice.task}.{advice}")
    [task] = tasks
    if not task.scorer:
        raise TeachbackError(f"{choice.task} cannot be a benchmark. It has no scorer.")
    numbered = (one.model_copy(update={"id": n}) if one.id is None else one for n, one in enumerate(task.dataset, 1))
    samples = {str(one.id): one for one in numbered}
    if len(samples) < len(task.dataset):
        raise TeachbackError(f"{choice.task} cannot be a benchmark. Two of its samples have the same id.")
    return task, samples


def _stored(task: Any, sample: Any) -> StoredSample:
    messages = [] if isinstance(sample.input, str) else sample.input
    question = next((m.text for m in reversed(messages) if m.role == "user"), "") if messages else str(sample.input)
    if sandbox := sample.sandbox or task.sandbox:
        fault = f"It needs a container or another sandbox ({sandbox.type}), and students have none."
        return StoredSample(question=question, sample=None, fault=fault)
    if media := not_text(messages):
        return StoredSample(question=question, sample=None, fault=media)
    with suppress(ValueError, TypeError):
        plain = sample.model_dump(mode="json", exclude_none=True, exclude={"input": {"__all__": {"id"}}})
        if (Sample(**plain).metadata or {}) == (sample.metadata or {}):
            return StoredSample(question=question, sample=plain)
    return StoredSample(question=question, sample=None)


def _target(sample: Any) -> str:
    """Several targets are the letters that are all right if there are choices, and otherwise alternatives."""
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    return ",".join(targets if sample.choices else targets[:1])


def _reward(choice: TaskChoice, code: str, id: str, stored: StoredSample, answer: str) -> float | EnvironmentFault:
    try:
        with closing(start(choice, code, id, stored)) as rollout:
            return rollout.grade([], answer)
    except EnvironmentFault as fault:
        return fault
