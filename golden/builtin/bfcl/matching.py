"""Whether calls are the ones that BFCL expects, by the rules of its own checker.

A key lists the accepted values of each argument. An empty string among them means that it may be left out.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

Function = Mapping[str, Any]  # its name, description and parameters, as BFCL gives them
Key = Mapping[str, Mapping[str, list[Any]]]  # one function's name, with the accepted values by argument

_TYPES = {"integer": int, "float": float, "boolean": bool, "array": list, "tuple": list, "dict": dict}  # or else str


def are_expected(
    calls: Sequence[tuple[str, dict[str, Any]]], keys: Sequence[Key], functions: Sequence[Function]
) -> bool:
    """In any order. Each key takes the first call left that fits it."""
    left = list(calls)
    for name, accepted in (pair for key in keys for pair in key.items()):
        function = next((function for function in functions if function["name"] == name), None)
        fitting = (
            n for n, call in enumerate(left) if function and call[0] == name and _fits(call[1], accepted, function)
        )
        if (place := next(fitting, None)) is None:
            return False
        del left[place]
    return not left


def example(accepted: Mapping[str, list[Any]], function: Function) -> dict[str, Any]:
    """Arguments that a key accepts, if any does."""
    schemas, required = function["parameters"]["properties"], function["parameters"].get("required", ())
    arguments = {}
    for name, values in accepted.items():
        if name in schemas and (name in required or "" not in values):
            candidates = [form for value in values for form in (_first_choices(value), value)]
            arguments[name] = next((one for one in candidates if _accepts(one, schemas[name], values)), None)
    return arguments


def _first_choices(value: Any) -> Any:
    """Within an object, each field lists its accepted values too."""
    if isinstance(value, list):
        return [_first_choices(one) if isinstance(one, dict) else one for one in value]
    if isinstance(value, dict):
        return {name: own[0] for name, own in value.items() if isinstance(own, list) and own and "" not in own}
    return value


def _fits(arguments: Mapping[str, Any], accepted: Mapping[str, list[Any]], function: Function) -> bool:
    schemas = function["parameters"]["properties"]
    needed = {*function["parameters"].get("required", ()), *(name for name in accepted if "" not in accepted[name])}
    if not needed <= arguments.keys() <= schemas.keys() & accepted.keys():
        return False
    return all(_accepts(value, schemas[name], accepted[name]) for name, value in arguments.items())


def _accepts(value: Any, schema: Mapping[str, Any], accepted: list[Any]) -> bool:
    """A key whose type is not the schema's stands for a variable, and must be matched exactly."""
    declared, keyed = _TYPES.get(schema["type"], str), _type_of(accepted)
    inner = _TYPES.get(schema.get("items", {}).get("type"), str) if declared is list else None
    value = float(value) if declared is float and type(value) is int and abs(value) < 1e300 else value
    well_typed = type(value) is declared and (inner is None or any(_holds(value, inner, one) for one in accepted))
    if not well_typed or keyed not in (None, declared):
        return (well_typed or type(value) is keyed) and value in accepted
    if declared is dict:
        return any(_same_object(value, one) for one in accepted)
    if inner is dict:
        return any(len(one) == len(value) and all(map(_same_object, value, one)) for one in accepted)
    if declared is list:
        return any(isinstance(one, list | str) and [*map(_loose, one)] == [*map(_loose, value)] for one in accepted)
    return _loose(value) in map(_loose, accepted)


def _holds(items: Any, inner: type, option: Any) -> bool:
    return not isinstance(option, list) or all(type(item) in (inner, _type_of(option)) for item in items)


def _same_object(value: Any, accepted: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(accepted, dict):
        return False
    listed = {name: own if isinstance(own, list | str) else [] for name, own in accepted.items()}
    if not {name for name, own in listed.items() if "" not in own} <= value.keys() <= listed.keys():
        return False
    return all(_loose(own) in map(_loose, listed[name]) for name, own in value.items())


def _type_of(accepted: list[Any]) -> type | None:
    return next((type(value) for value in accepted if value != ""), None)


def _loose(value: Any) -> Any:
    """Text without case, spaces and some punctuation. Any other value is left as it is."""
    return re.sub(r"[ ,./_*^-]", "", value).lower().replace("'", '"') if isinstance(value, str) else value
