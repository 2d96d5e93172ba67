"""A curriculum, as a contest file sets it."""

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
