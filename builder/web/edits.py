"""The operations that the canvas sends. `static/canvas/model/operations.js` applies the same ones in the browser."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

from blocks import operations
from blocks.project import MAX_NAME, Block, Project
from blocks.support.errors import TeachbackError


class _Operation(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Insert(_Operation):
    type: Literal["insert"]
    block: Block
    parent: str
    index: NonNegativeInt = Field(lt=2**31)

    def apply(self, project: Project) -> Project:
        return operations.insert(project, self.block, self.parent, self.index)


class Remove(_Operation):
    type: Literal["remove"]
    id: str

    def apply(self, project: Project) -> Project:
        return operations.remove(project, self.id)


class Move(_Operation):
    type: Literal["move"]
    id: str
    parent: str
    index: NonNegativeInt = Field(lt=2**31)

    def apply(self, project: Project) -> Project:
        return operations.move(project, self.id, self.parent, self.index)


class Edit(_Operation):
    type: Literal["edit"]
    id: str
    field: str
    value: str

    def apply(self, project: Project) -> Project:
        return operations.edit(project, self.id, self.field, self.value)


class Collapse(_Operation):
    type: Literal["collapse"]
    id: str
    collapsed: bool

    def apply(self, project: Project) -> Project:
        return operations.collapse(project, self.id, self.collapsed)


class Place(_Operation):
    """Positions of any number of main blocks, so that tidying a large canvas is one pass."""

    type: Literal["place"]
    positions: dict[str, tuple[float, float] | None]

    def apply(self, project: Project) -> Project:
        blocks = (b.model_copy(update={"position": self.positions.get(b.id, b.position)}) for b in project.blocks)
        return project.model_copy(update={"blocks": tuple(blocks)})


class Rename(_Operation):
    type: Literal["rename"]
    value: str

    def apply(self, project: Project) -> Project:
        return renamed(project, self.value)


class Batch(_Operation):
    """Operations on one revision. They are saved together or not at all."""

    revision: int
    operations: list[Annotated[Insert | Remove | Move | Edit | Collapse | Place | Rename, Field(discriminator="type")]]

    def apply(self, project: Project) -> Project:
        for operation in self.operations:
            project = operation.apply(project)
        return project


def renamed(project: Project, name: str) -> Project:
    if not name.strip() or len(name) > MAX_NAME:
        raise TeachbackError(f"A project's name has 1 to {MAX_NAME} characters.")
    return project.model_copy(update={"name": name})


def copy_of(project: Project) -> Project:
    suffix = " (copy)"
    return renamed(project, project.name[: MAX_NAME - len(suffix)] + suffix)
