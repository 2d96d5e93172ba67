"""Reading users' files, and saying what is wrong with them."""

import difflib
import hashlib
import json
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from blocks.support.errors import TeachbackError

MAX_FILE_BYTES = 20_000_000
MAX_TOML_BYTES = 1_000_000

Model = TypeVar("Model", bound=BaseModel)

_FAULTS = {  # by pydantic's type of error
    "missing": "it is missing",
    "greater_than": "it must be more than {gt}",
    "greater_than_equal": "it must be at least {ge}",
    "less_than": "it must be less than {lt}",
    "less_than_equal": "it must be at most {le}",
    "too_short": "it needs at least {min_length}",
    "too_long": "it can have at most {max_length}",
    "string_too_short": "it must not be empty",
    "string_too_long": "it can have at most {max_length} characters",
    "string_pattern_mismatch": "it is too long, or has a character that is not allowed there",
    "extra_forbidden": "there is no such key",
    "int_parsing_size": "it is too large",
    "finite_number": "it must be a finite number",
    **dict.fromkeys(("int", "int_from_float"), "it must be a whole number"),
    **dict.fromkeys(("string", "path"), "it must be text"),
    **dict.fromkeys(("list", "tuple"), "it must be a list"),
    **dict.fromkeys(("dict", "model", "model_attributes"), "it must be a table of keys and values"),
    "float": "it must be a number",
    "bool": "it must be true or false",
}


class Strict(BaseModel):
    """A value read from a user's file. An unknown key is refused, with the key that was probably meant."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggest(str(key), list(cls.model_fields))}")
        return data


def suggest(word: str, choices: list[str]) -> str:
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(choices) or 'none'}."


def slip(wanted: str, given: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence to append, if one of the keys given looks like the missing one mistyped."""
    spellings = {key.lower(): key for key in given}
    close = difflib.get_close_matches(wanted, spellings, n=1, cutoff=cutoff)
    return f" Did you mean {wanted!r} where it says {spellings[close[0]]!r}?" if close else ""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    try:
        if path.stat().st_size > limit:
            raise TeachbackError(f"{path} is larger than the limit of {limit // 10**6} MB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TeachbackError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TeachbackError(f"{path} is not UTF-8 text (line {line}). Save it as UTF-8.") from error


def beside(file: Path, name: str | Path) -> Path:
    """A path that `file` names, made absolute."""
    return (file.parent / Path(name).expanduser()).resolve()


def parse_json(text: str, origin: str, first_line: int = 1, unique_keys: bool = False) -> Any:
    """With `unique_keys`, an object that has a key twice is refused, since one of its values would be lost."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            place = f"{origin}, line {first_line}" if "\n" not in text.strip() else origin
            raise TeachbackError(f"{place}: an object has the key {key[:60]!r} twice.")
        return found

    try:
        return json.loads(text, object_pairs_hook=unique if unique_keys else None)
    except json.JSONDecodeError as error:
        line, found = error.lineno + first_line - 1, text[error.pos : error.pos + 1]
        cause = f"{error.msg.removesuffix(' at')} at {repr(found) if found else 'the end'}"
        raise TeachbackError(f"{origin}, line {line}: not valid JSON ({cause}).") from error
    except ValueError as error:
        raise TeachbackError(f"{origin} holds a number with too many digits.") from error
    except RecursionError as error:
        raise TeachbackError(f"{origin} is nested too deeply.") from error


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    return json_lines(read_text(path), str(path))


def json_lines(text: str, origin: str, unique_keys: bool = False) -> Iterator[tuple[int, Any]]:
    """Yield the value on each line that is not blank, with the line's number."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() in ("[", "{"):
            raise TeachbackError(
                f"{origin}, line {number}: not valid JSON Lines, which has one whole record to a line."
            )
        if line.strip():
            yield number, parse_json(line, origin, number, unique_keys)


def read_toml(
    model: type[Model], path: Path, removed: Mapping[str, str] | None = None, given: Mapping[str, Any] | None = None
) -> Model:
    """Read a TOML file as a `model`, with the `given` values in place of its own.

    `removed` has the upgrade step for each former key, by its dotted path.
    """
    text = read_text(path, MAX_TOML_BYTES)
    try:
        data = tomllib.loads(text)
    except ValueError as error:
        unseen = " It holds no-break spaces, which TOML allows only in strings." * ("\N{NO-BREAK SPACE}" in text)
        raise TeachbackError(f"{path}: {error}.{unseen}") from error
    except RecursionError as error:
        raise TeachbackError(f"{path} is nested too deeply.") from error
    if steps := [f"{key} has been removed. {step}" for key, step in (removed or {}).items() if _holds(data, key)]:
        raise TeachbackError(f"{path}: {' '.join(steps)}")
    return validate(model, data | dict(given or {}), str(path))


def _holds(data: Any, dotted: str) -> bool:
    """Whether the key at this dotted path is set. In a list of tables, any one of them counts."""
    key, _, rest = dotted.partition(".")
    tables = [table for table in (data if isinstance(data, list) else [data]) if isinstance(table, dict)]
    return any(key in table and (not rest or _holds(table[key], rest)) for table in tables)


def validate(model: type[Model], data: Any, origin: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A list whose entries were refused is also "too short", which would only mislead.
        faults = [f for f in error.errors() if f["type"] != "too_short" or len(f["input"]) == f["ctx"]["actual_length"]]
        raise TeachbackError(f"{origin}: {'; '.join(map(_described, faults[:5]))}") from error


def plain_words(fault: Mapping[str, Any]) -> str:
    """Say what is wrong with one value that pydantic refused, without its terms of art."""
    kind, context = fault["type"], fault.get("ctx", {})
    if words := _FAULTS.get(kind) or _FAULTS.get(kind.removesuffix("_type").removesuffix("_parsing")):
        return words.format(**context)
    message: str = fault["msg"].removeprefix("Value error, ")
    return message.replace("Input should", "it must")


def _described(fault: Mapping[str, Any]) -> str:
    place, message = ".".join(map(str, fault["loc"])), plain_words(fault)
    context, keys = fault.get("ctx", {}), list(map(str, fault["input"])) if isinstance(fault["input"], dict) else []
    tag = context.get("discriminator", "").strip("'")
    if fault["type"] == "missing":
        message += f".{slip(str(fault['loc'][-1]), keys, 0.75)}"
    elif fault["type"] == "union_tag_not_found":
        message = f"it has no {tag}.{slip(tag, keys)}"
    elif fault["type"] == "union_tag_invalid":
        choices = context["expected_tags"].replace("'", "").split(", ")
        message = f"unknown {tag} {context['tag']!r}. {suggest(context['tag'], choices)}"
    return f"{place}: {message}" if place else message
