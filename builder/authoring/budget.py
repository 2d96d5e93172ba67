"""The workbench as a contest sets it."""

from pydantic import Field

from blocks.support.files import Strict


class Workbench(Strict):
    """The budget, which is the same for every author who has the workbench."""

    rounds: int = Field(default=4, ge=2, le=20)  # replies, the first draft included
    trials: int = Field(default=2, ge=0, le=20)  # short trainings of the real student
    trial_budget: int = Field(default=3000, ge=100)  # tokens, for each of them
    authors: tuple[str, ...] | None = None  # who has it. The others write in one shot; None gives it to all

    def serves(self, author: str) -> bool:
        return self.authors is None or author in self.authors
