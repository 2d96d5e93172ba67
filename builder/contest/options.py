"""The tables of a contest file that widen it: curricula, and the records of how its run has grown."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from blocks.support.files import Strict
from builder.authoring.settings import Name


class Curriculum(Strict):
    """One student for several environments: all of an `author`'s in equal parts, or `environments` by weight."""

    name: Name
    author: str | None = None
    environments: dict[str, Annotated[float, Field(gt=0)]] = {}
    leave_one_out: bool = False  # also train a student without each environment in turn

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.author) == bool(self.environments):
            raise ValueError("a curriculum names an author or its environments, and not both")
        return self


class Grown(Strict):
    """Teachback writes this when it grows a finished run."""

    run: str
    look: int = Field(ge=2)  # the first run was look 1
    earlier_looks: int = 1  # within the first run, if it could stop early
    played: dict[str, int] = {}  # how many questions were played before, by benchmark
    revision: str = ""  # of the student's files


class Looks(Strict):
    """Teachback writes this for a run that adds seeds or questions until its verdicts are settled."""

    seeds: bool  # whether it may add seeds
    benchmarks: tuple[str, ...]  # the labels of those whose questions it may add to
    number: int = Field(default=1, ge=1)  # of the look that it has reached
    played: dict[str, int] = {}  # how many questions the look before had, by benchmark
