"""A Python file or module in our contract, or with Gymnasium's `reset` and `step`, in real CPython."""

import inspect
import json
import typing
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from .base import Episode, Refusal, Source, fingerprint, game_reward, import_named, summary

PACKAGE = ""
MAX_CALLS = 500  # of a reference solution


class Contract(Episode):
    def __init__(self, world: Any, names: list[str]) -> None:
        self.world, self.task = world, world.task()
        self.tools = [method_tool(name, getattr(world, name)) for name in names]

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        try:
            output = getattr(self.world, name)(**arguments)
        except Exception as error:
            output = {"error": summary(error)}
        self.done = callable(done := getattr(self.world, "done", None)) and done()
        return output

    def grade(self, calls: list[dict[str, Any]], answer: str) -> Any:
        return self.world.grade(calls, answer)


class Game(Episode):
    """The one tool, `act`, takes a step. The reward is the sum of the steps'."""

    def __init__(self, world: Any, seed: int) -> None:
        first = world.reset(seed=seed) if "seed" in inspect.signature(world.reset).parameters else world.reset(seed)
        first = first[0] if isinstance(first, tuple) else first
        self.world, self._total, self._space = world, 0.0, getattr(world, "action_space", None)
        self.task = first if isinstance(first, str) else f"{type(world).__doc__ or ''}\nYou observe: {first}".strip()
        schema = {"properties": {"action": _action_schema(self._space)}, "required": ["action"]}
        description = "Takes one action, written as the task says, and returns what you observe next."
        self.tools = [{"name": "act", "description": description, "schema": schema}]

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        try:
            action = arguments["action"]
            if self._space is not None and isinstance(action, list):
                [action] = self._space.from_jsonable([action])
            observation, reward, ended, *rest = self.world.step(action)
        except Exception as error:
            return {"error": summary(error)}
        self._total += float(reward)
        self.done = bool(ended or (len(rest) == 2 and rest[0]))
        return observation

    def grade(self, calls: list[dict[str, Any]], answer: str) -> float:
        return game_reward(self._total)


class File(Source):
    def __init__(self, name: str) -> None:
        self._module, member = import_named(name)
        own = vars(self._module)
        self._class = getattr(self._module, member) if member else _environment_class(own)
        self._is_game = not hasattr(self._class, "grade")
        self.fingerprint, self.hint = fingerprint(self._module) + member, own.get("HINT", "")
        if not self._is_game and "level" in inspect.signature(self._class).parameters:
            self.levels = own.get("LEVELS", 0)
        self.sees_world = "solve" not in own and _takes(own.get("reference"), "call")
        self.has_reference = self.sees_world or "solve" in own

    def open(self, key: int, level: int | None, stack: ExitStack) -> Contract | Game:
        if self._is_game:
            stack.callback(getattr(world := self._class(), "close", lambda: None))
            return Game(world, key)
        levelled = {"level": level or 1 + key % self.levels} if self.levels else {}
        return Contract(self._class(key, **levelled), self._module.TOOLS)

    def solve(self, key: int, level: int | None) -> dict[str, Any]:
        calls: list[dict[str, Any]] = []

        def call(name: str, arguments: dict[str, Any]) -> Any:
            calls.append(json.loads(json.dumps({"name": name, "arguments": arguments}, default=lambda v: v.tolist())))
            output = episode.call(name, arguments)
            if episode.done or len(calls) >= MAX_CALLS:
                raise _Ended
            return output

        with ExitStack() as stack, suppress(_Ended):
            seen = self.open(key, level, stack).world if self.sees_world else None
            episode = self.open(key, level, stack)
            answer = self._module.reference(seen, call) if self.sees_world else self._module.solve(episode.task, call)
            if not isinstance(answer, str):
                raise Refusal("The reference solution must return a string.")
            return {"calls": calls, "answer": answer}
        return {"calls": calls, "answer": ""}


load = File


class _Ended(BaseException):
    """Stops a reference solution when its episode has ended."""


def method_tool(name: str, method: Callable[..., Any]) -> dict[str, Any]:
    """Write a method's signature and docstring as source, which Teachback reads as it reads a sandboxed module's."""
    hints = typing.get_type_hints(method, include_extras=True)
    inputs = [
        f"{p.name}: {inspect.formatannotation(hints.get(p.name, Any))!r}" + " = None" * (p.default is not p.empty)
        for p in inspect.signature(method).parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    return {
        "method": f"def {name}({', '.join(['self', *['*'] * bool(inputs), *inputs])}): {inspect.getdoc(method) or ''!r}"
    }


def _environment_class(own: dict[str, Any]) -> Any:
    if hasattr(own.get("Environment"), "grade"):
        return own["Environment"]
    classes = [value for value in own.values() if isinstance(value, type) and value.__module__ == own["__name__"]]
    if games := [value for value in classes if hasattr(value, "reset") and hasattr(value, "step")]:
        return games[-1]
    raise Refusal("It defines no class Environment with task and grade, and no class with reset and step.")


def _takes(function: Any, parameter: str) -> bool:
    return callable(function) and parameter in inspect.signature(function).parameters


def _action_schema(space: Any) -> dict[str, Any]:
    kind = type(space).__name__
    if kind == "Discrete":
        return {"type": "integer"} | ({"enum": [int(space.start) + n for n in range(space.n)]} if space.n <= 64 else {})
    if kind in ("Box", "MultiDiscrete", "MultiBinary"):
        return {"type": "array", "description": f"A point of {space}."}
    if space is None or kind == "Text":
        return {"type": "string"}
    raise Refusal(f"Its actions are a {kind} space. They must be Text, Discrete, MultiDiscrete, MultiBinary or Box.")
