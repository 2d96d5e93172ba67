"""An installed verifiers taskset, played on this machine by a harness that has no shell."""

import asyncio
import sys
from contextlib import ExitStack
from itertools import islice
from typing import Any

from verifiers.v1.clients import ModelContext
from verifiers.v1.configs.client import EvalClientConfig
from verifiers.v1.runtimes.subprocess import SubprocessRuntime
from verifiers.v1.utils import loaders

from .base import MAX_TASKS, Refusal, Source, fingerprint
from .endpoint import MODEL, Served

PACKAGE = "verifiers"
REUSABLE = True


class Tasks(Source):
    def __init__(self, name: str) -> None:
        harness = loaders.default_harness_id(name)
        harness = "null" if harness == "bash" else harness
        if loaders.harness_class(harness).EXECUTES_CODE:
            raise Refusal("Its harness would run the student's code on this machine, with no sandbox.")
        agent = {"harness": {"id": harness}, "runtime": {"type": "subprocess"}}
        self._env = loaders.load_environment(loaders.resolve_env_config({"taskset": {"id": name}, "agent": agent}))
        self._tasks = {str(number): task for number, task in enumerate(islice(self._env.taskset, MAX_TASKS))}
        self.tasks, self.fingerprint = list(self._tasks), fingerprint(loaders.import_taskset(name))
        self.has_reference = any(self.solve(key, None) for key in self.tasks)

    def open(self, key: str, level: int | None, stack: ExitStack) -> Served:
        return Served(lambda url: asyncio.run(self._rollout(self._tasks[key], url)), stack)

    def solve(self, key: str, level: int | None) -> dict[str, Any] | None:
        answer = getattr(self._tasks[key].data, "answer", None)
        return {"calls": [], "answer": str(answer)} if isinstance(answer, str | int | float) else None

    async def _rollout(self, task: Any, url: str) -> float:
        context = ModelContext(MODEL, EvalClientConfig(base_url=url, api_key_var="TEACHBACK_NO_KEY"))
        async with self._env.serving():
            episode = await self._env.run_episode(task, context)
        if not episode.ok or len(episode.traces) != 1:
            errors = [*episode.errors, *(error for trace in episode.traces for error in trace.errors)]
            raise Refusal(f"{errors[0].type}: {errors[0].message}" if errors else "It needs more than one agent.")
        return float(episode.traces[0].reward)


load = Tasks


async def _with_this_python(runtime: Any, script: str, env: Any = None, *, activate: bool = True) -> list[str]:
    """Run the harness with verifiers' own packages. It would otherwise download uv, and those packages again."""
    await runtime.write("harness.py", script.encode())
    return [sys.executable, str(runtime.workdir / "harness.py")]


SubprocessRuntime.prepare_uv_script = _with_this_python
