"""A play: one solver, one seed of one environment, with or without the hint."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field

from blocks.support.errors import TeachbackError
from blocks.support.files import read_json_lines, validate


class Play(BaseModel, frozen=True, coerce_numbers_to_str=True):
    author: str = Field(min_length=1)
    environment: str = Field(min_length=1)  # need only be unique within its author
    solver: str = Field(min_length=1)
    seed: int | str
    hinted: bool
    won: bool | None  # None if it failed through no fault of the solver, which is not a loss

    @property
    def pairing(self) -> tuple[str, str, str, str]:
        """The same for the two plays of a pair."""
        return self.author, self.environment, self.solver, str(self.seed)


class Pair(NamedTuple):
    unhinted: Play
    hinted: Play


def pairs(plays: Iterable[Play]) -> list[Pair]:
    """Those in which both plays were completed."""
    completed = {(play.pairing, play.hinted): play for play in plays if play.won is not None}
    return [
        Pair(play, completed[pairing, True])
        for (pairing, hinted), play in completed.items()
        if not hinted and (pairing, True) in completed
    ]


def read_plays(path: Path) -> list[Play]:
    lines: dict[object, int] = {}
    plays = []
    for number, line in read_json_lines(path):
        plays.append(play := validate(Play, line, f"{path}, line {number}"))
        if (first := lines.setdefault((play.pairing, play.hinted), number)) != number:
            raise TeachbackError(f"{path}, line {number}: this play is already on line {first}.")
    if not plays:
        raise TeachbackError(f"{path} holds no plays.")
    return plays
