"""An Inspect task that takes no arguments, played by its own solver and scored by its first scorer."""

import os
import re
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any

import inspect_ai
import openai  # noqa: F401 - Inspect reaches our endpoint through it, and it is slow to import
from inspect_ai.scorer import value_to_float

from .base import MAX_TASKS, Refusal, Source, fingerprint, import_named
from .endpoint import MODEL, Served

PACKAGE = "inspect-ai"
REUSABLE = True

_MEANS_ZERO = re.compile(r"I|N|(?i:no|false)|-?0*\.?0+")  # Inspect also makes 0 of any value that it cannot read

os.environ["LOOPBACK_API_KEY"] = "none"


class Samples(Source):
    def __init__(self, name: str) -> None:
        module, member = import_named(name)
        if not member:
            raise Refusal(f"Name the task's function too, as in inspect:{name}:my_task.")
        self._task, self.fingerprint = getattr(module, member)(), fingerprint(module) + member
        samples = list(self._task.dataset)[:MAX_TASKS]
        if self._task.sandbox or any(sample.sandbox for sample in samples):
            raise Refusal("It needs a sandbox of Inspect's. Only tasks that run in one process are played.")
        self._samples = {str(n if sample.id is None else sample.id): sample for n, sample in enumerate(samples, 1)}
        self.tasks = list(self._samples)

    def open(self, key: str, level: int | None, stack: ExitStack) -> Served:
        folder = stack.enter_context(TemporaryDirectory())
        return Served(lambda url: self._rollout(self._samples[key], url, folder), stack)

    def _rollout(self, sample: Any, url: str, folder: str) -> float:
        task = inspect_ai.task_with(self._task, dataset=[sample], model=None)
        options = {"model_args": {"strict_tools": False}, "epochs": 1, "display": "none", "log_dir": folder}
        [log] = inspect_ai.eval(task, model=f"openai-api/loopback/{MODEL}", model_base_url=url, **options)
        if log.status != "success" or not log.samples[0].scores:
            raise Refusal(log.error.message if log.error else "It gave the episode no score.")
        value = next(iter(log.samples[0].scores.values())).value
        if not (reward := value_to_float()(value)) and not _MEANS_ZERO.fullmatch(str(value)):
            raise Refusal(f"Its score is {value!r}, which is neither a number nor one of Inspect's own values.")
        return float(reward)


load = Samples
