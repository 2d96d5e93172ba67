"""The environment for TRL's GRPOTrainer: a dataset of seeds, an `environment_factory` and a reward function."""

import inspect
import re
import warnings
from collections.abc import Callable
from types import GenericAlias
from typing import Any, Literal

from datasets import Dataset

from students.export.session import Exported, Session, Split, parameters, seeds
from students.types import EnvironmentFault, Tool

__all__ = ["Environment", "dataset", "exported", "reward"]

_HINTS = {"string": str, "integer": int, "number": float, "boolean": bool, "object": dict}

exported = Exported.here()


class Environment:
    """TRL reuses an instance, and offers each public method but `reset` as a tool. Those are added below."""

    _session: Session | None = None

    def reset(self, seed: int, **row: Any) -> str:
        if self._session:
            self._session.close()
        self._session = exported.open(seed)
        return self._session.task


def dataset(count: int = 1000, split: Split = "train") -> Dataset:
    """TRL adds what `reset` returns to the empty user message."""
    prompt = [{"role": "system", "content": exported.instruction}, {"role": "user", "content": ""}]
    return Dataset.from_list([{"prompt": prompt, "seed": seed} for seed in seeds(count, split)])


def reward(completions: list[list[dict[str, Any]]], seed: list[int], **rest: Any) -> list[float | None]:
    """A `get_reward` method would see neither the answer nor the calls of tools that do not exist."""
    return [_grade(one, messages) for one, messages in zip(seed, completions, strict=True)]


def _grade(seed: int, messages: list[dict[str, Any]]) -> float | None:
    calls = [call["function"] for message in messages for call in message.get("tool_calls") or ()]
    last = messages[-1]
    answered = last.get("role") == "assistant" and not last.get("tool_calls")
    try:
        session = exported.replay(seed, [(call["name"], call["arguments"]) for call in calls])
        return session.finish((last.get("content") or "").strip() if answered else "")
    except EnvironmentFault as fault:
        warnings.warn(f"The episode on seed {seed} has no reward. {fault}", stacklevel=1)
        return None


def _method(tool: Tool) -> Callable[..., str]:
    """Transformers reads a tool's schema from its signature and its docstring."""

    def method(self: Environment, /, **arguments: Any) -> str:
        assert self._session is not None
        return self._session.call(tool.name, arguments)

    kind, schemas = inspect.Parameter, parameters(tool)["properties"]
    hints = {name: _hint(schema) for name, schema in schemas.items()}
    inputs = [
        kind(p.name, kind.KEYWORD_ONLY, annotation=hints[p.name], default=kind.empty if p.required else None)
        for p in tool.parameters
    ]
    described = "".join(f"    {name}: {_prose(schema.get('description', name))}\n" for name, schema in schemas.items())
    method.__name__, method.__annotations__ = tool.name, hints
    method.__doc__ = f"{_prose(tool.summary or tool.description or tool.name)}\n\nArgs:\n{described}"
    vars(method)["__signature__"] = inspect.Signature([kind("self", kind.POSITIONAL_ONLY), *inputs])
    return method


def _hint(schema: dict[str, Any]) -> Any:
    """The type hint from which Transformers would make this schema."""
    if "enum" in schema:
        return Literal[tuple(schema["enum"])]
    if schema.get("type") == "array":
        return GenericAlias(list, _hint(schema["items"]))
    return _HINTS.get(schema.get("type", ""), Any)


def _prose(text: str) -> str:
    """The text without the colons that would make Transformers read it as a heading or a list of choices."""
    return re.sub(r"(Args|Returns|Raises|(?i:\(choices)):", r"\1", text)


for _tool in exported.tools:
    setattr(Environment, _tool.name, _method(_tool))
