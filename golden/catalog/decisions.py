"""What people have decided about a benchmark: a log that is only ever added to."""

import time
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, Field

from blocks.support.files import read_json_lines, read_text, validate
from golden.catalog.storage import replace_text

Action = Literal["approve", "reject", "correct", "list"]


class Decision(BaseModel, frozen=True):
    action: Action
    item: str | None = None  # None for the whole benchmark
    basis: str  # a hash of what the reviewer saw. When that changes, the decision is void
    reviewer: str
    at: float = Field(default_factory=time.time)
    note: str = ""
    question: str | None = None  # a correction's new wording
    answer: str | None = None  # and its new answer
    listed: tuple[str, ...] | None = None  # the only items to use; None ends an earlier list


def read(log: Path) -> list[Decision]:
    lines = read_json_lines(log) if log.is_file() else ()
    return [validate(Decision, line, f"{log}, line {number}") for number, line in lines]


def append(log: Path, decision: Decision) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(log.with_suffix(".lock")):
        earlier = read_text(log) if log.is_file() else ""
        replace_text(log, f"{earlier}{decision.model_dump_json(exclude_none=True)}\n")
