"""The Chat Completions API: writing a request, joining a streamed reply, and reading the assistant's turn."""

from collections.abc import Iterable
from typing import Any

from students.policies.hosted.apis import OUTPUT_ITEMS, Count, Request, text_of
from students.rendering.formats import Message, call_from_json, to_json

PATH = "chat/completions"
_THINKING = ("reasoning_content", "reasoning")
_IN_PIECES = ("content", "refusal", "arguments", *_THINKING)  # other texts come whole, and some servers repeat them


def body(request: Request) -> dict[str, Any]:
    return {
        "messages": [{key: value for key, value in one.items() if key != OUTPUT_ITEMS} for one in request.messages],
        "tools": request.tools or None,
        "reasoning_effort": request.effort,
        "max_tokens": request.sent_limit,
        "temperature": request.temperature,
        "stream": request.stream or None,
        "stream_options": {"include_usage": True} if request.stream else None,
    }


def joined(chunks: Iterable[dict[str, Any]], count: Count) -> dict[str, Any] | None:
    message: Message = {}
    calls: list[dict[str, Any]] = []
    latest: dict[int | None, dict[str, Any]] = {}  # the last call at each index
    finish, usage, error = None, None, None
    for chunk in chunks:
        [choice, *_] = chunk.get("choices") or [{}]
        finish, usage = choice.get("finish_reason") or finish, chunk.get("usage") or usage
        if error := chunk.get("error") or choice.get("error"):
            break
        delta = dict(choice.get("delta") or {})
        written = len(text_of(delta))
        for piece in delta.pop("tool_calls", None) or []:
            if (index := piece.pop("index", None)) not in latest or _starts_another(latest[index], piece):
                calls.append({})
                latest[index] = calls[-1]
            _merge(latest[index], piece)
            written += len(str((piece.get("function") or {}).get("arguments") or ""))
        _merge(message, delta)
        if (thought := max(len(delta.get(key) or "") for key in _THINKING)) or written:
            count(thought, written)
    choice = {"message": message | {"tool_calls": calls}, "finish_reason": finish}
    return {"choices": [choice], "usage": usage, "error": error} if finish or error else None


def as_chat_completion(reply: dict[str, Any]) -> dict[str, Any]:
    return reply


def _starts_another(call: dict[str, Any], piece: dict[str, Any]) -> bool:
    """An index does not tell calls apart: Gemini sends none, and Ollama gives every call the index 0."""
    old, new = call.get("function") or {}, piece.get("function") or {}
    if not (new.get("name") and old.get("name")):
        return False
    if piece.get("id") and call.get("id") and piece["id"] != call["id"]:
        return True
    whole = old.get("arguments") and not call_from_json("", old["arguments"]).fault
    return bool(new["name"] != old["name"] or (whole and new.get("arguments")))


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
