"""Going through a JSON value, however deep it is."""

from collections.abc import Iterator
from typing import Any


def parts(value: Any, keys: bool = False) -> Iterator[Any]:
    """Yield the value, and then every value within it. With `keys`, an object's keys come before its values."""
    yield value
    if isinstance(value, dict):
        value = [*(value if keys else ()), *value.values()]
    for inner in value if isinstance(value, list) else ():
        yield from parts(inner, keys)


def leaves(value: Any, keys: bool = False) -> Iterator[Any]:
    """Yield the values that hold no others."""
    return (part for part in parts(value, keys) if not isinstance(part, dict | list))


def objects_in(value: Any) -> Iterator[dict[str, Any]]:
    return (part for part in parts(value) if isinstance(part, dict))
