"""A user's own demonstrations, read from chat JSON Lines, for a warm start to imitate in place of a module's."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, get_args

from blocks.support.errors import TeachbackError
from blocks.support.files import parse_json
from students.environments.contract import Module
from students.rendering.formats import TextFormat, call_from_json
from students.types import Episode, Parameter, Tool, Turn, ValueType


@dataclass(frozen=True)
class Demonstrations(Module):
    """It takes a module's place in a warm start, and can be played nowhere."""

    episodes: tuple[Episode, ...] = ()

    def shuffled(self, seed: int) -> Iterator[Episode]:
        """Yield the demonstrations for ever, in a new order each time round."""
        draw = random.Random(seed)
        while True:
            yield from draw.sample(self.episodes, len(self.episodes))


def read_demonstrations(text: str, origin: str = "The demonstrations") -> Demonstrations:
    """Read a file of chats, such as our chat export. Each line has `messages` and perhaps `tools`, in OpenAI's form."""
    episodes = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        chat = parse_json(line, origin, number)
        if isinstance(chat, dict) and chat.get("golden"):
            raise TeachbackError(f"{origin}, line {number}: this episode is marked golden, and must not be trained on.")
        try:
            episodes.append(_episode(str(number), chat["messages"], chat.get("tools") or []))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise TeachbackError(
                f"{origin}, line {number}: expected messages with one task from the user, and then the assistant's "
                f"turns, each call followed by its output ({type(error).__name__}: {error})."
            ) from error
    if not episodes:
        raise TeachbackError(f"{origin} holds no demonstration.")
    return Demonstrations("", "", (), "", False, episodes=tuple(episodes))


def _episode(key: str, messages: list[dict[str, Any]], schemas: list[dict[str, Any]]) -> Episode:
    task, *rest = (message for message in messages if message["role"] != "system")
    if task["role"] != "user" or not rest:
        raise ValueError("it has no task, or no reply to it")
    turns: list[Turn] = []
    while rest:
        if (message := rest.pop(0))["role"] != "assistant":
            raise ValueError(f"a message from {message['role']} follows no call")
        functions = [call["function"] for call in message.get("tool_calls") or ()]
        calls = [call_from_json(function["name"], function.get("arguments")) for function in functions]
        turn = Turn(calls=calls) if calls else _as_turn(message["content"], called=bool(rest))
        for call in turn.calls:
            if call.fault:
                raise ValueError(call.fault)
            call.output = _value(rest.pop(0)["content"])
        turns += [Turn(calls=[call]) for call in turn.calls] or [turn]
    episode = Episode(key=key, task=task["content"], turns=turns, answer=turns[-1].text, ending="answered", reward=1)
    episode.tools = tuple(_tool(schema.get("function", schema)) for schema in schemas) or _tools_used(episode)
    return episode


def _as_turn(content: str, called: bool) -> Turn:
    """A message that something follows is a call in the text format."""
    turn = TextFormat(describe_tools=False).read(content, ())
    return Turn(calls=turn.calls) if called else Turn(text=content if turn.calls else turn.text)


def _value(content: str) -> Any:
    with suppress(ValueError):
        return json.loads(content, parse_constant=str)
    return content


def _tool(function: dict[str, Any]) -> Tool:
    schema = function.get("parameters") or {}
    parameters = tuple(
        Parameter(
            name=name,
            type=value["type"] if value.get("type") in get_args(ValueType) else "any",
            required=name in schema.get("required", ()),
        )
        for name, value in schema.get("properties", {}).items()
    )
    details = {
        name: {key: value[key] for key in ("enum", "items", "nullable") if key in value}
        for name, value in schema.get("properties", {}).items()
    }
    description = function.get("description", "")
    return Tool(name=function["name"], description=description, parameters=parameters, details=details)


def _tools_used(episode: Episode) -> tuple[Tool, ...]:
    """Describe tools that every call of the episode fits."""
    used = defaultdict(list)
    for call in episode.calls:
        used[call.name].append(call.arguments)
    return tuple(
        Tool(name=name, parameters=tuple(_parameter(key, calls) for key in dict.fromkeys(chain(*calls))))
        for name, calls in used.items()
    )


def _parameter(name: str, calls: list[dict[str, Any]]) -> Parameter:
    kinds: dict[type, ValueType] = {str: "string", int: "integer", float: "number", bool: "boolean"}
    found = {kinds.get(type(arguments[name]), "any") for arguments in calls if name in arguments}
    return Parameter(name=name, type=found.pop() if len(found) == 1 else "any", required=all(name in a for a in calls))
