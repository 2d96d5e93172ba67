"""A calibration as a value."""

from typing import Any, Self

from pydantic import Field

from blocks.project import Project, loads
from blocks.support.files import Strict
from blocks.templates import template
from builder.engine.kinds import require_kind
from builder.engine.settings import Golden
from builder.store.tables import Run
from students.policies.hosted.spending import Cap

KIND = "calibration"
SOUND = "sound"
MOST_COPIES = 32  # as many as a contest has authors


class Rung(Strict):
    """One copy of an environment."""

    flaw: str = SOUND
    size: float = Field(default=0.0, ge=0, le=1)
    number: int = 0  # tells the sound copies apart

    @property
    def name(self) -> str:
        """Its author's name in the contest."""
        return f"{SOUND} {self.number}" if self.flaw == SOUND else f"{self.flaw} {self.size:g}"


class LeftOut(Strict):
    """A copy that takes no part in a calibration's figures."""

    name: str
    reason: str


class Subject(Strict):
    """A sound environment, and the benchmark on which its copies' students are scored."""

    name: str
    source: str
    project: str  # a project file's path or a template's name
    blocks: str = ""  # the project as it was when the calibration was planned, if that was stored
    golden: Golden
    training: dict[str, Any] = {}  # only stored calibrations have any: settings in place of the calibration's
    rungs: tuple[Rung, ...] = Field(min_length=2, max_length=MOST_COPIES)
    left_out: tuple[LeftOut, ...] = ()  # flawed copies that would not have had their flaw

    def open_project(self) -> Project:
        return loads(self.blocks) if self.blocks else template(self.project)


class Calibration(Strict):
    name: str
    subjects: tuple[Subject, ...] = Field(min_length=1)
    training: dict[str, Any]  # the settings under test, as a contest names them
    like: str | None = None  # the contest that they were taken from
    cap: Cap = Cap()  # every run has one, though no endpoint plays here

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls.model_validate(require_kind(run, KIND).settings)
