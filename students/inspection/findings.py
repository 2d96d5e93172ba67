"""What inspection reports."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from students.types import Episode

Severity = Literal["error", "warning"]


class Finding(BaseModel):
    check: str
    severity: Severity  # an error blocks training
    message: str
    evidence: Episode | None = None  # its key is the seed, so `scripted.replay` plays it again
    task: str | None = None  # the name of the task that it is about, where the environment is a fixed list


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]
