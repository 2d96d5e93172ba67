"""OpenAI's Responses API, translated from and to the chat form that the rest of Teachback uses."""

from collections.abc import Iterable
from typing import Any

from students.policies.hosted.apis import OUTPUT_ITEMS, Count, Request, text_of
from students.rendering.formats import Message

PATH = "responses"
_ENDS = ("response.completed", "response.incomplete", "response.failed")


def body(request: Request) -> dict[str, Any]:
    """Build a request that stores nothing. Strict tools would make every argument required, so none is."""
    return {
        "input": [item for message in request.messages for item in _items(message)],
        "store": False,
        "tools": [{"type": "function", "strict": False} | tool["function"] for tool in request.tools or ()] or None,
        "reasoning": request.effort and {"effort": request.effort},
        "max_output_tokens": request.sent_limit,
        "temperature": request.temperature,
        "stream": request.stream or None,
        "include": ["reasoning.encrypted_content"],
    }


def _items(message: Message) -> list[dict[str, Any]]:
    if OUTPUT_ITEMS in message:
        return list(message[OUTPUT_ITEMS])
    content = text_of(message)
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}]
    calls = [{"type": "function_call", "call_id": c["id"]} | c["function"] for c in message.get("tool_calls") or ()]
    return [{"role": message["role"], "content": content}, *calls] if content or not calls else calls


def joined(events: Iterable[dict[str, Any]], count: Count) -> dict[str, Any] | None:
    for event in events:
        kind = event.get("type", "error")
        if kind in _ENDS:
            return dict(event["response"])
        if kind == "error":
            return {"error": event}
        size = len(event.get("delta") or "")
        count(*((size, 0) if "reasoning" in kind else (0, size)))  # hidden thinking shows only as bare events
    return None


def as_chat_completion(response: dict[str, Any]) -> dict[str, Any]:
    names = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens", "total_tokens": "total_tokens"}
    usage = {ours: (response.get("usage") or {}).get(theirs) for ours, theirs in names.items()}
    if response.get("error") or response.get("status") == "failed":
        return {"error": response.get("error") or "no details", "usage": usage}
    items = [{key: value for key, value in item.items() if value is not None} for item in response["output"]]
    said = [item for item in items if item["type"] == "message"]
    final = [item for item in said if item.get("phase") != "commentary"] or said
    message = {
        "content": "".join(part.get("text") or part.get("refusal") or "" for item in final for part in item["content"]),
        "tool_calls": [
            {"id": item["call_id"], "function": {"name": item["name"], "arguments": item["arguments"]}}
            for item in items
            if item["type"] == "function_call"
        ],
        OUTPUT_ITEMS: items,
    }
    ending = (response.get("incomplete_details") or {}).get("reason") or response.get("status")
    return {"choices": [{"message": message, "finish_reason": ending}], "usage": usage}
