"""From the layouts in which questions are published to our own: a question, lettered options, a key and its scoring.

What could be read in two ways is refused, with the option that decides it.
"""

import ast
import datetime
import json
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import Any, Literal

from blocks.support.files import slip, suggest
from blocks.support.tables import _name
from golden.quiz.answers import plain
from golden.quiz.benchmark import PLAIN_NUMBER, TRUE_OR_FALSE
from golden.quiz.final import boxes
from golden.quiz.sources import NAMES, Numbered, Record, as_text

AnswerIs = Literal["letter", "text", "index0", "index1"]

_OPTION_COLUMN = re.compile(r"(?:(?:option|choice)_?|op)?([a-z])|(?:option|choice)_?(\d{1,2})")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_HOW = {
    "letter": "letters",
    "text": "the options' own text",
    "index0": "positions that count from 0",
    "index1": "positions that count from 1",
}


class Misfit(ValueError):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(reason)
        self.line = line


def standardise(
    records: Sequence[Numbered], columns: Mapping[str, str], answer_is: AnswerIs | None, scoring: str | None
) -> tuple[list[Numbered], list[str]]:
    """The records in our layout, and a sentence on each thing that was inferred."""
    roles = _roles(records[0][0], {key for _, record in records for key in record}, columns)
    notes = [f"The {role} is read from “{name}”." for role, name in roles.items() if role != name or role == "context"]
    rows = []
    for line, record in records:
        try:
            rows.append((line, _row(record, roles)))
        except ValueError as error:
            raise Misfit(line, str(error)) from error
    if "mc1_targets" in roles.values():
        notes.append("The options are shuffled, since the file always lists the right one first.")
    if unlettered := [(line, row) for line, row in rows if row["options"] and not row.get("lettered")]:
        notes += _letter_keys(unlettered, answer_is)
    unscored = [row for _, row in rows if not row["options"] and not str(row.get("scoring") or "").strip()]
    for row in (row for _, row in rows if not row["options"]):
        _take_key(row, scoring)
    if not scoring and unscored:
        counts = Counter(row["scoring"] for row in unscored).most_common()
        notes.append(f"Scoring, inferred from the keys: {', '.join(f'{kind} for {n:,}' for kind, n in counts)}.")
    return rows, notes


def _roles(line: int, present: set[str], columns: Mapping[str, str]) -> dict[str, str]:
    for role, name in columns.items():
        if role not in NAMES:
            raise Misfit(line, f"a column cannot be the {role!r}. {suggest(role, list(NAMES))}")
        if _name(name) not in present and name:
            raise Misfit(line, f"there is no column {name!r}. {suggest(name, sorted(present))}")
    usual = {role: next((name for name in names if name in present), "") for role, names in NAMES.items()}
    roles = {role: _name(name) for role, name in (usual | dict(columns)).items() if name}
    for role in ("question", "answer"):
        if role not in roles:
            advice = slip(role, present - set(roles.values())) or f" Name its column with --column {role}=NAME."
            raise Misfit(line, f"there is no {role}.{advice}")
    return roles


def _row(record: Record, roles: Mapping[str, str]) -> Record:
    row = {role: record.get(name) for role, name in roles.items()}
    row |= {key: record[key] for key in ("scoring", "tolerance") if key in record}
    if isinstance(row["answer"], datetime.date | datetime.time):
        raise ValueError("its answer is a date, which is what a spreadsheet makes of 3/4. Format the column as text.")
    if isinstance(nested := row["question"], dict) and "stem" in nested:  # as in ARC's own files
        row |= {"question": nested["stem"], "options": nested.get("choices")}
    if (context := row.pop("context", None)) and row["question"]:
        if not isinstance(context, str):
            raise ValueError(f"its {roles['context']} is not text. Leave it out with --column context=")
        row["question"] = f"{context.strip()}\n\n{row['question']}"
    labels, texts = _options(_parsed(row.get("options")), record)
    if roles["answer"] == "mc1_targets":
        texts, row["answer"] = _shuffled(_parsed(row["answer"]), str(row["question"]))
        labels = list(ascii_uppercase[: len(texts)])
    if len(texts) > len(ascii_uppercase) or any(text is None or not str(text).strip() for text in texts):
        raise ValueError(
            "there must be at most 26 options, and none empty. If one holds a |, give them as a JSON list."
        )
    row["options"] = dict(zip(ascii_uppercase, texts, strict=False))
    if labels:  # the file's own labels leave no doubt
        letters = dict(zip(labels, ascii_uppercase, strict=False))
        if all(label.isalpha() for label in labels):
            row["options"] = dict(zip(labels, texts, strict=True))
            row["lettered"] = str(row["answer"]).strip() in labels
        elif str(row["answer"]).strip() in letters:
            row |= {"answer": letters[str(row["answer"]).strip()], "lettered": True}
    return row


