"""Projects and their blocks: immutable values, saved as versioned JSON."""

import re
import uuid
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from blocks.data import MAX_PACKED
from blocks.kinds import KINDS, ROOT
from blocks.support.errors import TeachbackError
from blocks.support.files import Strict, parse_json, suggest, validate

FORMAT = 1
MAX_BLOCKS = 5_000
MAX_TASK_DEPTH = 12
MAX_TEXT = 50_000  # characters in one field
MAX_NAME = 200  # characters in a project's name

_HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can spell half a surrogate pair, which UTF-8 cannot store
_TOO_MANY = f"A project holds at most {MAX_BLOCKS:,} blocks."
_TOO_DEEP = f"tasks nest at most {MAX_TASK_DEPTH} levels."


def new_id() -> str:
    return uuid.uuid4().hex[:12]


class Block(Strict):
    kind: str
    id: str = Field(default_factory=new_id, pattern=r"^[\w-]{1,64}$")
    values: dict[str, str] = {}
    children: tuple["Block", ...] = ()
    position: tuple[float, float] | None = None  # of a main block on the canvas; None leaves it to the layout
    collapsed: bool = False

    @field_validator("kind")
    @classmethod
    def _known_kind(cls, kind: str) -> str:
        if kind not in KINDS:
            raise ValueError(f"unknown kind {kind!r}. {suggest(kind, list(KINDS))}")
        return kind

    @model_validator(mode="after")
    def _known_values(self) -> Self:
        limits = {field.name: MAX_PACKED if field.control == "file" else MAX_TEXT for field in KINDS[self.kind].fields}
        for name, value in self.values.items():
            if name not in limits:
                raise ValueError(f"{self.title} has no field {name!r}. {suggest(name, list(limits))}")
            if len(value) > limits[name]:
                raise ValueError(f"{KINDS[self.kind].label} is longer than the limit of {limits[name]:,} characters.")
            if not value.isascii() and _HALF_CHARACTER.search(value):
                raise ValueError(f"{KINDS[self.kind].label} holds text that is not valid Unicode.")
        return self

    def value(self, name: str) -> str:
        return self.values.get(name, "").strip()

    @property
    def title(self) -> str:
        """How messages name this block: `Tool “lookup”`."""
        label = KINDS[self.kind].label
        return f"{label} “{self.value('name')[:60]}”" if self.value("name") else label

    def all(self, kind: str) -> list["Block"]:
        return [child for child in self.children if child.kind == kind]

    def walk(self) -> Iterator["Block"]:
        yield self
        for child in self.children:
            yield from child.walk()


class Project(Strict):
    """A tree that obeys the typing rules and the limits. It may still be unfinished: see `blocks.checks`."""

    format: Literal[1] = 1
    name: str = Field(default="Untitled", min_length=1, max_length=MAX_NAME)
    blocks: tuple[Block, ...] = ()

    @property
    def root(self) -> Block:
        """The project as the parent of its main blocks."""
        return Block.model_construct(kind=ROOT, id=ROOT, values={}, children=self.blocks)

    @model_validator(mode="after")
    def _well_typed(self) -> Self:
        seen: set[str] = set()
        for block in self.root.walk():
            if block.id in seen:
                raise ValueError(f"Two blocks have the id {block.id!r}.")
            seen.add(block.id)
            _check_children(block)
        if len(seen) - 1 > MAX_BLOCKS:
            raise ValueError(_TOO_MANY)
        _check_depth(self.root, 0)
        return self


def _check_children(parent: Block) -> None:
    accepts = KINDS[parent.kind].accepts
    for kind, child in {child.kind: child for child in parent.children}.items():
        if kind not in accepts:
            homes = [
                "on the canvas" if k.name == ROOT else f"in {k.label}" for k in KINDS.values() if kind in k.accepts
            ]
            raise ValueError(f"{child.title} does not fit in {parent.title}. It goes {' or '.join(homes)}.")
        most = accepts[kind].most
        if most is not None and len(parent.all(kind)) > most:
            raise ValueError(f"{parent.title} takes only {most} {KINDS[kind].label} block.")


def _check_depth(block: Block, depth: int) -> None:
    if depth > MAX_TASK_DEPTH:
        raise ValueError(f"{block.title} is too deep: {_TOO_DEEP}")
    for task in block.all("task"):
        _check_depth(task, depth + 1)


def loads(text: str, origin: str = "The project") -> Project:
    data = parse_json(text, origin)
    if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise TeachbackError(f"{origin} has format {data['format']}, from a newer Teachback. Upgrade to open it.")
    _check_extent(data, origin)
    return validate(Project, data, origin)


def _check_extent(data: Any, origin: str) -> None:
    """Refuse a file that is far past the limits before any of its blocks is built."""
    level, total = _listed([data], "blocks"), 0
    for _ in range(2 * MAX_TASK_DEPTH):
        if (total := total + len(level)) > MAX_BLOCKS:
            raise TeachbackError(f"{origin}: {_TOO_MANY}")
        level = _listed(level, "children")
    if level:
        raise TeachbackError(f"{origin} is too deep: {_TOO_DEEP}")


def _listed(parents: list[Any], key: str) -> list[Any]:
    return [child for p in parents if isinstance(p, dict) and isinstance(p.get(key), list) for child in p[key]]


def dumps(project: Project) -> str:
    return project.model_dump_json(indent=2, exclude_none=True) + "\n"
