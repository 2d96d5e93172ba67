"""A contest as its run has it: the user's settings, and what Teachback has written about how the run came to be."""

from typing import Any, Self

from pydantic import Field

from blocks.support.files import Strict
from builder.contest import Contest
from builder.store.tables import Run


class Grown(Strict):
    """The finished run that this one grew from."""

    run: str
    look: int = Field(ge=2)  # the first run was look 1
    earlier_looks: int = 1  # within the first run, if it could stop early
    played: dict[str, int] = {}  # how many questions were played before, by benchmark
    revision: str = ""  # of the student's files


class Looks(Strict):
    """How far a run has got that adds seeds or questions until its verdicts are settled."""

    seeds: bool  # whether it may add seeds
    benchmarks: tuple[str, ...]  # the labels of those whose questions it may add to
    number: int = Field(default=1, ge=1)  # of the look that it has reached
    played: dict[str, int] = {}  # how many questions the look before had, by benchmark


class StoredContest(Contest):
    """The fields that it adds are a run's `history`, and no contest file can set them."""

    looks: Looks | None = None
    grown: Grown | None = None
    family: str | None = None  # the first of the runs that it grew from
    last_look: int = 1  # the highest that any run of its family has taken
    duel: str | None = None  # the run that wrote its environments
    reference: str | None = None  # in a comparison of two versions, the author of the old one
    imported: bool = False  # whether it came in a bundle
    removed: dict[str, Any] = {}  # the settings that it was run with and that no longer exist, by their dotted paths
    seen_in_training: dict[str, list[str]] = {}  # the items that no score counts, by the benchmark's label
    scoring: dict[str, str] = {}  # the revision of the code that graded its episodes, by benchmark
    regraded: dict[str, int] = {}  # how many scores changed when they were graded again, by benchmark

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls.model_validate(run.settings | run.history)

    def columns(self) -> dict[str, Any]:
        """The values of its run's `settings` and `history`."""
        own = set(Contest.model_fields)
        return {
            "settings": self.model_dump(mode="json", include=own),
            "history": self.model_dump(mode="json", exclude=own, exclude_defaults=True),
        }

    @property
    def look(self) -> int:
        """Which look at its students this run has reached, counting those of the runs that it grew from."""
        return self.grown.look if self.grown else self.looks.number if self.looks else 1

    @property
    def played_before(self) -> dict[str, int]:
        """How many questions an earlier look has played, by benchmark."""
        earlier = self.looks or self.grown
        return earlier.played if earlier else {}