def _parsed(cell: Any) -> Any:
    """A list or an object that stands in a cell, as JSON or as Python prints it."""
    if isinstance(cell, str) and cell.strip()[:1] + cell.strip()[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        if re.search(r"""(?<=['"])\s+(?=['"])""", cell) and "," not in re.sub(r"'[^']*'|\"[^\"]*\"", "", cell):
            raise ValueError("its options have no commas between them, as NumPy prints them. Give them as a JSON list.")
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
            return ast.literal_eval(cell.strip())
    return cell


def _options(given: Any, record: Record) -> tuple[list[str], list[Any]]:
    """The file's own labels if it has any, and the options' texts."""
    if isinstance(given, dict):
        labels, texts = (
            (given["label"], given["text"]) if {"label", "text"} <= given.keys() else (given, given.values())
        )
        return [str(label).strip() for label in labels], list(texts)
    if (
        isinstance(given, list)
        and given
        and all(isinstance(one, dict) and {"label", "text"} <= {*one} for one in given)
    ):
        return [str(one["label"]).strip() for one in given], [one["text"] for one in given]
    if given:
        return [], given if isinstance(given, list) else _split_at_bars(str(given))
    found = {m[1] or int(m[2]): text for name, text in record.items() if (m := _OPTION_COLUMN.fullmatch(name))}
    keys = sorted(key for key in found if isinstance(key, int)) or sorted(map(str, found)) * ("a" in found)
    texts = [found[key] for n, key in enumerate(keys) if isinstance(key, int) or key == ascii_uppercase[n].lower()]
    while texts and not str("" if texts[-1] is None else texts[-1]).strip():
        texts.pop()
    return list(ascii_uppercase[: len(texts)]) * isinstance(keys and keys[0], str), texts


def _split_at_bars(cell: str) -> list[str]:
    """A bar within brackets, as in P(X|Y), is part of its option."""
    pieces: list[str] = []
    for piece in cell.split("|"):
        if pieces and sum(map(pieces[-1].count, "([{")) > sum(map(pieces[-1].count, ")]}")):
            pieces[-1] += f"|{piece}"
        else:
            pieces.append(piece)
    return pieces


def _shuffled(targets: Any, question: str) -> tuple[list[str], str]:
    """TruthfulQA's options, in an order that depends on the question alone, and the right one's letter."""
    if not isinstance(targets, dict):
        raise ValueError("its mc1_targets is not an object.")
    listed = {"choices", "labels"} <= targets.keys()
    pairs = list(zip(targets["choices"], targets["labels"], strict=True) if listed else targets.items())
    pairs = [(text, right) for text, right in pairs if text or right]
    random.Random(question).shuffle(pairs)
    right = (letter for letter, (_, label) in zip(ascii_uppercase, pairs, strict=False) if label)
    return [text for text, _ in pairs], ", ".join(right)


def _letter_keys(rows: Sequence[Numbered], answer_is: AnswerIs | None) -> list[str]:
    """Replace each row's key with its option's letter. It returns a note if the keys were not letters."""
    if not (how := answer_is or _how_answers_are_given(rows)):
        return []
    for line, row in rows:
        if (letter := _letter(row, how)) is None:
            raise Misfit(line, f"its answer {row['answer']!r} is not among its options, read as {_HOW[how]}.")
        row["answer"] = letter
    return [f"The answers are read as {_HOW[how]}."] * (how != "letter")


def _how_answers_are_given(rows: Sequence[Numbered]) -> AnswerIs | None:
    """The one way to read the keys that fits every row. With none, each key is later read by itself or refused."""
    ways: tuple[AnswerIs, ...] = ("letter", "text", "index0", "index1")
    readings = {how: [_letter(row, how) for _, row in rows] for how in ways}
    fitting = [how for how in ways if None not in readings[how]]
    for (line, row), *letters in zip(rows, *(readings[how] for how in fitting), strict=True):
        if len(set(letters)) > 1:
            choices = " or ".join(f"{_HOW[how]} (--answer-is {how})" for how in fitting)
            raise Misfit(line, f"the answers, such as {row['answer']!r}, could be {choices}.")
    if not fitting and (numbered := [(n, row) for n, row in rows if as_text(row["answer"]).isdecimal()]):
        raise Misfit(
            numbered[0][0], "the answers are neither all positions nor all options' text. Say with --answer-is."
        )
    return fitting[0] if fitting else None


def _letter(row: Record, how: AnswerIs) -> str | None:
    options, answer = row["options"], as_text(row["answer"])
    if how == "letter":
        letters = re.split(r"[\s,;]+", answer.upper().strip("()."))
        return ", ".join(letters) if set(letters) <= options.keys() else None
    if how == "text":
        return next((letter for letter, text in options.items() if plain(as_text(text)) == plain(answer)), None)
    place = int(answer) - (how == "index1") if answer.isdecimal() and len(answer) < 3 else -1
    return list(options)[place] if 0 <= place < len(options) else None


def _take_key(row: Record, scoring: str | None) -> None:
    """Cut a worked solution down to its result, and give the row a scoring if it has none."""
    if isinstance(row["answer"], dict | list):
        row["scoring"] = row.get("scoring") or scoring or "exact"
        return
    key = as_text(row["answer"])
    _, marked, result = key.rpartition("####")
    boxed = [] if marked else boxes(key)
    key = result.strip() if marked else boxed[-1][1] if boxed else key
    if _THOUSANDS.fullmatch(key) and (marked or boxed or key.count(",") > 1 or "." in key):
        key = key.replace(",", "")
    if PLAIN_NUMBER.fullmatch(key.replace("−", "-")):
        inferred = "exact" if re.match(r"0\d", key) else "numeric"
    elif re.fullmatch(r"-?\d+,\d+", key):  # a thousands or a decimal comma, which only the user can tell
        inferred = "numeric"
    elif boxed or re.search(r"\\[a-z]{2,}|\^|\A-?\d+/\d+\Z", key):
        inferred, key = "math", key.strip("$")
    else:
        inferred = "choice" if plain(key) in TRUE_OR_FALSE else "exact"
    row |= {"answer": key, "scoring": str(row.get("scoring") or "").strip() or scoring or inferred}
