"""Tool-call formats: how an episode is shown to a model, and how its text is read back as a turn."""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from students.syntax import parse
from students.types import Call, Episode, Parameter, Tool, Turn

Message = dict[str, Any]

ANSWER, THOUGHT = "Answer:", "Thought:"
CALL_OPEN, CALL_CLOSE = "<tool_call>", "</tool_call>"
MAX_NESTING = 64  # of lists and objects in a call's arguments


@dataclass(frozen=True)
class Syntax:
    """The fixed text of a call: `opening key value, key value closing`. Values are JSON."""

    opening: str  # holds {name}
    key: str  # holds {name}
    closing: str


class CallFormat(Protocol):
    syntax: Syntax

    def messages(self, episode: Episode) -> list[Message]: ...

    def schemas(self, episode: Episode) -> list[dict[str, Any]] | None: ...

    def read(self, raw: str, tools: Sequence[Tool]) -> Turn: ...


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def split_thinking(raw: str) -> tuple[str, str]:
    """Thinking and the rest. Some templates open the tag themselves, and a cut-off reply never closes it."""
    thinking, closed, rest = raw.partition("</think>")
    if closed or raw.lstrip().startswith("<think>"):
        return thinking.strip().removeprefix("<think>").strip("\n"), rest.strip()
    return "", raw.strip()


def call_from_json(name: str, arguments: Any) -> Call:
    """Arguments arrive as an object, as JSON text, or as nothing at all."""
    name = name.encode(errors="replace").decode()
    try:
        arguments = _storable(json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments)
    except (ValueError, TypeError, RecursionError):
        return Call(name=name, fault="The arguments are not valid JSON.")
    if arguments is not None and not isinstance(arguments, dict):
        return Call(name=name, fault="The arguments must be a JSON object.")
    return Call(name=name, arguments=arguments or {})


def _storable(value: Any) -> Any:
    """The value as plain JSON. Python's parser also lets in NaN, half a surrogate pair and any depth."""
    value = json.loads(json.dumps(value, allow_nan=False))  # this joins the halves of a pair
    to_json(value).encode()
    level = [value]
    for _ in range(MAX_NESTING + 1):
        level = [v for c in level if isinstance(c, list | dict) for v in (c.values() if isinstance(c, dict) else c)]
    if level:
        raise ValueError("nested too deeply")
    return value


class TextFormat:
    """For models with no tool calling of their own: signatures in the prompt, then `name(key="value")` each turn."""

    syntax = Syntax("{name}(", "{name}=", ")")

    def __init__(self, describe_tools: bool) -> None:
        self._describe_tools = describe_tools

    def messages(self, episode: Episode) -> list[Message]:
        lines = [episode.instruction, f'Reply with one call, as name(key="value"), or with "{ANSWER}" and your answer.']
        for tool in episode.tools:
            inputs = ", ".join(_declaration(tool, parameter, self._describe_tools) for parameter in tool.parameters)
            lines.append(f"{tool.name}({inputs})" + (f": {tool.description}" if self._describe_tools else ""))
        messages = [{"role": "system", "content": "\n".join(lines)}, {"role": "user", "content": episode.task}]
        for turn in episode.turns:
            messages.append({"role": "assistant", "content": turn.raw or self.write(turn)})
            if turn.calls:
                messages.append({"role": "user", "content": "\n".join(to_json(call.output) for call in turn.calls)})
            if turn.follow_up is not None and turn.calls:  # some templates refuse two user messages in a row
                messages[-1]["content"] += f"\n\n{turn.follow_up}"
            elif turn.follow_up is not None:
                messages.append({"role": "user", "content": turn.follow_up})
        return messages

    def schemas(self, episode: Episode) -> None:
        return None

    def write(self, turn: Turn) -> str:
        calls = (f"{c.name}({', '.join(f'{k}={to_json(v)}' for k, v in c.arguments.items())})" for c in turn.calls)
        return "\n".join(calls) or f"{ANSWER} {turn.text}"

    def read(self, raw: str, tools: Sequence[Tool]) -> Turn:
        """The first line that opens a call or the answer decides which this is."""
        text = split_thinking(raw)[1]
        known = {tool.name: tool for tool in tools}
        for match in re.finditer(rf"^[ \t`]*(?:{ANSWER}|(?:Action: *`?)?(\w+)\(.*)", text, re.MULTILINE):
            if match[1] is None:
                return Turn(text=text[match.end() :].strip(), raw=raw)
            call = parse_call(match[1], text[match.start(1) : match.end()].rstrip("` \r"), known.get(match[1]))
            if match[1] in known or not call.fault:
                return Turn(text=text[: match.start()].strip("`\n "), calls=[call], raw=raw)
        return Turn(text=text, raw=raw)


