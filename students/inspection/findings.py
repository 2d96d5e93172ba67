"""What inspection reports."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from students.types import Episode

_QUOTED = 300  # characters

Severity = Literal["error", "warning"]


class Finding(BaseModel):
    check: str
    severity: Severity  # an error blocks training
    message: str
    evidence: Episode | None = None  # its key is the seed, so `scripted.replay` plays it again
    task: str | None = None  # the name of the task that it is about, where the environment is a fixed list


def asked(episode: Episode) -> str:
    """Return enough of an episode's task to quote. A long one may open with instructions that all tasks share."""
    task = episode.task.strip()
    return task if len(task) <= _QUOTED else task.rpartition("\n\n")[2][:_QUOTED]


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]
