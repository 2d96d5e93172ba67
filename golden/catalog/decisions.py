"""What people have decided about a benchmark: a log that is only ever added to."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, Field

from blocks.support.atomic import write_atomically
from blocks.support.files import read_json_lines, validate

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
    format: int = 2  # a line without it is an earlier release's, which `golden.catalog.upgrade` converts


def read(log: Path) -> list[Decision]:
    lines = read_json_lines(log) if log.is_file() else ()
    found = [validate(Decision, line, f"{log}, line {number}") for number, line in lines]
    return [one if "format" in one.model_fields_set else one.model_copy(update={"format": 1}) for one in found]


def append(log: Path, decision: Decision) -> None:
    rewrite(log, lambda earlier: [*earlier, decision])


def rewrite(log: Path, change: Callable[[list[Decision]], list[Decision]]) -> None:
    """Replace the log with what `change` makes of it, while no other process may write to it."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(log.with_suffix(".lock")):
        lines = (decision.model_dump_json(exclude_none=True) for decision in change(read(log)))
        write_atomically(log, "".join(f"{line}\n" for line in lines))