class NativeFormat:
    """The model's own tool calling, as OpenAI-style messages. Local weights write calls in `<tool_call>` tags."""

    syntax = Syntax('\n{"name": "{name}", "arguments": {', '"{name}": ', "}}\n" + CALL_CLOSE)

    def messages(self, episode: Episode) -> list[Message]:
        messages: list[Message] = [
            {"role": "system", "content": episode.instruction},
            {"role": "user", "content": episode.task},
        ]
        for number, turn in enumerate(episode.turns):
            message: Message = {"role": "assistant", "content": turn.text}
            if thinking := split_thinking(turn.raw)[0]:
                message["reasoning_content"] = thinking
            messages.append(message)
            for index, call in enumerate(turn.calls):
                call_id = f"c{number:04}{index:04}"  # ours, since servers send empty and repeated ids
                function = {"name": call.name or "unnamed", "arguments": to_json(call.arguments)}
                message.setdefault("tool_calls", []).append({"id": call_id, "type": "function", "function": function})
                messages.append({"role": "tool", "tool_call_id": call_id, "content": to_json(call.output)})
            if turn.follow_up is not None:
                messages.append({"role": "user", "content": turn.follow_up})
        return messages

    def schemas(self, episode: Episode) -> list[dict[str, Any]] | None:
        return [tool.function_schema() for tool in episode.tools] or None

    def read(self, raw: str, tools: Sequence[Tool]) -> Turn:
        text, *blocks = split_thinking(raw)[1].split(CALL_OPEN)
        return Turn(text=text.strip(), calls=[_parse_tagged(block.split(CALL_CLOSE)[0]) for block in blocks], raw=raw)


def _declaration(tool: Tool, parameter: Parameter, described: bool) -> str:
    """An input as its signature shows it. Its choices are shown only where descriptions are.

    A small student learns to copy a value from a list in its prompt, and is then lost on a tool that has no list.
    """
    schema = tool.value_schema(parameter)
    kind = (schema if described else schema.without_choices()).describe(null=parameter.required)
    return parameter.name if kind == "string" else f"{parameter.name}: {kind}"


def _parse_tagged(text: str) -> Call:
    try:
        body = json.loads(text)
        return call_from_json(str(body["name"]), body.get("arguments"))
    except (ValueError, RecursionError, KeyError, TypeError):
        return Call(name="", fault="The call is not a JSON object with a name and arguments.")


class _JsonWords(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        words = {"true": True, "false": False, "null": None}
        return ast.Constant(words[node.id]) if node.id in words else node


def parse_call(name: str, line: str, tool: Tool | None) -> Call:
    """Values are read as literals, never run. Positional ones take the tool's parameter names."""
    try:
        call = parse("f" + line.removeprefix(name), mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise ValueError
        names = [p.name for p in tool.parameters] if tool else []
        names += [f"argument_{n + 1}" for n in range(len(names), len(call.args))]
        nodes = dict(zip(names, call.args, strict=False)) | {str(k.arg): k.value for k in call.keywords}
        values = {key: ast.literal_eval(_JsonWords().visit(node)) for key, node in nodes.items()}
        return Call(name=name, arguments=_storable(values))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return Call(name=name, fault='The call could not be read. Write it as name(key="value").')
