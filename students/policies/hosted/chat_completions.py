"""The Chat Completions API: writing a request, joining a streamed reply, and reading the assistant's turn."""

from collections.abc import Callable, Iterable
from typing import Any

from students.policies.hosted.responses import OUTPUT_ITEMS
from students.rendering.formats import Message, call_from_json, to_json

PATH = "chat/completions"
_THINKING = ("reasoning_content", "reasoning")
_IN_PIECES = ("content", "refusal", "arguments", *_THINKING)  # other texts come whole, and some servers repeat them


def request(messages: list[Message], tools: list[dict[str, Any]] | None, effort: str | None) -> dict[str, Any]:
    plain = [{key: value for key, value in message.items() if key != OUTPUT_ITEMS} for message in messages]
    return {"messages": plain} | ({"tools": tools} if tools else {}) | ({"reasoning_effort": effort} if effort else {})


def joined(chunks: Iterable[dict[str, Any]], count: Callable[[int, int], None]) -> dict[str, Any] | None:
    """The reply that these chunks add up to, or None if they stop early.

    `count` is told how many characters of thinking and of answer each chunk brings.
    """
    message: Message = {}
    calls: dict[int, dict[str, Any]] = {}
    finish, usage, error = None, None, None
    for chunk in chunks:
        [choice, *_] = chunk.get("choices") or [{}]
        finish, usage = choice.get("finish_reason") or finish, chunk.get("usage") or usage
        if error := chunk.get("error") or choice.get("error"):
            break
        delta = dict(choice.get("delta") or {})
        written = len(text_of(delta))
        for piece in delta.pop("tool_calls", None) or []:
            index = piece.pop("index", None)  # Gemini sends each call whole, with no index
            _merge(calls.setdefault(len(calls) if index is None else index, {}), piece)
            written += len(str((piece.get("function") or {}).get("arguments") or ""))
        _merge(message, delta)
        count(max(len(delta.get(key) or "") for key in _THINKING), written)
    choice = {"message": message | {"tool_calls": list(calls.values())}, "finish_reason": finish}
    return {"choices": [choice], "usage": usage, "error": error} if finish or error else None


def _merge(whole: dict[str, Any], piece: dict[str, Any]) -> None:
    for key, value in piece.items():
        old = whole.get(key)
        if not old:
            whole[key] = old if value is None else value
        elif isinstance(value, dict):
            _merge(old, value)
        elif value and (isinstance(value, list) or isinstance(old, list)):
            whole[key] = _as_parts(old) + _as_parts(value)
        elif value and key in _IN_PIECES:
            whole[key] += value


def _as_parts(content: str | list[Any]) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(message: Message) -> str:
    """What the assistant said, without its thinking. `content` is a text or a list of parts."""
    parts = _as_parts(message.get("content") or message.get("refusal") or "")
    return "".join(part["text"] for part in parts if part.get("type") == "text")


def bytes_written(message: Message) -> int:
    """Return the size of all that the assistant wrote, which is at least its number of tokens."""
    parts = [message.get(key) for key in ("content", "tool_calls", *_THINKING)]
    return sum(len(str(part).encode(errors="replace")) for part in parts if part)


def to_send_back(message: Message, earlier: list[Message]) -> Message:
    """The assistant's turn as it came, with fields that only its server understands, such as thought signatures.

    Only what a server would refuse is changed: nulls, empty or repeated ids, and arguments that are not JSON.
    """
    turn: Message = {"role": "assistant", "content": ""} | _without_nulls(message)
    taken = {call["id"] for one in earlier for call in one.get("tool_calls") or ()}
    for index, call in enumerate(turn.pop("tool_calls", ())):
        function = call["function"]
        given, read = function.get("arguments"), call_from_json("", function.get("arguments"))
        sound = isinstance(given, str) and given.strip().startswith("{") and not read.fault
        mended = {"name": function.get("name") or "unnamed", "arguments": given if sound else to_json(read.arguments)}
        call_id = call["id"] if call.get("id") and call["id"] not in taken else f"c{len(earlier):04}{index:04}"
        taken.add(call_id)
        turn.setdefault("tool_calls", []).append(
            {"type": "function"} | _without_nulls(call) | {"id": call_id, "function": function | mended}
        )
    return turn | {"content": None} if "tool_calls" in turn and message.get("content") is None else turn


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}
