"""OpenAI's Responses API, translated from and to the chat form that the rest of Teachback uses."""

from collections.abc import Callable, Iterable
from typing import Any

from students.rendering.formats import Message

PATH = "responses"
OUTPUT_ITEMS = "output_items"  # the key under which an assistant's turn keeps its items, encrypted reasoning included
_ENDS = ("response.completed", "response.incomplete", "response.failed")


def request(messages: list[Message], tools: list[dict[str, Any]] | None, effort: str | None) -> dict[str, Any]:
    """Build a Responses API request that stores nothing.

    Strict tools would make every argument required, so none is.
    """
    body: dict[str, Any] = {"input": [item for message in messages for item in _items(message)], "store": False}
    if tools:
        body["tools"] = [{"type": "function", "strict": False} | tool["function"] for tool in tools]
    return body | ({"reasoning": {"effort": effort}} if effort else {})


def _items(message: Message) -> list[dict[str, Any]]:
    if OUTPUT_ITEMS in message:
        return list(message[OUTPUT_ITEMS])
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    if message["role"] == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}]
    calls = [{"type": "function_call", "call_id": c["id"]} | c["function"] for c in message.get("tool_calls") or ()]
    return [{"role": message["role"], "content": content}, *calls] if content or not calls else calls


def joined(events: Iterable[dict[str, Any]], count: Callable[[int, int], None]) -> dict[str, Any] | None:
    """The response that the last event carries, or None if the events stop early.

    `count` is told how many characters of thinking and of answer each event brings.
    """
    for event in events:
        kind = event.get("type", "error")
        if kind in _ENDS:
            return dict(event["response"])
        if kind == "error":
            return {"error": event}
        size = len(event.get("delta") or "")
        count(*((size, 0) if "reasoning" in kind else (0, size)))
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
    cut_off = (response.get("incomplete_details") or {}).get("reason") == "max_output_tokens"
    return {"choices": [{"message": message, "finish_reason": "length" if cut_off else "stop"}], "usage": usage}
