"""SupChain-Bench's knowledge track, scored by the exact set of options. It shows what training made a student forget.

The data is by Shengyue Guan, Yihao Liu and Lang Cao (arXiv 2602.07342), under the Apache License 2.0.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blocks.support.errors import TeachbackError
from blocks.support.files import read_json_lines, validate
from golden.builtin.orders.supchain import UPSTREAM
from golden.catalog.storage import gather, staging
from golden.quiz.benchmark import TRUE_OR_FALSE, Question, Quiz

NAME = "supchain-knowledge"
FILES = {
    "single": "single_choices_clean_final_clean.jsonl",
    "multiple": "multiple_choices_clean_final_clean.jsonl",
    "true-false": "true_false_clean_final_clean.jsonl",
}


class _Output(BaseModel):
    question: str
    options: Any = None  # true-or-false lines spell theirs in several ways
    answer: list[str | bool] | str | bool = ""


class _Line(BaseModel):
    output: _Output


def install(folder: Path, source: Path | None = None, upstream: str = UPSTREAM) -> None:
    with staging(folder) as staged:
        if all(item.excluded for item in load(gather(list(FILES.values()), staged, source, upstream)).items):
            raise TeachbackError("None of these questions has an answer among its options.")


def load(folder: Path) -> Quiz:
    return Quiz(NAME, (question for kind, name in FILES.items() for question in _questions(kind, folder / name)))


def _questions(kind: str, path: Path) -> Iterator[Question]:
    for number, line in read_json_lines(path):
        given = validate(_Line, line, f"{path}, line {number}").output
        answer = ", ".join(sorted(map(str, given.answer if isinstance(given.answer, list) else [given.answer])))
        if kind == "true-false":
            options, answer = TRUE_OR_FALSE, answer.lower()
        else:
            listed = given.options if isinstance(given.options, list) else []
            options = {str(o["key"]): str(o["text"]) for o in listed if isinstance(o, dict) and {"key", "text"} <= {*o}}
        yield Question(f"{kind}-{number}", given.question.strip(), answer, "choice", options, kind == "multiple")
