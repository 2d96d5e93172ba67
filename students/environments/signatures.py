"""A tool's schema, read from its method's source."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from students.syntax import parse
from students.types import Parameter, Tool, ValueType

Schema = dict[str, Any]

_HINTS: dict[str, ValueType] = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
    "mapping": "object",
}
_NULL: Schema = {"type": "null"}
_MAX_DEPTH = 8  # of lists in lists. Deeper items may be anything
_SEQUENCES = ("list", "sequence", "tuple", "set", "frozenset", "collection", "iterable")
_ARGS_SECTION = re.compile(r"^(?:Args|Arguments|Parameters):[ \t]*\n((?:[ \t]+.*\n?|\n)+)", re.MULTILINE)
_PARAM_FIELD = re.compile(r"^:param (?:[^:\n]* )?(\w+):(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


def aliases_in(statements: Iterable[ast.stmt]) -> dict[str, Schema]:
    """Return the schema of each type alias, such as `Day = Literal["mon", "tue"]`, by name. Each sees earlier ones."""
    aliases: dict[str, Schema] = {}
    for statement in statements:
        if isinstance(statement, ast.Assign):
            names = statement.targets
        elif isinstance(statement, ast.AnnAssign):
            names = [statement.target]
        elif type(statement).__name__ == "TypeAlias":  # `type Day = ...`, which Python parses from 3.12
            names = [vars(statement)["name"]]
        else:
            continue
        if isinstance(value := vars(statement)["value"], ast.Name | ast.Attribute | ast.Subscript | ast.BinOp):
            with suppress(RecursionError):
                aliases |= {name.id: _schema(value, aliases) for name in names if isinstance(name, ast.Name)}
    return aliases


def tool_of(method: ast.FunctionDef, aliases: dict[str, Schema]) -> Tool:
    """The tool that a method defines. Monty keeps no docstrings or hints, so they are read from the syntax tree."""
    positional = method.args.args[1:]
    required = [n < len(positional) - len(method.args.defaults) for n in range(len(positional))]
    required += [default is None for default in method.args.kw_defaults]
    arguments = positional + method.args.kwonlyargs
    docstring = ast.get_docstring(method) or ""
    rest, described = _described_arguments(docstring, [argument.arg for argument in arguments])
    parameters, details = [], {}
    for argument, needed in zip(arguments, required, strict=True):
        name, schema = argument.arg, _plain(_schema(argument.annotation, aliases))
        schema = schema if needed else _without(schema, "nullable")  # any optional input may be null
        parameters.append(Parameter(name=name, type=schema.get("type", "any"), required=needed))
        details[name] = schema | ({"description": described[name]} if described.get(name) else {})
    return Tool(
        name=method.name,
        description=_one_line(docstring),
        parameters=tuple(parameters),
        details={name: schema for name, schema in details.items() if _without(schema, "type")},
        summary=_one_line(rest) if described else "",
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _described_arguments(docstring: str, names: list[str]) -> tuple[str, dict[str, str]]:
    """The docstring without its arguments' descriptions, and those by name. It reads `Args:` and `:param name:`."""
    described = {name: text for name, text in _PARAM_FIELD.findall(docstring) if name in names}
    rest = _PARAM_FIELD.sub(lambda match: "" if match[1] in names else match[0], docstring)
    if names and (section := _ARGS_SECTION.search(rest)):
        before, *entries = re.split(rf"(?m)^[ \t]+({'|'.join(names)})(?: ?\(.*?\))?:", section[1])
        described |= dict(zip(entries[::2], entries[1::2], strict=True))
        rest = rest[: section.start()] + before + rest[section.end() :]
    return rest, {name: _one_line(text) for name, text in described.items()}


def _schema(hint: ast.expr | None, aliases: dict[str, Schema]) -> Schema:
    """The JSON Schema of a type hint. It is empty, and so allows anything, for a hint that has no single JSON type."""
    if isinstance(hint, ast.Constant) and isinstance(hint.value, str):
        try:
            return _schema(parse(hint.value, mode="eval").body, aliases)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return {}
    if isinstance(hint, ast.Constant) and hint.value is None:
        return _NULL
    if isinstance(hint, ast.Name) and hint.id in aliases:
        return aliases[hint.id]
    if isinstance(hint, ast.BinOp):
        is_union = isinstance(hint.op, ast.BitOr)
        return _either([_schema(side, aliases) for side in (hint.left, hint.right)]) if is_union else {}
    name, inner = _generic(hint)
    if name == "literal":
        return _either([_literal(value, aliases) for value in inner])
    if name == "annotated" and inner:
        notes = [note.value for note in inner[1:] if isinstance(note, ast.Constant) and isinstance(note.value, str)]
        return _schema(inner[0], aliases) | ({"description": _one_line(notes[0])} if notes else {})
    schemas = [_schema(part, aliases) for part in inner if getattr(part, "value", None) is not ...]
    if name in ("optional", "union"):
        return _either(schemas + [_NULL] * (name == "optional"))
    if name in _SEQUENCES:
        items = _plain(_either(schemas))
        return {"type": "array", "items": items if _depth(items) < _MAX_DEPTH else {}}
    return {"type": _HINTS[name]} if name in _HINTS else {}


def _generic(hint: ast.expr | None) -> tuple[str, list[ast.expr]]:
    """The hint's name in lower case, and what is in its brackets: `typing.List[int]` gives `list` and `int`."""
    if not isinstance(hint, ast.Subscript):
        return ast.unparse(hint).rpartition(".")[2].lower() if hint else "", []
    return _generic(hint.value)[0], hint.slice.elts if isinstance(hint.slice, ast.Tuple) else [hint.slice]


def _either(schemas: list[Schema]) -> Schema:
    """Return one schema for a union: its members' choices together, or what they share. Failing that, it is empty."""
    members = [_without(schema, "nullable") for schema in schemas if schema.get("type") != "null"]
    if not members:
        return _NULL if schemas else {}
    null = {"nullable": True} if len(members) < len(schemas) or any("nullable" in schema for schema in schemas) else {}
    kinds = {member.get("type") for member in members}
    shared = {"type": members[0]["type"]} if len(kinds) == 1 and None not in kinds else {}
    if len(members) > 1 and all("enum" in member for member in members):
        choices = {repr(value): value for member in members for value in member["enum"]}  # True is not 1
        shared = {"type": "number"} if kinds == {"integer", "number"} else shared
        return shared | {"enum": list(choices.values())} | null
    if all(repr(member) == repr(members[0]) for member in members):
        shared = members[0]
    elif kinds == {"integer", "number"}:
        shared = {"type": "number"}
    elif kinds == {"array"}:
        shared |= {"items": {}}
    return shared | null if _without(shared, "description") else shared


def _literal(value: ast.expr, aliases: dict[str, Schema]) -> Schema:
    """Return the schema of one entry of a `Literal`: a constant, or another `Literal`, perhaps by its alias."""
    try:
        constant = ast.literal_eval(value)
    except (ValueError, TypeError):
        return schema if "enum" in (schema := _schema(value, aliases)) else {}
    if constant is None:
        return _NULL
    return (
        {"type": _HINTS[type(constant).__name__], "enum": [constant]} if isinstance(constant, str | int | float) else {}
    )


def _plain(schema: Schema) -> Schema:
    """A hint of `None` alone says nothing about an input, so it allows anything."""
    return _without(schema, "type") if schema.get("type") == "null" else schema


def _without(schema: Schema, keyword: str) -> Schema:
    return {key: value for key, value in schema.items() if key != keyword}


def _depth(schema: Schema) -> int:
    return 1 + _depth(schema["items"]) if "items" in schema else 0
