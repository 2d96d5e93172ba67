"""Tools and calls as users' files write them: in OpenAI's, Anthropic's or MCP's form."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

from blocks.support.chats import SCHEMA_KEYS, WrittenCall, first_of, unwrapped
from blocks.support.errors import TeachbackError
from students.rendering.formats import call_from_json
from students.types import Call, Parameter, Tool, ValueType

_TYPES: dict[type, ValueType] = {
    **{str: "string", int: "integer", float: "number", bool: "boolean"},
    **{list: "array", dict: "object"},
}


def tool_from_schema(value: Any) -> Tool:
    fields = unwrapped(value, "a tool")
    schema = first_of(fields, SCHEMA_KEYS) or {}
    if not isinstance(schema, dict) or (schema and not schema.keys() & {"type", "properties"}):
        raise TeachbackError(f"the inputs of the tool {fields['name']} are not the JSON Schema of an object.")
    try:
        return Tool.from_schema(fields["name"], fields.get("description"), schema)
    except (AttributeError, TypeError, ValueError) as error:
        raise TeachbackError(f"the description or the inputs of the tool {fields['name']} cannot be read.") from error


def as_call(written: WrittenCall) -> Call:
    if (call := call_from_json(written.name, written.arguments)).fault:
        raise TeachbackError(f"the call to {call.name} cannot be read. {call.fault}")
    return call.model_copy(update={"output": written.output})


def tools_from_calls(calls: Iterable[Call]) -> tuple[Tool, ...]:
    """Describe tools that all these calls fit."""
    used = defaultdict(list)
    for call in calls:
        used[call.name].append(call.arguments)
    return tuple(
        Tool(name=name, parameters=tuple(_parameter(key, given) for key in dict.fromkeys(chain(*given))))
        for name, given in used.items()
    )


def _parameter(name: str, calls: list[dict[str, Any]]) -> Parameter:
    values = [arguments.get(name) for arguments in calls]
    found = {_TYPES[type(value)] for value in values if value is not None}
    kind: ValueType = "number" if found == {"integer", "number"} else found.pop() if len(found) == 1 else "any"
    return Parameter(name=name, type=kind, required=None not in values)
