"""Reading the user's questions and answers from a file or a data set."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from string import ascii_uppercase
from typing import Any, cast, get_args

from blocks.support.errors import TeachbackError
from blocks.support.files import digest, slip, suggest
from blocks.support.tables import read_rows
from golden.quiz import sources
from golden.quiz.answers import chosen, plain
from golden.quiz.benchmark import PLAIN_NUMBER, TRUE_OR_FALSE, Question, Scoring
from golden.quiz.layouts import AnswerIs, Misfit, standardise
from golden.quiz.sources import Numbered, Record, as_text

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".xlsx", ".parquet")
_REQUIRED, _OPTIONAL = ("question", "answer"), ("scoring", "options", "choices", "tolerance")
_OPTION = re.compile(r"(?:option|choice)?[ _]?([a-z])")


@dataclass(frozen=True)
class _Reading:
    questions: list[Question]
    notes: list[str]  # what was inferred

    def as_stored(self) -> str:
        """JSON Lines in our own layout, from which nothing needs to be inferred again."""
        records = (
            {"id": q.id, "question": q.text, "answer": q.answer, "scoring": q.scoring, "tolerance": str(q.tolerance)}
            | ({"options": q.options} if q.options else {})
            for q in self.questions
        )
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def read_questions(path: Path, scoring: Scoring | None = None, *, refuse_slips: bool = False) -> list[Question]:
    """`scoring` is for records that name none and have no options. Without it, it is inferred from their keys.

    Unknown keys are ignored, except that `refuse_slips` refuses one that looks like an optional key mistyped.
    """
    return _read(path, sources.records(path, {}), scoring, refuse_slips=refuse_slips).questions


def _read(
    source: Path | str,
    records: list[Numbered],
    scoring: Scoring | None,
    columns: Mapping[str, str] | None = None,
    answer_is: AnswerIs | None = None,
    refuse_slips: bool = True,
) -> _Reading:
    if not records:
        raise TeachbackError(f"{source} holds no questions.")
    try:
        rows, notes = standardise(records, columns or {}, answer_is, scoring)
    except Misfit as misfit:
        raise TeachbackError(f"{source}, line {misfit.line}: {misfit}") from misfit
    for (line, record), (_, row) in zip(records, rows, strict=True):
        if refuse_slips and (fault := _slip(tuple(record), bool(row["options"]))):
            raise TeachbackError(f"{source}, line {line}: {fault}")
    questions, repeats = _questions(source, rows, scoring)
    if repeats:
        which = "; ".join(f"line {line} repeats line {first}" for line, first in repeats.items())
        notes.append(f"Rows that repeat an earlier one are left out: {len(repeats)}. {which.capitalize()}.")
    return _Reading(questions, notes)


def _read_stored(path: Path, scoring: Scoring | None) -> list[Question]:
    """An installed benchmark's file, in which nothing is inferred."""
    is_table = path.suffix.lower() in sources.TABLES
    return _questions(path, read_rows(path, _REQUIRED) if is_table else sources.objects(path), scoring)[0]


def _questions(
    source: Path | str, records: Iterable[Numbered], scoring: Scoring | None
) -> tuple[list[Question], dict[int, int]]:
    """The questions, and for each line that is left out as a repeat, the line that it repeats."""
    repeats: dict[int, int] = {}
    found: dict[str, tuple[int, Question]] = {}
    for line, record in records:
        try:
            question = _question(record, scoring)
        except ValueError as error:
            raise TeachbackError(f"{source}, line {line}: {error}") from error
        first, earlier = found.setdefault(question.id, (line, question))
        if earlier != question:
            what = "id" if _text(record.get("id")) else "question"
            raise TeachbackError(f"{source}, line {line}: line {first} has the same {what}.")
        if first != line:
            repeats[line] = first
    questions = [question for _, question in found.values()]
    # If any has several right options all say that they may, or the wording would give the count away.
    several = any(len(chosen(q.answer, q.options)) > 1 for q in questions if q.scoring == "choice")
    return [
        replace(q, several=several and q.scoring == "choice" and q.options != TRUE_OR_FALSE) for q in questions
    ], repeats


@lru_cache
def _slip(keys: tuple[str, ...], has_options: bool) -> str | None:
    unknown = set(keys) - {*_REQUIRED, *_OPTIONAL}
    for key in ("scoring", "tolerance") if has_options else _OPTIONAL:
        if key not in keys and (advice := slip(key, unknown, 0.85)):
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
    columns = {match[1].upper(): cell for name, cell in record.items() if (match := _OPTION.fullmatch(name))}
    return {key: text for key in sorted(columns) if (text := _text(columns[key]))} if "A" in columns else {}


def _text(value: Any) -> str:
    if any(isinstance(part, dict) for part in (value if isinstance(value, list) else [value])):
        raise ValueError("a value is an object, where text was expected.")
    return as_text(value)
