"""Environments from other frameworks. They are the user's own trusted code, and run with no sandbox.

`Outside` names one, and `opening.open_outside` opens it as a `Module`. No text is ever opened as one, so nothing that a
model or a project file holds can start such code: only a value made from what the user typed.
"""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from blocks.support.errors import SetOption, TeachbackError
from blocks.support.files import Strict, suggest


@dataclass(frozen=True)
class Framework:
    """What Teachback knows of a framework before it starts a worker."""

    title: str
    package: str  # on PyPI
    names: Literal["its own", "files", "modules"]  # what NAME is. A module may also be given as a file
    episodes: int  # about the most that inspection's search may play, since frameworks differ in speed


FRAMEWORKS = {
    "reasoning-gym": Framework("Reasoning Gym", "reasoning-gym", "its own", 3000),
    "textarena": Framework("TextArena", "textarena", "its own", 1000),
    "agentdojo": Framework("AgentDojo", "agentdojo", "its own", 4000),
    "openenv": Framework("OpenEnv", "openenv", "modules", 300),
    "hud": Framework("HUD", "hud", "files", 1000),
    "verifiers": Framework("verifiers", "verifiers", "modules", 40),
    "inspect": Framework("Inspect", "inspect-ai", "modules", 100),
    "trl": Framework("TRL", "trl", "modules", 1000),
    "python": Framework("Python", "", "modules", 3000),
}


class Outside(Strict):
    """The name of an outside environment, with all that is needed to open it in any process on this machine."""

    framework: str
    name: str  # a file is given by its whole path
    python: Path | None = None  # the interpreter that has the framework. With none, Teachback's own
    skip: tuple[str, ...] = ()  # tasks of a fixed list that are never played

    @classmethod
    def parse(cls, text: str, python: str | Path | None = None, folder: Path = Path()) -> Self:
        """Read `FRAMEWORK:NAME`, and run nothing. Relative paths start at `folder`."""
        framework, _, name = text.partition(":")
        if framework not in FRAMEWORKS:
            raise TeachbackError(f"There is no framework {framework!r}. {suggest(framework, list(FRAMEWORKS))}")
        if not name:
            raise TeachbackError(f"{text!r} names no environment. The form is {framework}:NAME.")
        file, member = re.split(r"(?=(?::\w+)?$)", name, maxsplit=1)
        kind = FRAMEWORKS[framework].names
        if kind == "files" or (kind == "modules" and file.endswith(".py")):
            if not (path := folder / Path(file).expanduser()).exists():
                raise TeachbackError(f"Cannot read {path}: there is no such file or folder.")
            name = f"{path.resolve()}{member}"
        return cls(framework=framework, name=name, python=_interpreter(python, folder) if python else None)

    def __str__(self) -> str:
        return f"{self.framework}:{self.name}"

    @property
    def notice(self) -> str:
        """The sentence that tells the user what they are about to run."""
        return f"{self} is your own trusted code. It runs with your rights and no sandbox."


def is_outside(text: str) -> bool:
    """Say whether text that may also be a path has the form `FRAMEWORK:NAME`."""
    return bool(re.match(r"[A-Za-z][\w-]+:", text)) and not os.path.exists(text)  # noqa: PTH110 - a name may be too long


def _interpreter(python: str | Path, folder: Path) -> Path:
    """Find a program or a virtual environment's Python. A link is kept, since following it leaves that environment."""
    path = folder / Path(python).expanduser()
    if (
        found := shutil.which(path.absolute() / "bin" / "python")
        or shutil.which(path.absolute())
        or shutil.which(python)
    ):
        return Path(found).absolute()
    raise TeachbackError(f"{python} is not a Python interpreter or a virtual environment.", SetOption("python"))
