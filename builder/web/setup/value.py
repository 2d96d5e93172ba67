"""The one value that the new-contest form shows, and starting the run that it describes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import field_validator

from blocks.project import Project
from blocks.support.errors import TeachbackError
from builder.contest import Contest, comparing
from builder.contest.subject import project_of
from builder.duel.training import create_from
from builder.engine import lifecycle
from builder.store import runs
from builder.store.tables import Run
from builder.study.creation import create_run
from builder.web.runs.kinds import address_of
from builder.web.setup.choices import project_named
from builder.web.setup.fields import checked
from builder.web.setup.labels import LABELS

MAX_SEEDS = 32


class Setup(Contest):
    """A contest, with what its run must remember of where it came from.

    Its `project` is a template's name, a saved project's id, a kept copy's path, or empty.
    """

    project_key: str | None = None  # of the project that a kept copy was taken from
    duel: str | None = None  # the run that wrote its environments
    reference: str | None = None  # in a comparison of two versions, the author of the old one

    @field_validator("seeds", mode="before")
    @classmethod
    def _counted(cls, seeds: Any) -> Any:
        """The form asks how many seeds there are, not which."""
        if isinstance(seeds, int | float) and seeds not in range(1, MAX_SEEDS + 1):
            raise ValueError(f"must be a whole number from 1 to {MAX_SEEDS}")
        return tuple(range(int(seeds))) if isinstance(seeds, int | float) else seeds

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> Self:
        """Return a form's values as a set-up, or raise an error that names the field to change."""
        if not values["authors"]:
            raise TeachbackError("Choose at least one author.")
        if any(author["kind"] == "outside" and not author["environment"] for author in values["authors"]):
            raise TeachbackError("Outside environment must be filled in.")
        if not (values["golden"] or values["draft_only"]):
            raise TeachbackError("Choose at least one golden benchmark.")
        if values["draft_only"] and (values["students"] or values["budgets"]):
            raise TeachbackError("“Draft only” trains nobody, so it cannot go with several student models or budgets.")
        return checked(cls, values, LABELS)

    @property
    def contest(self) -> Contest:
        return Contest(**{name: getattr(self, name) for name in Contest.model_fields})

    @property
    def key(self) -> str:
        """What identifies its project across edits."""
        return self.project_key if self.project_key and Path(self.project).is_absolute() else self.project

    def open_project(self) -> Project:
        return project_named(self.project) if self.project else project_of(self)

    def start(self) -> str:
        """Launch the run, and return the address of its page."""
        return address_of(self.launch())

    def launch(self) -> Run:
        contest, project = self.contest, self.open_project()
        if self.reference in [author.name for author in self.authors] and not (self.students or self.budgets):
            run = comparing.create(contest, project, self.key)
        elif self.duel and runs.exists(self.duel):
            run = create_from(self.duel, contest, project)
        else:
            run = create_run(contest, project, self.key)
        lifecycle.launch(run.id)
        return run


USUAL = Setup.model_construct(authors=()).model_dump(mode="json")
