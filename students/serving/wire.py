"""The server's side of the Chat Completions API: a request read as an episode, and a turn written as a reply."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from students.rendering.formats import Message, call_from_json, split_thinking, to_json
from students.types import Call, Episode, Tool, Turn

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"}


class BadRequest(Exception):
    """The request cannot be answered as it stands. Its message goes to the client, with the status 400."""


class CountedTurn(Turn):
    """A turn whose source knows its size in tokens, which the reply then reports."""

    prompt_tokens: int
    reply_tokens: int


@dataclass(frozen=True)
class ChatRequest:
    model: str
    messages: list[Message]  # each with a text as its `content`, and "system" in place of "developer"
    tools: tuple[Tool, ...]
    temperature: float | None
    max_tokens: int | None
    body: dict[str, Any]  # the whole request, as it came

    @classmethod
    def read(cls, content: bytes) -> "ChatRequest":
        try:
            body = json.loads(content)
            to_json(body).encode()  # half a surrogate pair is no text
            messages = [m | {"role": _ROLES[m["role"]], "content": _text(m.get("content"))} for m in body["messages"]]
            offered = () if body.get("tool_choice") == "none" else body.get("tools") or ()
            tools = tuple(_tool(tool["function"]) for tool in offered)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise BadRequest(
                "The body must be JSON with `messages` that have known roles, and function `tools`."
            ) from None
        limit = next((body[key] for key in ("max_completion_tokens", "max_tokens") if body.get(key) is not None), None)
        if limit is not None and (type(limit) is not int or limit < 1):
            raise BadRequest("max_tokens must be a whole number above 0.")
        if body.get("n") not in (None, 1):
            raise BadRequest("n must be 1.")
        return cls(str(body.get("model") or ""), messages, tools, body.get("temperature"), limit, body)

    def episode(self) -> Episode:
        """Return the conversation as an episode that waits for its next turn."""
        episode, unanswered = Episode(key="", tools=self.tools), list[tuple[Any, Call]]()
        if system := [message["content"] for message in self.messages if message["role"] == "system"]:
            episode.instruction = "\n\n".join(system)
        said = [message for message in self.messages if message["role"] != "system"]
        if not said or said[0]["role"] != "user" or said[-1]["role"] == "assistant":
            raise BadRequest("The conversation must start with the user, and end with the user or a tool.")
        episode.task = said[0]["content"]
        for message in said[1:]:
            if message["role"] == "tool":
                waiting = [n for n, (call_id, _) in enumerate(unanswered) if call_id == message.get("tool_call_id")]
                if not waiting:
                    raise BadRequest("A tool message's tool_call_id must be that of a call in the turn before it.")
                unanswered.pop(waiting[0])[1].output = _output(message["content"])
            elif unanswered:
                break
            elif message["role"] == "assistant":
                unanswered = _calls(message)
                episode.turns.append(Turn(text=message["content"], calls=[call for _, call in unanswered]))
            elif episode.turns:
                last = episode.turns[-1]
                last.follow_up = "\n\n".join(filter(None, (last.follow_up, message["content"])))
            else:
                episode.task += f"\n\n{message['content']}"
        if unanswered:
            raise BadRequest("Each tool call must be followed by a tool message with its output.")
        return episode


def completion(turn: Turn, model: str) -> dict[str, Any]:
    """Return the reply that carries `turn`. A student that is going round in circles is cut off with no text."""
    message: Message = {"role": "assistant", "content": turn.text or (None if turn.calls else "")}
    if turn.stuck:
        message["stuck"] = True  # our own field, by which a hosted policy gives the episode that ending
    if thinking := split_thinking(turn.raw)[0]:
        message["reasoning_content"] = thinking
    for call in turn.calls:
        # A call that could not be read has no JSON, so that no client runs the tool with empty arguments.
        function = {"name": call.name or "unnamed", "arguments": call.fault or to_json(call.arguments)}
        message.setdefault("tool_calls", []).append(
            {"id": f"call_{uuid4().hex}", "type": "function", "function": function}
        )
    finish = "length" if turn.cut_off or turn.stuck else "tool_calls" if turn.calls else "stop"
    read, written = (turn.prompt_tokens, turn.reply_tokens) if isinstance(turn, CountedTurn) else (0, 0)
    return {
        "id": f"chatcmpl-{uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }


def events(reply: dict[str, Any]) -> Iterator[str]:
    """Yield a whole reply as server-sent events."""
    [choice], chunk = reply["choices"], reply | {"object": "chat.completion.chunk", "usage": None}
    delta = dict(choice["message"])
    if calls := delta.get("tool_calls"):
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
    first = chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    last = chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    for data in (json.dumps(first), json.dumps(last | {"usage": reply["usage"]}), "[DONE]"):
        yield f"data: {data}\n\n"


def _text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if any(part["type"] != "text" for part in content):
        raise BadRequest("A message's content must be text.")
    return "".join(part["text"] for part in content)


def _tool(function: dict[str, Any]) -> Tool:
    """Undo `Tool.function_schema`."""
    tool = Tool.from_schema(function["name"], function.get("description"), function.get("parameters") or {})
    inputs = " ".join(f"{name}: {one['description']}" for name, one in tool.details.items() if "description" in one)
    described = {"summary": tool.description, "description": f"{tool.description} Args: {inputs}"}
    return tool.model_copy(update=described) if inputs and tool.description else tool


def _calls(message: Message) -> list[tuple[Any, Call]]:
    """Return an assistant message's calls, each after its id."""
    try:
        asked = [(call.get("id"), call["function"]) for call in message.get("tool_calls") or ()]
        return [(call_id, call_from_json(f["name"], f.get("arguments"))) for call_id, f in asked]
    except (LookupError, TypeError, AttributeError):
        raise BadRequest("Each tool call must have a function with a name.") from None


def _output(content: str) -> Any:
    """Return a tool's output as a value, which is how students were shown it."""
    try:
        to_json(value := json.loads(content)).encode()
    except (ValueError, RecursionError):
        return content
    return value
