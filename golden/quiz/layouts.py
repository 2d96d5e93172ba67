"""From the layouts in which questions are published to our own: a question, lettered options and accepted keys.

What could be read in two ways is refused, with the option that decides it.
"""

import ast
import json
import random
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any, Literal

from blocks.support.errors import SetOption, TeachbackError
from blocks.support.grids import column_name
from blocks.support.tables import Record, Table, listed
from golden.quiz.answers import plain
from golden.quiz.sources import OPTION_COLUMN, Roles, as_text, is_empty, wording
from students.syntax import parse

AnswerIs = Literal["letter", "text", "index0", "index1"]

_HOW = {
    "letter": "letters",
    "text": "the options' own text",
    "index0": "positions that count from 0",
    "index1": "positions that count from 1",
}
_SHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!)")


@dataclass
class Entry:
    """One row of a file, on its way to being a question."""

    place: str  # its file and line
    record: Record
    text: str
    keys: list[str]  # all that are accepted; for a choice, all that must be chosen
    options: dict[str, str] = field(default_factory=dict)
    lettered: bool = False  # whether its keys are known to be its options' letters


@contextmanager
def at(place: str) -> Iterator[None]:
    """Put a file and a line before the cause of any error in the block."""
    try:
        yield
    except TeachbackError as error:
        raise error.within(place) from error


def entries(table: Table, roles: Roles, answer_is: AnswerIs | None) -> tuple[list[Entry], list[str]]:
    """Return the table's rows in our layout, and a sentence on each thing that was inferred."""
    cells = [record.get(name) for _, record in table.rows for name in roles["answer"]]
    in_lists = all(isinstance(cell, str) and re.fullmatch(r"""(?s)\[\s*["'].*["']\s*\]""", cell) for cell in cells)
    found, notes = [], []
    for number, record in table.rows:
        with at(table.place(number)):
            found.append(_entry(table.place(number), record, roles, in_lists))
    if roles["wrong"] or tuple(roles["answer"]) == ("mc1_targets",):
        notes.append("The right and the wrong answers are shuffled into options.")
    if unlettered := [entry for entry in found if entry.options and entry.keys and not entry.lettered]:
        notes += _letter_keys(unlettered, answer_is)
    return found, notes


