"""What an Input block promises of its values: a type, choices, and whether it may be left out."""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from blocks.kinds import INPUT_TYPES
from blocks.project import Block
from blocks.support.errors import TeachbackError

Choice = str | int | float | bool

_HINTS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "dict"}
_SCALARS: dict[str, tuple[type, ...]] = {"integer": (int,), "number": (int, float), "boolean": (bool,)}
_CHOICE = re.compile(r'\s*(?:("(?:[^"\\]|\\.)*")[^\S\n]*(?=[,\n]|\Z)|([^,\n]*))[,\n]?')


@dataclass(frozen=True)
class InputType:
    """The values that one input of a tool takes. The choices of a list are those of its items."""

    type: str = ""  # a key of `INPUT_TYPES`; empty if the author chooses it
    choices: tuple[Choice, ...] = ()
    optional: bool = False

    @property
    def stated(self) -> bool:
        """Whether the block says anything of its values. If so, an input that is not optional is required."""
        return self != InputType()

    def schema(self) -> dict[str, Any]:
        """Return the type and the choices as JSON Schema."""
        item = self.type.removesuffix("[]")
        schema = ({"type": item} if item else {}) | ({"enum": list(self.choices)} if self.choices else {})
        return schema if item == self.type else {"type": "array", "items": schema}

    def parameter(self, name: str) -> str:
        """Return the input as a Python signature has it, such as `hour: int | None = None`."""
        item = self.type.removesuffix("[]")
        hint = f"Literal[{', '.join(map(repr, self.choices))}]" if self.choices else _HINTS.get(item, "...")
        hint = hint if item == self.type else f"list[{hint}]"
        return f"{name}: {hint}" + " | None = None" * self.optional

    def describe(self) -> str:
        """Return the spec's words for it, such as `whole number, one of 1, 2; optional`."""
        choices = ", ".join(json.dumps(choice, ensure_ascii=False) for choice in self.choices)
        among = choices and f"{'each ' * self.type.endswith('[]')}one of {choices}"
        values = ", ".join(filter(None, (self.type and INPUT_TYPES[self.type].lower(), among)))
        return "; ".join(filter(None, (values, "optional" * self.optional)))


def input_type(block: Block) -> InputType:
    """Read an Input block. Choices with no type are text. Raises `TeachbackError` if they do not fit the type."""
    kind, words = block.value("type"), _split(block.value("choices"))
    kind = kind if kind and kind in INPUT_TYPES else "string" if words else ""
    choices = dict.fromkeys(_choice(word, kind.removesuffix("[]")) for word in words)
    return InputType(kind, tuple(choices), block.value("optional") == "yes")


def write_choices(choices: Iterable[Choice]) -> str:
    """Return the text of a Choices field. A choice is quoted where it would otherwise be read differently."""

    def written(choice: Choice) -> str:
        plain = isinstance(choice, str) and choice == choice.strip() and re.fullmatch(r'[^,"\n]+', choice)
        return str(choice) if plain else json.dumps(choice, ensure_ascii=False)

    return ", ".join(map(written, choices))


def _split(text: str) -> list[str]:
    try:
        words = [
            json.loads(quoted) if quoted else bare.strip() for quoted, bare in _CHOICE.findall(text) if quoted or bare
        ]
        "".join(words).encode()
    except ValueError as error:
        raise TeachbackError("a choice in quotes is written as in JSON, with \\\\ for a backslash.") from error
    return words


def _choice(word: str, kind: str) -> Choice:
    if kind == "string":
        return word
    if kind not in _SCALARS:
        raise TeachbackError("only text, numbers, true or false, and lists of those can have choices.")
    try:
        value: Choice = json.loads(word.lower())
    except (ValueError, RecursionError):
        value = word
    if type(value) not in _SCALARS[kind] or (isinstance(value, float) and not math.isfinite(value)):
        raise TeachbackError(f"the choice “{word[:40]}” does not fit the type, {INPUT_TYPES[kind].lower()}.")
    return value
