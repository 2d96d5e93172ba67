"""What a finished project settles for the rest of a run: its training, and the tools it promises."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel

from blocks.checks import ASK_USER, parse_count, require_complete
from blocks.methods import WORDINGS
from blocks.operations import edit, insert, new_block
from blocks.project import Block, Project
from blocks.support.files import suggest


def _known(method: str) -> str:
    if method not in WORDINGS:
        raise ValueError(f"there is no method {method!r}. {suggest(method, list(WORDINGS))}")
    return method


Method = Annotated[str, AfterValidator(_known)]

_FIELDS = {"student": "model", "method": "method", "budget": "tokens"}


class Train(BaseModel, frozen=True):
    student: str
    method: Method
    budget: int | None  # in tokens; None if it is measured as the run starts


def train_settings(project: Project) -> Train:
    require_complete(project)
    values = {block.kind: block.value(_FIELDS[block.kind]) for block in _train_blocks(project)}
    return Train.model_validate(values | {"budget": parse_count(values.get("budget", ""))})


def with_train(project: Project, **changes: str | int | None) -> Project:
    """Set the `student`, `method` or `budget` block, so that the spec says what will really be trained.

    A budget adds its block if the project has none.
    """
    for train in project.root.all("train"):
        if changes.get("budget") is not None and not train.all("budget"):
            project = insert(project, new_block("budget"), train.id)
    for block in _train_blocks(project):
        if (value := changes.get(block.kind)) is not None:
            project = edit(project, block.id, _FIELDS[block.kind], str(value))
    return project


def tool_inputs(project: Project) -> dict[str, list[str]]:
    """The names of each tool's inputs, by the tool's name. A User block brings one more tool."""
    tools = {tool.value("name"): [i.value("name") for i in tool.all("input")] for tool in project.root.all("tool")}
    return tools | ({ASK_USER: ["message"]} if any(block.kind == "user" for block in project.root.walk()) else {})


def _train_blocks(project: Project) -> list[Block]:
    return [block for block in project.root.walk() if block.kind in _FIELDS]
