"""Authors as a contest names them."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from blocks.support.files import Strict
from students.policies.hosted.settings import Endpoint

Name = Annotated[str, StringConstraints(pattern=r"^\w([\w .+:-]{0,58}\w)?$")]


class EndpointAuthor(Endpoint):
    kind: Literal["endpoint"] = "endpoint"
    name: Name


class FileAuthor(Strict):
    """A reply or a bare module in a file; a list has one per environment. `x.repair1.md` answers `x.md`'s repair."""

    kind: Literal["file"] = "file"
    name: Name
    path: Path | tuple[Path, ...]

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path,) if isinstance(self.path, Path) else self.path


class RecordedAuthor(Strict):
    kind: Literal["recorded"] = "recorded"
    name: Name
    recording: str


class PastedAuthor(Strict):
    """The run waits while the user takes each prompt to a chat and brings the reply back."""

    kind: Literal["pasted"] = "pasted"
    name: Name


class OutsideAuthor(Strict):
    """One environment from another framework. It is the user's own trusted code, and runs with their rights."""

    kind: Literal["outside"] = "outside"
    name: Name
    environment: str  # FRAMEWORK:NAME
    python: Path | None = None  # the interpreter that has the framework
    skip: tuple[str, ...] = ()  # tasks of a fixed list that are never played


Writer = EndpointAuthor | FileAuthor | RecordedAuthor | PastedAuthor
AuthorSettings = Annotated[Writer | OutsideAuthor, Field(discriminator="kind")]
