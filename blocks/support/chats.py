"""A chat in OpenAI's, Anthropic's or ShareGPT's form, as a list of plain messages."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from blocks.support.errors import TeachbackError
from blocks.support.files import parse_json, slip

Role = Literal["system", "user", "assistant", "tool"]

RESULT_KEYS = ("result", "output", "response", "returns")
SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_THINKING_KEYS = ("reasoning_content", "reasoning", "thinking")
_NAME_KEYS = ("name", "tool", "tool_name", "function")
_ARGUMENT_KEYS = ("arguments", "args", "kwargs", "parameters", "params", "input", "tool_input", "input_parameters")

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model", "function_call"), "assistant"),
    **dict.fromkeys(("tool", "function", "observation", "function_response", "ipython"), "tool"),
}
_TAGGED_CALL = re.compile("<tool_call>(.*?)</tool_call>", re.DOTALL)
_TAGGED_OUTPUT = re.compile("<tool_response>(.*?)</tool_response>", re.DOTALL)


@dataclass(frozen=True)
class WrittenCall:
    """A call to a tool, as a file has it."""

    id: str  # empty if it has none
    name: str
    arguments: dict[str, Any]
    output: Any = None  # if it is written beside the call


@dataclass
class Message:
    role: Role
    text: str = ""
    calls: list[WrittenCall] = field(default_factory=list)
    answers: str = ""  # the id of the call whose output this is, or else its tool's name, or nothing
    imitated: bool = True
    has_thinking: bool = False


def messages_of(chat: Any) -> list[Message]:
    if not isinstance(chat, dict):
        raise TeachbackError("expected an object with `messages` or `conversations`.")
    given = _decoded(first_of(chat, ("messages", "conversations", "conversation")), "its messages")
    if not isinstance(given, list):
        raise TeachbackError(f"it has no list of `messages` or `conversations`.{slip('messages', chat)}")
    system = [{"role": "system", "content": chat["system"]}] if chat.get("system") else []
    return [message for one in (*system, *given) for message in _messages(one)]


def tools_of(chat: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the fields of each tool that the chat declares."""
    given = _decoded(first_of(chat, ("tools", "functions")), "its tools") or []
    if not isinstance(given, list):
        raise TeachbackError("its tools are not a list.")
    return [unwrapped(_decoded(tool, "a tool"), "a tool") for tool in given]


def first_of(record: Mapping[str, Any], keys: Iterable[str]) -> Any:
    """Return the value of the first of these keys that has one, or None."""
    return next((record[key] for key in keys if record.get(key) is not None), None)


def unwrapped(value: Any, what: str) -> dict[str, Any]:
    """Return a tool's or a call's fields, with those that OpenAI puts under `function` among them, and its `name`."""
    fields = value | value["function"] if isinstance(value, dict) and isinstance(value.get("function"), dict) else value
    if not isinstance(fields, dict) or not isinstance(name := first_of(fields, _NAME_KEYS), str) or not name.strip():
        raise TeachbackError(f"{what} has no name.")
    return {key: inner for key, inner in fields.items() if key != "function"} | {"name": name.strip()}


def written_call(value: Any) -> WrittenCall:
    """Read a call from an object with its name and its arguments, which may be JSON text."""
    fields = unwrapped(value, "a call")
    name, arguments = fields["name"], first_of(fields, _ARGUMENT_KEYS)
    others = [key for key, inner in fields.items() if isinstance(inner, dict) and key not in RESULT_KEYS]
    if arguments is None and others:
        raise TeachbackError(f"the call to {name} has {others[0]!r}, where 'arguments' was expected.")
    if not isinstance(arguments := _decoded(arguments, f"the arguments of {name}") or {}, dict):
        raise TeachbackError(f"the arguments of {name} are not an object.")
    return WrittenCall(str(fields.get("id") or ""), name, arguments, first_of(fields, RESULT_KEYS))


def output_of(text: str) -> Any:
    """Return a tool's output as a value if it is JSON, and otherwise as it is."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_constant=str)
    return text


def _decoded(value: Any, what: str) -> Any:
    """Data sets often keep a nested value as JSON text."""
    return (parse_json(value, what) if value.strip() else None) if isinstance(value, str) else value


def _messages(given: Any) -> Iterator[Message]:
    """One message, or several if it holds the outputs of several calls."""
    speaker = first_of(given, ("role", "from")) if isinstance(given, dict) else None
    if (role := _ROLES.get(str(speaker).strip().lower())) is None:
        raise TeachbackError(
            f"a message is from {speaker!r}, and not from the system, the user, the assistant or a tool."
        )
    content, weight = first_of(given, ("content", "value")), first_of(given, ("weight", "train"))
    if weight not in (None, 0, 1):
        raise TeachbackError(f"a message has the weight {weight!r}, which must be 0 or 1.")
    message = Message(role, imitated=weight != 0, has_thinking=any(map(given.get, _THINKING_KEYS)))
    message.answers = str(first_of(given, ("tool_call_id", "name")) or "")
    calls = _decoded(first_of(given, ("tool_calls", "function_call")), "its calls") or []
    if speaker == "function_call":
        calls, content = _decoded(content, "a call"), ""
    calls, texts = list(calls) if isinstance(calls, list) else [calls], []
    if content is None and not calls and role != "tool":
        raise TeachbackError(f"a message from {speaker} has no content.{slip('content', given)}")
    if role == "tool" and not isinstance(content, str) and not _are_parts(content):
        content = json.dumps(content)
    parts: list[Any] = content if isinstance(content, list) else [content or ""]
    for part in parts:
        kind = part.get("type") if isinstance(part, dict) else None
        if kind == "tool_use":
            calls.append(part)
        elif kind == "tool_result":
            yield from _messages(
                {"role": "tool", "tool_call_id": part.get("tool_use_id"), "content": part.get("content", "")}
            )
        elif kind in ("thinking", "redacted_thinking", "reasoning"):
            message.has_thinking = True
        elif isinstance(text := part.get("text") if isinstance(part, dict) else part, str):
            texts.append(text.encode(errors="replace").decode())
        else:
            raise TeachbackError(
                f"a message holds {f'a part of the type {kind!r}' if kind else repr(part)[:40]}, and not text."
            )
    message.text = "\n".join(texts)
    if role == "assistant":
        calls += [parse_json(body, "a call") for body in _TAGGED_CALL.findall(message.text)]
        message.text = _TAGGED_CALL.sub("", message.text).strip()
    message.calls = list(map(written_call, calls))
    if role in ("tool", "user") and message.text.lstrip().startswith("<tool_response>"):
        yield from (Message("tool", body.strip()) for body in _TAGGED_OUTPUT.findall(message.text))
    elif texts or role != "user":
        yield message


def _are_parts(content: Any) -> bool:
    """Whether this is a message's content in parts, and not a list that a tool returned."""
    kinds = (
        [part.get("type") if isinstance(part, dict) else None for part in content] if isinstance(content, list) else []
    )
    return bool(kinds) and all(kind in ("text", "input_text", "output_text", "image", "image_url") for kind in kinds)
