"""Reading chat logs: their tools, declared or only called, and a Task for each common series of calls."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from blocks.importing.documents import listed, mapping
from blocks.importing.outline import Outline
from blocks.importing.schemas import common_type, type_of
from blocks.importing.tool_lists import read_tool, tool_entries, tool_name
from blocks.support.chats import Message, WrittenCall, messages_of, output_of
from blocks.support.errors import TeachbackError

MAX_TASKS = 8
QUOTED, QUOTE_LENGTH = 3, 300  # how many requests a Task quotes, and how many characters of each


@dataclass
class _Usage:
    """What the logs show of one tool."""

    declared: Any = None
    arguments: list[dict[str, Any]] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)


def is_log(document: Any) -> bool:
    return any(
        key in mapping(chat) for chat in _chats(document) for key in ("messages", "conversations", "conversation")
    )


def read_logs(document: Any, outline: Outline) -> None:
    tools: dict[str, _Usage] = defaultdict(_Usage)
    requests: dict[tuple[str, ...], list[str]] = defaultdict(list)  # by the tools that they led to
    prompts: set[str] = set()
    for number, chat in enumerate(_chats(document), 1):
        try:
            messages = messages_of(chat)
        except TeachbackError as error:
            outline.note(f"These chats were left out ({str(error).removesuffix('.')})", f"number {number}")
            continue
        _read_declared(chat, tools, outline)
        prompts.add("\n\n".join(message.text.strip() for message in messages if message.role == "system"))
        for request, called in _exchanges(messages, tools):
            requests[tuple(dict.fromkeys(called))].append(request)
    for name, usage in tools.items():
        _add_tool(name, usage, outline)
    if len(prompts) == 1:
        outline.setup += [f"The assistant has these instructions:\n{prompt}" for prompt in prompts if prompt]
    elif prompts:
        outline.note("The chats' system prompts differ, and were left out. Put what they share in a Setup note")
    _add_tasks(requests, outline)


def _chats(document: Any) -> list[Any]:
    """A file holds one chat or several. A batch file has each under `body`, and a request log under `request`."""
    chats = document if isinstance(document, list) and not _is_messages(document) else [document]
    inner = (mapping(mapping(chat).get("body")) or mapping(mapping(chat).get("request")) or chat for chat in chats)
    return [{"messages": chat} if _is_messages(chat) else chat for chat in inner]


def _is_messages(value: Any) -> bool:
    return any("role" in mapping(entry) for entry in listed(value))


def _read_declared(chat: dict[str, Any], tools: dict[str, _Usage], outline: Outline) -> None:
    declared = chat.get("tools") or chat.get("functions") or []
    declared = output_of(declared) if isinstance(declared, str) else declared
    if not isinstance(declared, list):
        outline.note("Some chats' “tools” are not a list, and were left out")
    for entry in tool_entries(listed(declared)):
        if not (name := tool_name(entry)):
            read_tool(entry, outline, "an entry of “tools”")
        elif tools[name].declared is None:
            tools[name].declared = entry
        elif tools[name].declared != entry:
            outline.note("These tools are declared in more than one way, and the first was taken", name)


def _exchanges(messages: list[Message], tools: dict[str, _Usage]) -> list[tuple[str, list[str]]]:
    """Return each request with the tools called for it, and record the calls and their results in `tools`."""
    exchanges: list[tuple[str, list[str]]] = []
    waiting: list[WrittenCall] = []
    for message in messages:
        if message.role == "user":
            exchanges.append((message.text.strip(), []))
        answered = (call for call in waiting if message.answers in ("", call.id, call.name))
        if message.role == "tool" and (call := next(answered, None)):
            waiting.remove(call)
            tools[call.name].results.append(output_of(message.text))
        for call in message.calls:
            waiting.append(call)
            tools[call.name].arguments.append(call.arguments)
            if exchanges:
                exchanges[-1][1].append(call.name)
    return exchanges


def _add_tool(name: str, usage: _Usage, outline: Outline) -> None:
    kinds = {type_of(result) for result in usage.results}
    rows = [row for result in usage.results for row in listed(result) or [result]]
    keys = ", ".join(dict.fromkeys(key for row in rows for key in mapping(row)))
    if keys:
        output = f"{'a list of objects' if 'array' in kinds else 'an object'} with {keys}"
    else:
        output = {"string": "text", "array": "a list", "integer": "a whole number", "number": "a number"}.get(
            common_type(kinds), ""
        )
    if usage.declared is None:
        outline.note("The logs do not declare these tools, so their inputs were worked out from the calls", name)
    read_tool(usage.declared or {"name": name, "parameters": _inferred(usage.arguments)}, outline, name, output)


def _inferred(calls: list[dict[str, Any]]) -> dict[str, Any]:
    """Return a schema that fits these arguments. An input is required if every call gives it."""
    given: dict[str, list[Any]] = defaultdict(list)
    for arguments in calls:
        for name, value in arguments.items():
            given[name] += [value] * (value is not None)

    def schema(values: list[Any]) -> dict[str, Any]:
        kind = common_type(set(map(type_of, values)))
        return {"type": kind} | ({"items": schema([x for one in values for x in one])} if kind == "array" else {})

    required = [name for name, values in given.items() if len(values) == len(calls)]
    return {"properties": {name: schema(values) for name, values in given.items()}, "required": required}


def _add_tasks(requests: dict[tuple[str, ...], list[str]], outline: Outline) -> None:
    if outline.tools and (plain := requests.pop((), None)):
        outline.note("No Task stands for the requests that led to no call", f"{len(plain):,}")
    for place, called in enumerate(sorted(requests, key=lambda called: -len(requests[called]))):
        steps = ", then ".join(outline.tools[name].value("name") if name in outline.tools else name for name in called)
        if place >= MAX_TASKS:
            what = f"Only the {MAX_TASKS} most common series of calls became Tasks, and not these"
            outline.note(what, f"“{steps}” ({len(requests[called]):,})")
            continue
        quotes = [text[:QUOTE_LENGTH] + "…" * (len(text) > QUOTE_LENGTH) for text in requests[called] if text]
        outline.add_task(
            steps or "Answer a request",
            f"A user asks for something that takes {steps}." if steps else "A user asks a question.",
            f"calls {steps}, with the right arguments, and reports the result"
            if steps
            else "is right and to the point",
            list(dict.fromkeys(quotes))[:QUOTED],
        )
        if quotes:
            outline.note(f"Each Task quotes up to {QUOTED} requests, which authors will read. Remove anything private")
