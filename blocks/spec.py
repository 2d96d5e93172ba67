"""The spec: a project as prose. `spec.jinja` holds the wording, one macro per kind."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel

from blocks.checks import _file_fault, parse_count
from blocks.data import describe
from blocks.kinds import KINDS, MEASURED_EPISODES, ROOT
from blocks.methods import WORDINGS
from blocks.project import Block, Project

BLANK = "…"  # stands for a field that is still empty
_APART = ("data", "user", "attachment")  # each has a paragraph of its own


class Sentence(BaseModel, frozen=True):
    """What one block says."""

    block_id: str
    text: str


def paragraphs(project: Project) -> list[list[Sentence]]:
    """The spec with each sentence's block. Main blocks go by kind, then in the tree's order; position is ignored."""
    main_blocks = (block for kind in KINDS[ROOT].accepts for block in _numbered(project.root, kind, ""))
    return [paragraph for block, number in main_blocks for paragraph in _paragraphs(block, number)]


def render(project: Project, students: Sequence[str] = (), budgets: Sequence[int] = ()) -> str:
    """Return the spec. A study's several `students` or `budgets` are named in place of the Train block's one."""
    several = {"student": (students, _wording().students), "budget": (budgets, _wording().budgets)}
    replaced = {
        block.id: word(values)
        for kind, (values, word) in several.items()
        for block in project.root.walk()
        if block.kind == kind and len(values) > 1
    }
    texts = (" ".join(replaced.get(one.block_id, one.text) for one in paragraph) for paragraph in paragraphs(project))
    return "\n\n".join(texts) + "\n"


def _numbered(parent: Block, kind: str, prefix: str) -> list[tuple[Block, str]]:
    return [(block, f"{prefix}{n}") for n, block in enumerate(parent.all(kind), 1)]


def _paragraphs(block: Block, number: str) -> Iterator[list[Sentence]]:
    yield list(_sentences(block, number))
    for long in (child for kind in _APART for child in block.all(kind)):
        yield list(_sentences(long, number))
    for task, inner in _numbered(block, "task", f"{number}."):
        yield from _paragraphs(task, inner)


def _sentences(block: Block, number: str) -> Iterator[Sentence]:
    yield Sentence(block_id=block.id, text=getattr(_wording(), block.kind)(block, number).strip())
    for kind in KINDS[block.kind].accepts:
        if kind not in (*_APART, "task"):
            for child, inner in _numbered(block, kind, ""):
                yield from _sentences(child, inner)


def _sentence(text: str) -> str:
    text = text or BLANK
    return text if text.rstrip("\"'”’)").endswith((".", "!", "?", BLANK)) else f"{text}."


@cache
def _wording() -> Any:
    jinja = Environment(loader=PackageLoader("blocks", "."), undefined=StrictUndefined, trim_blocks=True)
    jinja.filters["sentence"] = _sentence
    jinja.filters["count"] = lambda text: f"{n:,}" if (n := parse_count(text)) else BLANK
    jinja.filters["schema"] = lambda packed: BLANK if _file_fault(packed) else describe(packed)
    return jinja.get_template("spec.jinja").make_module(
        {"blank": BLANK, "methods": WORDINGS, "episodes": MEASURED_EPISODES}
    )
