"""A benchmark that a model is drafting: from a paper, or as an exam from a project's spec.

Every prompt and reply is saved at once, so none is paid for twice.
"""

import shutil
from pathlib import Path

from pydantic import BaseModel, Field

from blocks.support.atomic import write_atomically
from blocks.support.errors import TeachbackError
from blocks.support.files import parse_json, read_text, validate
from builder.engine.benchmarks import catalog
from builder.home import home
from golden.catalog.origins import MAX_SIZE
from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import Spend

CONTEXT, SMALLEST_CONTEXT = 100_000, 16_000
SIZE, EXAM_SIZE = 100, 200


class Exchange(BaseModel):
    prompt: str
    reading: bool = False  # it asks for passages from one part of a long paper
    reply: str | None = None  # None while it is awaited
    cut_off: bool = False
    failures: list[str] | None = None  # why its draft was refused; None until it is checked


class Draft(BaseModel):
    name: str
    file: str  # the paper's name, or the project's
    paper: str = ""
    project: str = ""  # for an exam, the project's file as it was when the draft began
    project_id: str | None = None  # the saved project that it is, if any
    writer: str = Field(min_length=1, max_length=200)
    endpoint: Endpoint | None = None  # None for pasted replies
    saved_as: str | None = None  # the saved model that `endpoint` follows
    spent: Spend = Spend()
    focus: str = Field(default="", max_length=1000)
    context: int = Field(default=CONTEXT, ge=SMALLEST_CONTEXT)  # the writer's, in tokens
    size: int = Field(default=SIZE, ge=2, le=MAX_SIZE)
    exchanges: list[Exchange] = []

    @property
    def awaited(self) -> Exchange | None:
        return next((exchange for exchange in self.exchanges if exchange.reply is None), None)

    @property
    def failures(self) -> list[str]:
        """Why the latest draft was refused."""
        return next((exchange.failures for exchange in reversed(self.exchanges) if exchange.failures), [])


def names() -> list[str]:
    return sorted(path.parent.name for path in home("drafts").glob("*/draft.json"))


def folder(name: str) -> Path:
    return home("drafts") / catalog().folder(name).name


def get(name: str) -> Draft:
    path = folder(name) / "draft.json"
    if not path.is_file():
        raise TeachbackError(f"No benchmark is being drafted as {name!r}.")
    return validate(Draft, parse_json(read_text(path), str(path)), str(path))


def save(draft: Draft) -> None:
    write_atomically(folder(draft.name) / "draft.json", draft.model_dump_json())
    if draft.awaited:
        write_atomically(prompt_file(draft.name), draft.awaited.prompt)


def prompt_file(name: str) -> Path:
    return folder(name) / "prompt.txt"


def discard(name: str) -> None:
    shutil.rmtree(folder(name), ignore_errors=True)
