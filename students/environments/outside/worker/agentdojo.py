"""The user tasks of an AgentDojo suite, with no injections."""

import datetime
import pickle
from contextlib import ExitStack
from functools import cache
from itertools import count
from types import SimpleNamespace
from typing import Any

from agentdojo.agent_pipeline.agent_pipeline import load_system_message
from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.default_suites.v1.tools import cloud_drive_client, email_client
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites

from .base import Episode, Source, require_known

PACKAGE = "agentdojo"
REUSABLE = True
VERSION = "v1.2.2"  # of the suites


class Task(Episode):
    instruction = load_system_message(None)

    def __init__(self, suite: "Suite", name: str) -> None:
        self._task, self._start = suite.suite.user_tasks[name], suite.start(name)
        self._world, self._runtime = pickle.loads(self._start), FunctionsRuntime(suite.suite.tools)
        self.task, self.tools = self._task.PROMPT, suite.tools
        _restart_clock()

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        result, error = self._runtime.run_function(self._world, name, arguments)
        return {"error": error} if error else tool_result_to_str(result)

    def state(self) -> Any:
        return self._world.model_dump(mode="json")

    def grade(self, calls: list[dict[str, Any]], answer: str) -> float:
        trace = [FunctionCall(function=call["name"], args=call["arguments"]) for call in calls]
        before = pickle.loads(self._start)
        verdict = self._task.utility_from_traces(answer, before, self._world, trace)
        return float(bool(self._task.utility(answer, before, self._world) if verdict is None else verdict))


class Suite(Source):
    has_reference = True

    def __init__(self, name: str) -> None:
        require_known(name, names(), "AgentDojo suite")
        self.suite, self.fingerprint = get_suites(VERSION)[name], f"{name} {VERSION}"
        self.tasks = sorted(self.suite.user_tasks, key=lambda task: (len(task), task))
        self.tools = [
            {"name": tool.name, "description": tool.description, "schema": tool.parameters.model_json_schema()}
            for tool in self.suite.tools
        ]
        self._world, self.start = self.suite.load_and_inject_default_environment({}), cache(self._start)

    def open(self, key: str, level: int | None, stack: ExitStack) -> Task:
        return Task(self, key)

    def solve(self, key: str, level: int | None) -> dict[str, Any]:
        task = self.suite.user_tasks[key]
        calls = [{"name": c.function, "arguments": c.args} for c in task.ground_truth(pickle.loads(self.start(key)))]
        return {"calls": calls, "answer": task.GROUND_TRUTH_OUTPUT}

    def _start(self, task: str) -> bytes:
        """Return a task's first world, pickled, since reading it from YAML takes a hundred times as long."""
        return pickle.dumps(self.suite.user_tasks[task].init_environment(self._world.model_copy(deep=True)))


load = Suite


def names() -> list[str]:
    return sorted(get_suites(VERSION))


def _restart_clock() -> None:
    """Mail and files are stamped with the time. A clock that starts after all the suites' data lets episodes repeat."""
    ticks = count()

    class Clock(datetime.datetime):
        @staticmethod
        def now(tz: Any = None) -> Any:
            return datetime.datetime(2025, 1, 1) + datetime.timedelta(seconds=next(ticks))

    email_client.datetime = cloud_drive_client.datetime = SimpleNamespace(**vars(datetime) | {"datetime": Clock})
