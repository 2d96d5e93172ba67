"""Going through a JSON value, however deep it is."""

from collections.abc import Iterator
from typing import Any


def parts(value: Any) -> Iterator[Any]:
    """Yield the value, and then every value within it."""
    yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts(inner)


def leaves(value: Any) -> Iterator[Any]:
    """Yield the values that hold no others."""
    return (part for part in parts(value) if not isinstance(part, dict | list))


def objects_in(value: Any) -> Iterator[dict[str, Any]]:
    return (part for part in parts(value) if isinstance(part, dict))
