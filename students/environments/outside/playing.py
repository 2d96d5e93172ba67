"""An episode of an outside environment, as the episode loop sees it."""

import ast
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from students.environments.authored import OUT_OF_RANGE
from students.environments.outside.process import Worker, WorkerFailure
from students.environments.signatures import tool_of
from students.syntax import parse
from students.types import INSTRUCTION, Call, EnvironmentFault, Tool


class OutsideEnvironment:
    """One episode, in a process that plays no other meanwhile. `key` is a seed, or a task's name in a fixed list."""

    def __init__(self, worker: Worker, name: str, key: int | str, level: int | None = None) -> None:
        self._worker, self._line, self._done, self._closed = worker, worker.take(), False, False
        try:
            opened = self._line.ask("open", name=name, key=key, level=level)
            self.tools = _tools(json.dumps(opened["tools"]))
        except BaseException:
            self.close()
            raise
        self.fingerprint: str = opened["fingerprint"]  # of the code that this process loaded
        # Every student has one system prompt, so the environment's own leads the task.
        lead = opened["instruction"] if opened["instruction"] != INSTRUCTION else ""
        self._task = f"{lead.strip()}\n\n{opened['task']}" if lead else opened["task"]
        if opened["has_state"]:
            self.state = lambda: self._line.ask("state")  # inspection looks for a method of this name

    def task(self) -> str:
        if not isinstance(self._task, str) or not self._task.strip():
            raise EnvironmentFault("The task must be text that is not empty.")
        return self._task

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        output, self._done = self._line.ask("call", name=name, arguments=arguments)
        return output

    def done(self) -> bool:
        return self._done

    def grade(self, calls: Sequence[Call], answer: str) -> float:
        record = [call.model_dump(include={"name", "arguments", "output"}) for call in calls]
        reward = self._line.ask("grade", calls=record, answer=answer)
        if not isinstance(reward, int | float) or not 0 <= reward <= 1 + 1e-9:
            raise EnvironmentFault(f"{OUT_OF_RANGE}, but it returned {str(reward)[:80]}.")
        return round(float(reward), 9)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        if self._line.reusable:
            with suppress(EnvironmentFault, WorkerFailure):
                self._line.ask("close")
        self._worker.give_back(self._line)


@lru_cache(64)
def _tools(listed: str) -> tuple[Tool, ...]:
    """Read tools from JSON. Each has a JSON Schema, or else is a Python method's signature and docstring."""
    return tuple(
        _method(tool["method"]) if "method" in tool else Tool.from_schema(**tool) for tool in json.loads(listed)
    )


def _method(source: str) -> Tool:
    [definition] = parse(source).body
    assert isinstance(definition, ast.FunctionDef)
    return tool_of(definition, {})
