"""Reading the user's questions and answers from CSV or JSON Lines."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from string import ascii_uppercase
from typing import Any, cast, get_args

from blocks.errors import TeachbackError
from blocks.files import digest, read_json_lines, slip, suggest
from blocks.tables import read_rows
from golden.quiz.answers import chosen, plain
from golden.quiz.benchmark import PLAIN_NUMBER, TRUE_OR_FALSE, Question, Scoring

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")
_REQUIRED, _OPTIONAL = ("question", "answer"), ("scoring", "options", "choices", "tolerance")
_OPTION = re.compile(r"(?:option|choice)?[ _]?([a-z])")

Record = dict[str, Any]


def read_questions(path: Path, scoring: Scoring | None = None, *, refuse_slips: bool = False) -> list[Question]:
    """`scoring` is for records that name none and have no options.

    Unknown keys are ignored, except that `refuse_slips` refuses one that looks like an optional key mistyped.
    """
    records = read_rows(path, _REQUIRED) if path.suffix.lower() in SUFFIXES[:2] else _lines(path)
    questions: list[Question] = []
    lines: dict[str, int] = {}
    for line, record in records:
        try:
            if fault := _key_fault(tuple(record), refuse_slips):
                raise ValueError(fault)
            question = _question(record, scoring)
        except ValueError as error:
            raise TeachbackError(f"{path}, line {line}: {error}") from error
        if lines.setdefault(question.id, line) != line:
            what = "id" if _text(record.get("id")) else "question"
            raise TeachbackError(f"{path}, line {line}: line {lines[question.id]} has the same {what}.")
        questions.append(question)
    if not questions:
        raise TeachbackError(f"{path} holds no questions.")
    # If any has several right options all say that they may, or the wording would give the count away.
    several = any(len(chosen(q.answer, q.options)) > 1 for q in questions if q.scoring == "choice")
    return [replace(q, several=several and q.scoring == "choice" and q.options != TRUE_OR_FALSE) for q in questions]


@lru_cache
def _key_fault(keys: tuple[str, ...], refuse_slips: bool) -> str | None:
    unknown = set(keys) - {*_REQUIRED, *_OPTIONAL}
    for key in _REQUIRED + _OPTIONAL * refuse_slips:
        if key not in keys and (advice := slip(key, unknown, 0.6 if key in _REQUIRED else 0.85)):
            return f"there is no {key}.{advice}"
    return None


def _question(record: Record, default: Scoring | None) -> Question:
    text, answer, options = _text(record.get("question")), _text(record.get("answer")), _options(record)
    if not text:
        raise ValueError("there is no question.")
    scoring = _text(record.get("scoring")).lower() or ("choice" if options else default or "exact")
    if scoring not in get_args(Scoring):
        raise ValueError(f"unknown scoring {scoring!r}. {suggest(scoring, list(get_args(Scoring)))}")
    if scoring == "choice" and not options and plain(answer) in TRUE_OR_FALSE:
        options, answer = TRUE_OR_FALSE, plain(answer)
    if scoring != "choice" and options:
        raise ValueError(f"it has options, but its scoring is {scoring}.")
    given = record.get("answer")
    if scoring == "choice" and type(given) is int:
        raise ValueError(f"the answer {given} could be a position or an option's text. Give the option's letter.")
    if scoring != "choice" and isinstance(given, list) and len(given) > 1:
        raise ValueError("the answer is a list. Give one answer, or options to choose from.")
    tolerance = _text(record.get("tolerance")) or "0"
    if not PLAIN_NUMBER.fullmatch(tolerance) or Decimal(tolerance) < 0:
        raise ValueError(f"the tolerance {tolerance!r} is not a plain number from 0 up. Write it like 0.01.")
    if scoring == "numeric":
        answer = answer.replace("−", "-")
    id = _text(record.get("id")) or digest(repr((" ".join(text.split()), options)))[:8]
    question = Question(id, text, answer, cast(Scoring, scoring), options, True, Decimal(tolerance))
    if fault := question.fault():
        raise ValueError(fault[0].lower() + fault[1:])
    return question


def _options(record: Record) -> dict[str, str]:
    given = record.get("options") or record.get("choices")
    if isinstance(given, dict):
        return {key.strip(): _text(text) for key, text in given.items()}
    if given:
        texts = [_text(text) for text in (given if isinstance(given, list) else _text(given).split("|"))]
        if len(texts) > len(ascii_uppercase) or not all(texts):
            raise ValueError("there must be at most 26 options, and none empty.")
        return dict(zip(ascii_uppercase, texts, strict=False))
    columns = {match[1].upper(): _text(text) for name, text in record.items() if (match := _OPTION.fullmatch(name))}
    return {key: text for key, text in sorted(columns.items()) if text} if "A" in columns else {}


def _text(value: Any) -> str:
    if isinstance(value, dict):
        raise ValueError("a value is an object, where text was expected.")
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return text.replace("\N{NO-BREAK SPACE}", " ").encode(errors="replace").decode().strip()


def _lines(path: Path) -> Iterator[tuple[int, Record]]:
    for line, record in read_json_lines(path):
        if not isinstance(record, dict):
            raise TeachbackError(f"{path}, line {line}: expected an object with a question and an answer.")
        yield line, {key.strip().lower(): value for key, value in record.items()}
