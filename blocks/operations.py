"""Pure edits. Each returns a new project, or raises `TeachbackError` with the rule that the edit would break."""

from collections.abc import Callable
from typing import Any

from blocks.kinds import KINDS, ROOT
from blocks.project import Block, Project
from blocks.support.errors import TeachbackError
from blocks.support.files import suggest, validate


def new_block(kind: str) -> Block:
    """A block with its default values and its required children."""
    if kind not in KINDS:
        raise TeachbackError(f"There is no block kind {kind!r}. {suggest(kind, list(KINDS))}")
    return Block(
        kind=kind,
        values={field.name: field.default for field in KINDS[kind].fields if field.required},
        children=tuple(new_block(child) for child, slot in KINDS[kind].accepts.items() for _ in range(slot.least)),
    )


def find(project: Project, block_id: str) -> Block:
    for block in project.root.walk():
        if block.id == block_id:
            return block
    raise TeachbackError("That block is no longer in the project.")


def parent_of(project: Project, block_id: str) -> Block:
    for block in project.root.walk():
        if any(child.id == block_id for child in block.children):
            return block
    raise TeachbackError("That block is no longer in the project.")


def insert(project: Project, block: Block, parent_id: str = ROOT, index: int | None = None) -> Project:
    """Put `block` among a parent's children, last unless `index` says otherwise."""

    def adopt(parent: Block) -> Block:
        children = list(parent.children)
        children.insert(len(children) if index is None else index, block)
        return parent.model_copy(update={"children": tuple(children)})

    return _rewrite(project, parent_id, adopt)


def remove(project: Project, block_id: str) -> Project:
    def drop(parent: Block) -> Block:
        return parent.model_copy(update={"children": tuple(c for c in parent.children if c.id != block_id)})

    return _rewrite(project, parent_of(project, block_id).id, drop)


def move(project: Project, block_id: str, parent_id: str, index: int | None = None) -> Project:
    """`index` counts the new parent's children without the moved block."""
    block = find(project, block_id)
    if any(inner.id == parent_id for inner in block.walk()):
        raise TeachbackError(f"{block.title} cannot go inside itself.")
    return insert(remove(project, block_id), block, parent_id, index)


def edit(project: Project, block_id: str, field: str, value: str) -> Project:
    """Set a field. One that may be left empty is stored only while it has a value."""
    block = find(project, block_id)
    values = {**block.values, field: value}
    if not value and any(known.name == field and not known.required for known in KINDS[block.kind].fields):
        del values[field]
    return _change(project, block_id, values=values)


def place(project: Project, block_id: str, position: tuple[float, float] | None) -> Project:
    return _change(project, block_id, position=position)


def collapse(project: Project, block_id: str, collapsed: bool) -> Project:
    return _change(project, block_id, collapsed=collapsed)


def _change(project: Project, block_id: str, **changes: Any) -> Project:
    return _rewrite(project, block_id, lambda block: validate(Block, dict(block) | changes, "Not changed"))


def _rewrite(project: Project, block_id: str, change: Callable[[Block], Block]) -> Project:
    def visit(block: Block) -> Block:
        if block.id == block_id:
            return change(block)
        children = tuple(map(visit, block.children))
        untouched = all(new is old for new, old in zip(children, block.children, strict=True))
        return block if untouched else block.model_copy(update={"children": children})

    find(project, block_id)
    return validate(Project, {"name": project.name, "blocks": visit(project.root).children}, "Not changed")
