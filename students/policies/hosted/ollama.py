"""Ollama's own API. Its OpenAI-compatible one cannot set the context, and silently shortens a prompt to fit it."""

from collections.abc import Iterable
from typing import Any

from students.policies.hosted.apis import Count, Request, text_of
from students.rendering.formats import Message, call_from_json

PATH = "../api/chat"  # beside /v1
_THINK = {"none": False, "minimal": "low", "xhigh": "max"}
_OPTIONS = ("temperature", "seed", "stop", "top_p", "top_k", "min_p", "frequency_penalty", "presence_penalty")
_SMALLEST_CONTEXT = 8192


def body(request: Request) -> dict[str, Any]:
    calls = [call for message in request.messages for call in message.get("tool_calls") or ()]
    names = {call["id"]: call["function"]["name"] for call in calls}
    options = {"num_predict": request.sent_limit, "temperature": request.temperature}
    return {
        "messages": [_message(message, names) for message in request.messages],
        "tools": request.tools or None,
        "stream": request.stream,
        "think": _THINK.get(request.effort or "", request.effort),
        "truncate": False,
        "shift": False,
        "options": {name: value for name, value in options.items() if value is not None},
    }


def context_for(prompt_bytes: int, limit: int) -> int:
    """Return a context for such a request. It is a power of two, since each new size loads the model again."""
    return max(_SMALLEST_CONTEXT, 1 << (prompt_bytes // 2 + limit).bit_length())


def with_options(fields: dict[str, Any], context: int) -> dict[str, Any]:
    """Add the context, and move a user's sampling fields to `options`, outside which they would be ignored."""
    options = {"num_ctx": context} | fields["options"] | {name: fields[name] for name in _OPTIONS if name in fields}
    return {name: value for name, value in fields.items() if name not in _OPTIONS} | {"options": options}


def _message(message: Message, names: dict[str, str]) -> Message:
    sent: Message = {"role": message["role"], "content": text_of(message)}
    if thinking := message.get("reasoning_content"):
        sent["thinking"] = thinking
    if call_id := message.get("tool_call_id"):
        sent |= {"tool_call_id": call_id, "tool_name": names.get(call_id, "")}
    for call in message.get("tool_calls") or ():
        arguments = call_from_json("", call["function"]["arguments"]).arguments
        sent.setdefault("tool_calls", []).append(call | {"function": call["function"] | {"arguments": arguments}})
    return sent


def joined(events: Iterable[dict[str, Any]], count: Count) -> dict[str, Any] | None:
    message: Message = {"content": "", "thinking": "", "tool_calls": []}
    for event in events:
        piece = event.get("message") or {}
        message = {key: whole + piece[key] if piece.get(key) else whole for key, whole in message.items()}
        count(len(piece.get("thinking") or ""), len(piece.get("content") or ""))
        if event.get("done") or event.get("error"):
            return event | {"message": message}
    return None


def as_chat_completion(reply: dict[str, Any]) -> dict[str, Any]:
    said = reply.get("message") or {}
    message = {
        "content": said.get("content"),
        "reasoning_content": said.get("thinking") or None,
        "tool_calls": said.get("tool_calls"),
    }
    return {
        "choices": [{"message": message, "finish_reason": reply.get("done_reason")}],
        "usage": {"prompt_tokens": reply.get("prompt_eval_count"), "completion_tokens": reply.get("eval_count")},
        "error": reply.get("error"),
    }
