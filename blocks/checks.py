"""What a project still lacks before it can go to authors."""

import keyword
import re
from collections.abc import Iterator

from pydantic import BaseModel

from blocks.data import tables
from blocks.inputs import input_type
from blocks.kinds import KINDS, Field
from blocks.project import Block, Project
from blocks.support.errors import TeachbackError

RESERVED_TOOL_NAMES = frozenset({"task", "grade", "done"})  # the contract's own methods
ASK_USER = "ask_user"  # the tool that a User block brings


class Problem(BaseModel, frozen=True):
    block_id: str
    message: str


def problems(project: Project) -> list[Problem]:
    return [*_problems(project.root, ""), *_clashes(project.root)]


def require_complete(project: Project) -> None:
    if found := problems(project):
        raise TeachbackError("The project is not finished:\n" + "\n".join(f"- {p.message}" for p in found[:20]))


def parse_count(text: str) -> int | None:
    """A positive whole number, as in `48000` or `48,000`."""
    if not re.fullmatch(r"[0-9]{1,12}|[0-9]{1,3}([, _][0-9]{3}){1,3}", text):
        return None
    return int(re.sub(r"\D", "", text)) or None


def name_fault(name: str, kind: str) -> str | None:
    """Say why a block of this kind cannot have this identifier, if it cannot."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        return "a name starts with a letter and has only letters, digits and underscores (64 at most)."
    if keyword.iskeyword(name) or name == "self" or (kind == "tool" and name in RESERVED_TOOL_NAMES):
        return "that name is reserved; choose another."
    return None


def _problems(block: Block, owner: str) -> Iterator[Problem]:
    title = f"{block.title} in {owner}" if owner else block.title
    kind = KINDS[block.kind]
    for field in kind.fields:
        if fault := _field_fault(block, field):
            yield Problem(block_id=block.id, message=f"{title}: {fault}")
    for child_kind, slot in kind.accepts.items():
        if len(block.all(child_kind)) < slot.least:
            yield Problem(block_id=block.id, message=f"{title}: add the {KINDS[child_kind].label} block.")
    for child in block.children:
        yield from _problems(child, block.title if kind.name == kind.family != "project" else owner)


def _clashes(root: Block) -> Iterator[Problem]:
    """Tools, rubrics and tables each have names of their own in a project, and inputs in their tool."""
    taken = {("tool", ASK_USER)} if any(block.kind == "user" for block in root.walk()) else set()
    for parent in root.walk():
        for block in parent.children:
            scope = parent.id if block.kind == "input" else block.kind
            for name in _names(block):
                if (scope, name) in taken:
                    what = f"the table name {name}" if block.kind == "data" else "that name"
                    yield Problem(block_id=block.id, message=f"{block.title}: {what} is already in use.")
                taken.add((scope, name))


def _names(block: Block) -> list[str]:
    if block.kind == "data" and block.value("file") and not file_fault(block.value("file")):
        return [table.name.lower() for table in tables(block.value("file"))]
    return [block.value("name")] if block.kind in ("tool", "input", "rubric") and block.value("name") else []


def file_fault(packed: str) -> str | None:
    try:
        return None if packed and tables(packed) else "attach a file."
    except TeachbackError as error:
        return f"attach the file again. {error}"


def _field_fault(block: Block, field: Field) -> str | None:
    value = block.value(field.name)
    if field.control == "file":
        return file_fault(value)
    if not value:
        if not field.required or (field.name == "text" and (block.value("type") or block.value("choices"))):
            return None
        return "write something here." if field.name == "text" else f"fill in the {field.label.lower()}."
    if field.control == "identifier":
        return name_fault(value, block.kind)
    if field.name == "choices":
        try:
            input_type(block)
        except TeachbackError as error:
            return str(error)
    if field.control == "count" and parse_count(value) is None:
        return f"“{value[:40]}” is not a whole number above zero."
    if field.control == "flag" and value not in field.choices:
        return f"{field.name} is “yes”, or is left out."
    if field.control == "choice" and value not in field.choices:
        return f"choose one of {', '.join(filter(None, field.choices))}."
    return None
