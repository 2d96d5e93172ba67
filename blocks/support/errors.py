"""The error that users see."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SetOption:
    """A remedy: give an option another value. The command line calls it a flag, and the app a field."""

    name: str  # as in Python, such as "task_arg"
    value: str = ""  # empty where the user must choose it


@dataclass(frozen=True)
class RunCommand:
    """A remedy: do something else first. The command line names the command, and the app its page."""

    words: str  # what follows `teachback`, such as "golden add gsm8k"


Remedy = SetOption | RunCommand


class TeachbackError(Exception):
    """Something the user can put right. The message names the cause, and each interface words the remedy."""

    def __init__(self, cause: str, remedy: Remedy | None = None) -> None:
        super().__init__(cause)
        self.remedy = remedy

    def within(self, context: str) -> "TeachbackError":
        """The same error, with `context`, such as a file's name, before its cause."""
        return TeachbackError(f"{context}: {self}", self.remedy)
