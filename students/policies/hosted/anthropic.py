"""Anthropic's Messages API. Its OpenAI-compatible one ignores the reasoning effort, and is silent during thinking."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from students.policies.hosted.apis import OUTPUT_ITEMS, Count, Request, text_of
from students.rendering.formats import Message, call_from_json

PATH = "messages"
VERSION = "2023-06-01"
_PIECES = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}
_PROMPT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def body(request: Request) -> dict[str, Any]:
    system = "\n\n".join(text_of(message) for message in request.messages if message["role"] == "system")
    turns: list[Message] = []
    for message in request.messages:
        role = "assistant" if message["role"] == "assistant" else "user"
        if message["role"] != "system" and (blocks := _blocks(message)):
            if not turns or turns[-1]["role"] != role:  # the results of a turn's calls must share a message
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += blocks
    functions = [tool["function"] for tool in request.tools or ()]
    tools = [
        {"name": f["name"], "description": f.get("description", ""), "input_schema": f["parameters"]} for f in functions
    ]
    fields = {
        "system": system or None,
        "messages": turns,
        "tools": tools or None,
        "max_tokens": request.limit,
        "temperature": request.temperature,
        "stream": request.stream or None,
    }
    if request.effort in (None, "none"):
        return fields | {"thinking": request.effort and {"type": "disabled"}}
    return fields | {
        "thinking": {"type": "adaptive", "display": "summarized"},
        "output_config": {"effort": request.effort},
    }


def _blocks(message: Message) -> list[dict[str, Any]]:
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": text_of(message)}]
    blocks = message.get(OUTPUT_ITEMS) or [
        {"type": "text", "text": text_of(message)},
        *(_tool_use(call) for call in message.get("tool_calls") or ()),
    ]
    return [block for block in blocks if block["type"] != "text" or block["text"].strip()]  # empty text is refused


def _tool_use(call: dict[str, Any]) -> dict[str, Any]:
    read = call_from_json(call["function"]["name"], call["function"]["arguments"])
    return {"type": "tool_use", "id": call["id"], "name": read.name, "input": read.arguments}


def joined(events: Iterable[dict[str, Any]], count: Count) -> dict[str, Any] | None:
    reply: dict[str, Any] = {"content": [], "usage": {}}
    inputs: dict[int, str] = {}
    for event in events:
        delta, thought, written = event.get("delta") or {}, 0, 0
        match event["type"]:
            case "error":
                return reply | {"error": event["error"]}
            case "message_stop":
                return reply
            case "message_start":
                reply["usage"] = event["message"]["usage"] | {"output_tokens": None}  # not counted yet
            case "message_delta":
                reply["stop_reason"] = delta["stop_reason"]
                reply["usage"] |= {name: value for name, value in event["usage"].items() if value is not None}
            case "content_block_start":
                reply["content"].append(event["content_block"])
            case "content_block_delta" if key := _PIECES.get(delta["type"]):
                block = reply["content"][event["index"]]
                block[key] = block.get(key, "") + delta[key]
                thought, written = len(delta.get("thinking", "")), len(delta.get("text", ""))
            case "content_block_delta" if piece := delta.get("partial_json"):
                inputs[event["index"]], written = inputs.get(event["index"], "") + piece, len(piece)
            case "content_block_stop" if event["index"] in inputs:
                reply["content"][event["index"]]["input"] = inputs[event["index"]]
                with suppress(ValueError):  # a call that was cut off stays as text, which no tool is run on
                    reply["content"][event["index"]]["input"] = json.loads(inputs[event["index"]])
        count(thought, written)  # hidden thinking shows only as pings
    return None


def as_chat_completion(reply: dict[str, Any]) -> dict[str, Any]:
    blocks, usage = reply.get("content") or [], reply.get("usage") or {}
    message = {
        "content": text_of({"content": blocks}),
        "tool_calls": [
            {"id": block["id"], "function": {"name": block["name"], "arguments": block["input"]}}
            for block in blocks
            if block["type"] == "tool_use"
        ],
        OUTPUT_ITEMS: blocks,
    }
    prompt_tokens = sum(usage.get(name) or 0 for name in _PROMPT_COUNTS)
    return {
        "choices": [{"message": message, "finish_reason": reply.get("stop_reason")}],
        "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": usage.get("output_tokens")},
        "error": reply.get("error"),
    }
