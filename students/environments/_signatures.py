"""A tool's schema, read from its method's source."""

import ast
import re
from typing import Any

from students.syntax import parse
from students.types import Parameter, Tool, ValueType

_HINTS: dict[str, ValueType] = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_SEQUENCES = ("list", "sequence", "tuple", "set", "iterable")
_ARGS_SECTION = re.compile(r"^(?:Args|Arguments|Parameters):[ \t]*\n((?:[ \t]+.*\n?|\n)+)", re.MULTILINE)
_PARAM_FIELD = re.compile(r"^:param (?:[^:\n]* )?(\w+):(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


def tool_of(method: ast.FunctionDef) -> Tool:
    """The tool that a method defines. Monty keeps no docstrings or hints, so they are read from the syntax tree."""
    positional = method.args.args[1:]
    required = [n < len(positional) - len(method.args.defaults) for n in range(len(positional))]
    required += [default is None for default in method.args.kw_defaults]
    arguments = positional + method.args.kwonlyargs
    parameters = tuple(
        Parameter(name=argument.arg, type=_value_type(argument.annotation), required=needed)
        for argument, needed in zip(arguments, required, strict=True)
    )
    docstring = ast.get_docstring(method) or ""
    rest, described = _described_arguments(docstring, [argument.arg for argument in arguments])
    details = {
        a.arg: _schema(a.annotation) | ({"description": described[a.arg]} if described.get(a.arg) else {})
        for a in arguments
    }
    return Tool(
        name=method.name,
        description=_one_line(docstring),
        parameters=parameters,
        details={p.name: details[p.name] for p in parameters if details[p.name] not in ({}, {"type": p.type})},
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


def _schema(hint: ast.expr | None) -> dict[str, Any]:
    """The JSON Schema of a type hint. It is empty, and so allows anything, for a hint that has no single JSON type."""
    if isinstance(hint, ast.Constant) and isinstance(hint.value, str):
        try:
            return _schema(parse(hint.value, mode="eval").body)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return {}
    if isinstance(hint, ast.BinOp):
        return _either([hint.left, hint.right])
    name, inner = _generic(hint)
    if name in ("optional", "union"):
        return _either(inner)
    if name == "annotated" and inner:
        notes = [note.value for note in inner[1:] if isinstance(note, ast.Constant) and isinstance(note.value, str)]
        return _schema(inner[0]) | ({"description": _one_line(notes[0])} if notes else {})
    if name == "literal":
        return _choices(inner)
    if name in _SEQUENCES:
        return {"type": "array", "items": _either(inner)}
    return {"type": _HINTS[name]} if name in _HINTS else {}


def _generic(hint: ast.expr | None) -> tuple[str, list[ast.expr]]:
    """The hint's name in lower case, and what is in its brackets: `typing.List[int]` gives `list` and `int`."""
    if not isinstance(hint, ast.Subscript):
        return ast.unparse(hint).rpartition(".")[2].lower() if hint else "", []
    return _generic(hint.value)[0], hint.slice.elts if isinstance(hint.slice, ast.Tuple) else [hint.slice]


def _either(hints: list[ast.expr]) -> dict[str, Any]:
    """The schema that all the hints share, apart from `None` and `...`."""
    schemas = [_schema(hint) for hint in hints if ast.unparse(hint) not in ("None", "...")]
    return schemas[0] if schemas and all(schema == schemas[0] for schema in schemas) else {}


def _choices(literals: list[ast.expr]) -> dict[str, Any]:
    try:
        values = [value for value in map(ast.literal_eval, literals) if value is not None]
    except (ValueError, TypeError):
        return {}
    kinds = {type(value).__name__ for value in values}
    if not kinds or not kinds <= {"str", "int", "bool"}:
        return {}
    return ({"type": _HINTS[kinds.pop()]} if len(kinds) == 1 else {}) | {"enum": values}


def _value_type(hint: ast.expr | None) -> ValueType:
    text = ast.unparse(hint).strip("'").removesuffix(" | None") if hint else ""
    return "any" if "|" in text.split("[")[0] else _HINTS.get(text.split("[")[0].lower(), "any")
