"""What TRL's GRPOTrainer is given: a module with the class `Environment`, `dataset()`, and perhaps `reward`."""

import inspect
from contextlib import ExitStack
from itertools import islice
from typing import Any

from .base import MAX_TASKS, Episode, Refusal, Source, fingerprint, import_named, summary, tool_output
from .python import method_tool

PACKAGE = "trl"
REUSABLE = True


class Rollout(Episode):
    """Each public method but `reset` and `get_reward` is a tool, and what `reset` returns ends the prompt."""

    def __init__(self, world: Any, row: dict[str, Any], reward: Any) -> None:
        self._world, self._row, self._reward = world, row, reward
        prompt = row["prompt"] if isinstance(row["prompt"], list) else [{"role": "user", "content": row["prompt"]}]
        self.instruction = "\n\n".join(message["content"] for message in prompt if message["role"] == "system")
        self.task = "\n\n".join(m["content"] for m in prompt if m["role"] != "system") + (world.reset(**row) or "")
        methods = inspect.getmembers(world, inspect.ismethod)
        self.tools = [method_tool(n, m) for n, m in methods if n[0] != "_" and n not in ("reset", "get_reward")]

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        try:
            output = getattr(self._world, name)(**arguments)
        except Exception as error:
            return {"error": summary(error)}
        return tool_output(output) if isinstance(output, str) else output

    def grade(self, calls: list[dict[str, Any]], answer: str) -> Any:
        rewards = [self._world.get_reward()] if hasattr(self._world, "get_reward") else []
        if self._reward:
            messages: list[dict[str, Any]] = []
            for call in calls:
                request = {"type": "function", "function": {"name": call["name"], "arguments": call["arguments"]}}
                messages.append({"role": "assistant", "content": "", "tool_calls": [request]})
                messages.append({"role": "tool", "name": call["name"], "content": str(call["output"])})
            messages.append({"role": "assistant", "content": answer})
            columns = {"prompts" if key == "prompt" else key: [value] for key, value in self._row.items()}
            rewards += self._reward(completions=[messages], environments=[self._world], **columns)
        return None if None in rewards else sum(rewards)


class Rows(Source):
    def __init__(self, name: str) -> None:
        module, member = import_named(name)
        self._class, self._reward = getattr(module, member or "Environment"), getattr(module, "reward", None)
        if not self._reward and not hasattr(self._class, "get_reward"):
            raise Refusal("It has no function reward, and its class has no method get_reward.")
        rows = module.dataset() if callable(module.dataset) else module.dataset
        self._rows = {str(number): row for number, row in enumerate(islice(rows, MAX_TASKS))}
        self.tasks, self.fingerprint = list(self._rows), fingerprint(module) + member

    def open(self, key: str, level: int | None, stack: ExitStack) -> Rollout:
        return Rollout(self._class(), self._rows[key], self._reward)


load = Rows
