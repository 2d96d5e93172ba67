"""Reading a file's text as JSON, JSON Lines or YAML, and picking values out of a document of unknown shape."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import yaml

from blocks.support.errors import TeachbackError
from blocks.support.files import json_lines, parse_json

MAX_YAML = 3_000_000  # characters; YAML is read a hundred times slower than JSON
MAX_YAML_VALUES = 1_000_000  # with its aliases written out


class _Loader(yaml.SafeLoader):
    """Reads YAML 1.2's scalars, as OpenAPI asks: `no`, `12:30` and `2024-01-01` are text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}


for _tag, _pattern in {
    "null": "null|Null|NULL|~|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]*)?([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)


def parse_document(text: str, origin: str) -> Any:
    """Return the file's value. JSON Lines gives a list with an entry for each line."""
    if origin.lower().endswith((".yaml", ".yml")):
        return _parse_yaml(text, origin)
    if re.match(r"\s*(?:\{.*\}|\[.*\])[^\S\n]*\n\s*\S", text):
        return [value for _, value in json_lines(text, origin)]
    return parse_json(text, origin)


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def prose(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""


def _parse_yaml(text: str, origin: str) -> Any:
    if len(text) > MAX_YAML:
        raise TeachbackError(f"{origin} is larger than the limit of {MAX_YAML // 10**6} MB for YAML. Save it as JSON.")
    try:
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            raise TeachbackError(f"{origin} is empty.")
        if next(itertools.islice(_nodes(root), MAX_YAML_VALUES, None), None):
            raise TeachbackError(f"{origin} holds more than {MAX_YAML_VALUES:,} values, with its aliases written out.")
        return _as_json(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise TeachbackError(f"{origin}, line {line}: not valid YAML ({error.problem}).") from error
    except (yaml.YAMLError, ValueError) as error:
        raise TeachbackError(f"{origin} is not valid YAML ({str(error).splitlines()[0]}).") from error
    except RecursionError as error:
        raise TeachbackError(f"{origin} is nested too deeply.") from error


def _nodes(root: yaml.Node) -> Iterator[yaml.Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, yaml.CollectionNode):
            waiting += itertools.chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value


def _as_json(value: Any) -> Any:
    """Keys become text, since a response's status is usually written as a number."""
    if isinstance(value, dict):
        return {str(key): _as_json(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_as_json, value))
    return value if value is None or isinstance(value, int | float) else str(value)
