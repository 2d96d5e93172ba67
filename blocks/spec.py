"""The spec: a project as prose. `spec.jinja` holds the wording, one macro per kind."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import BaseModel

from blocks.checks import file_fault, parse_count
from blocks.data import describe
from blocks.inputs import input_type
from blocks.kinds import KINDS, MEASURED_EPISODES
from blocks.methods import WORDINGS
from blocks.project import Block, Project
from blocks.support.errors import TeachbackError

BLANK = "…"  # stands for a field that is still empty
_APART = ("data", "user", "attachment")  # each has a paragraph of its own
_ENDINGS = (*".!?:;,。．！？：；，、।؟۔", BLANK, "```")  # no full stop is added after one of these
_CLOSERS = "\"'”’»)）」』"


class Sentence(BaseModel, frozen=True):
    """What one block says."""

    block_id: str
    text: str


def paragraphs(project: Project) -> list[list[Sentence]]:
    """The spec with each sentence's block. Main blocks go by kind, then in the tree's order; position is ignored."""
    return [paragraph for block, number in _numbered(project.root) for paragraph in _paragraphs(block, number)]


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


def _numbered(parent: Block) -> Iterator[tuple[Block, str]]:
    """Yield each child with its number in its kind. Children go by kind, but a Scoring block's keep their order."""
    seen: Counter[str] = Counter()
    order = list(KINDS[parent.kind].accepts)
    for child in sorted(parent.children, key=lambda child: parent.kind != "scoring" and order.index(child.kind)):
        seen[child.kind] += 1
        yield child, str(seen[child.kind])


def _paragraphs(block: Block, number: str) -> Iterator[list[Sentence]]:
    yield list(_sentences(block, number))
    for child, inner in _numbered(block):
        if child.kind in _APART:
            yield list(_sentences(child, number))
        elif child.kind == "task":
            yield from _paragraphs(child, f"{number}.{inner}")


def _sentences(block: Block, number: str) -> Iterator[Sentence]:
    yield Sentence(block_id=block.id, text=getattr(_wording(), block.kind)(block, number).strip())
    for child, inner in _numbered(block):
        if child.kind not in (*_APART, "task"):
            yield from _sentences(child, inner)


def sentence(text: str) -> str:
    """Return the text with a full stop, unless it ends in punctuation already."""
    text = text or BLANK
    return text if text.rstrip(_CLOSERS).endswith(_ENDINGS) else f"{text}."


def _values(block: Block) -> str:
    try:
        return input_type(block).describe()
    except TeachbackError:
        return BLANK


@cache
def _wording() -> Any:
    jinja = Environment(loader=PackageLoader("blocks", "."), undefined=StrictUndefined, trim_blocks=True)
    jinja.filters["sentence"] = sentence
    jinja.filters["values"] = _values
    jinja.filters["verbatim"] = lambda text: re.sub(r"\A\s*\n", "", text.rstrip())
    jinja.filters["count"] = lambda text: f"{n:,}" if (n := parse_count(text)) else BLANK
    jinja.filters["schema"] = lambda packed: BLANK if file_fault(packed) else describe(packed)
    return jinja.get_template("spec.jinja").make_module(
        {"blank": BLANK, "methods": WORDINGS, "episodes": MEASURED_EPISODES}
    )
