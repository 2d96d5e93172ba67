"""A tool's schema, read from its method's source."""

import ast

from students.types import Parameter, Tool, ValueType

_HINTS: dict[str, ValueType] = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}


def tool_of(method: ast.FunctionDef) -> Tool:
    """Monty keeps no docstrings or hints, so they are read from the syntax tree."""
    positional = method.args.args[1:]
    required = [n < len(positional) - len(method.args.defaults) for n in range(len(positional))]
    required += [default is None for default in method.args.kw_defaults]
    parameters = tuple(
        Parameter(name=argument.arg, type=_value_type(argument.annotation), required=needed)
        for argument, needed in zip(positional + method.args.kwonlyargs, required, strict=True)
    )
    return Tool(
        name=method.name, description=" ".join((ast.get_docstring(method) or "").split()), parameters=parameters
    )


def _value_type(hint: ast.expr | None) -> ValueType:
    text = ast.unparse(hint).strip("'").removesuffix(" | None") if hint else ""
    return "any" if "|" in text.split("[")[0] else _HINTS.get(text.split("[")[0].lower(), "any")