def parsed(cell: Any) -> Any:
    """Return the list or the object that stands in a cell, as JSON or as Python prints it, or else the cell."""
    if isinstance(cell, str) and cell.strip()[:1] + cell.strip()[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        if re.search(r"""(?<=['"])\s+(?=['"])""", cell) and "," not in re.sub(r"'[^']*'|\"[^\"]*\"", "", cell):
            raise TeachbackError("its list has no commas, as NumPy prints one. Give it as a JSON list.")
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return json.loads(json.dumps(ast.literal_eval(parse(cell.strip(), "eval"))))
    return cell


def _entry(place: str, record: Record, roles: Roles, in_lists: bool) -> Entry:
    entry = Entry(place, record, wording(record, roles), [])
    if tuple(roles["answer"]) == ("mc1_targets",):
        return _shuffled(entry, _targets(parsed(record.get("mc1_targets"))))
    cells = [record.get(name) for name in roles["answer"]]
    entry.keys = list(dict.fromkeys(key for cell in cells for key in _keys(parsed(cell) if in_lists else cell)))
    for key in filter(_SHEET_ERROR.fullmatch, entry.keys):
        raise TeachbackError(f"its answer is {key}, which is a spreadsheet's error.")
    if wrong := [text for name in roles["wrong"] for text in _wrong(name, record.get(name))]:
        return _shuffled(entry, [*((key, True) for key in entry.keys), *((text, False) for text in wrong)])
    labels, texts = _options(record, roles)
    entry.options = _lettered(texts)
    if labels and all(label.isalpha() for label in labels):
        entry.options = dict(zip(labels, entry.options.values(), strict=True))
    # The file's own labels leave no doubt, and nor does a key that names its option's column.
    letters = dict(zip(labels, entry.options, strict=False))
    headings = dict(zip(roles["options"], entry.options, strict=False)) if len(roles["options"]) > 1 else {}
    known = [letters.get(key) or (len(key) > 2 and headings.get(column_name(key))) for key in entry.keys]
    if all(known):
        entry.keys, entry.lettered = list(map(str, known)), True
    return entry


def _keys(cell: Any) -> list[str]:
    """A cell's accepted answers: one, a list, SQuAD's `text`, or TriviaQA's `value` and `aliases`."""
    if isinstance(cell, dict):
        parts = {column_name(key): value for key, value in cell.items()}
        if known := [parts[key] for key in ("text", "value", "aliases") if key in parts]:
            return _keys(known)
    if isinstance(cell, list):
        return [key for one in cell for key in _keys(one)]
    return [] if is_empty(cell) else [as_text(cell)]


def _wrong(name: str, cell: Any) -> list[str]:
    """A column with a plural name holds several: as a list, or with bars or semicolons between them."""
    if name.endswith("s") and isinstance(cell := parsed(cell), str):
        cell = _split_at_bars(cell) if "|" in cell else cell.split(";")
    return _keys(cell)


def _options(record: Record, roles: Roles) -> tuple[list[str], list[Any]]:
    """The file's own labels if it has any, and the options' texts."""
    if len(names := roles["options"]) > 1:
        texts = [record.get(name) for name in names]
        while texts and is_empty(texts[-1]):
            texts.pop()
        labels = [match[1].upper() for name in names if (match := OPTION_COLUMN.fullmatch(name)) and match[1]]
        return labels[: len(texts)] if len(set(labels)) == len(names) else [], texts
    nested = record.get(roles["question"][0])
    given = nested.get("choices") if isinstance(nested, dict) else parsed(record.get(names[0])) if names else None
    if is_empty(given):
        return [], []
    if isinstance(given, dict) and {"label", "text"} <= given.keys():
        if not all(isinstance(given[key], list) for key in ("label", "text")) or len(given["label"]) != len(
            given["text"]
        ):
            raise TeachbackError("its options' labels and texts are not two lists of one length.")
        return list(map(as_text, given["label"])), given["text"]
    if isinstance(given, dict):
        return list(map(as_text, given)), list(given.values())
    if isinstance(given, list) and all(isinstance(one, dict) and {"label", "text"} <= one.keys() for one in given):
        return [as_text(one["label"]) for one in given], [one["text"] for one in given]
    return [], given if isinstance(given, list) else _split_at_bars(as_text(given))


def _lettered(texts: Sequence[Any]) -> dict[str, str]:
    if len(texts) > len(ascii_uppercase) or any(map(is_empty, texts)):
        raise TeachbackError(
            "there must be at most 26 options, and none empty. If one holds a |, give them as a JSON list."
        )
    return dict(zip(ascii_uppercase, map(as_text, texts), strict=False))


def _split_at_bars(cell: str) -> list[str]:
    """A bar within brackets, as in P(X|Y), is part of its option."""
    pieces: list[str] = []
    for piece in cell.split("|"):
        if pieces and sum(map(pieces[-1].count, "([{")) > sum(map(pieces[-1].count, ")]}")):
            pieces[-1] += f"|{piece}"
        else:
            pieces.append(piece)
    return pieces


def _targets(targets: Any) -> list[tuple[Any, Any]]:
    """TruthfulQA's options, each with whether it is right."""
    if not isinstance(targets, dict):
        raise TeachbackError("its mc1_targets is not an object.")
    in_lists = all(isinstance(targets.get(key), list) for key in ("choices", "labels"))
    pairs = zip(targets["choices"], targets["labels"], strict=False) if in_lists else targets.items()
    return [(text, right) for text, right in pairs if text or right]


def _shuffled(entry: Entry, pairs: list[tuple[Any, Any]]) -> Entry:
    """Give the entry these options, each with whether it is right, in an order that depends on its question alone."""
    random.Random(entry.text).shuffle(pairs)
    entry.options, entry.lettered = _lettered([text for text, _ in pairs]), True
    entry.keys = [letter for letter, (_, right) in zip(entry.options, pairs, strict=True) if right]
    return entry


def _letter_keys(found: Sequence[Entry], answer_is: AnswerIs | None) -> list[str]:
    """Replace each entry's keys with its options' letters. It returns a note if the keys were not letters."""
    if not (how := answer_is or _how_answers_are_given(found)):
        return []
    for entry in found:
        if (letters := _letters(entry, how)) is None:
            given = as_text(entry.keys)
            raise TeachbackError(f"{entry.place}: its answer {given!r} is not among its options, read as {_HOW[how]}.")
        entry.keys = list(letters)
    return [f"The answers are read as {_HOW[how]}."] * (how != "letter")


def _how_answers_are_given(found: Sequence[Entry]) -> AnswerIs | None:
    """The one way to read the keys that fits every row. With none, each key is later read by itself or refused."""
    ways: tuple[AnswerIs, ...] = ("letter", "text", "index0", "index1")
    readings = {how: [_letters(entry, how) for entry in found] for how in ways}
    fitting = [how for how in ways if None not in readings[how]]
    for entry, *letters in zip(found, *(readings[how] for how in fitting), strict=True):
        if len(set(letters)) > 1:
            choices = " or ".join(_HOW[how] for how in fitting)
            cause = f"{entry.place}: the answers, such as {as_text(entry.keys)!r}, could be {choices}."
            raise TeachbackError(cause, SetOption("answer_is", " or ".join(fitting)))
    if not fitting and (numbered := [entry for entry in found if entry.keys[0].isdecimal()]):
        cause = f"{numbered[0].place}: the answers are neither all positions nor all options' text."
        raise TeachbackError(cause, SetOption("answer_is", listed(ways).replace(" and ", " or ")))
    return fitting[0] if fitting else None


def _letters(entry: Entry, how: AnswerIs) -> tuple[str, ...] | None:
    letters = [_letter(key, entry.options, how) for key in entry.keys]
    return None if None in letters else tuple(filter(None, letters))


def _letter(key: str, options: dict[str, str], how: AnswerIs) -> str | None:
    if how == "letter":
        letters = re.split(r"[\s,;]+", key.upper().strip("()."))
        return ", ".join(letters) if set(letters) <= options.keys() else None
    if how == "text":  # by the very text first, since CO is not Co
        same = [letter for letter, text in options.items() if text == key]
        return next(iter(same or (letter for letter, text in options.items() if plain(text) == plain(key))), None)
    place = int(key) - (how == "index1") if key.isdecimal() and len(key) < 3 else -1
    return list(options)[place] if 0 <= place < len(options) else None
