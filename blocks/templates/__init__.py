"""Ready-made projects, and opening a project by file or by template name."""

from pathlib import Path

from blocks.kinds import KINDS, ROOT
from blocks.operations import new_block
from blocks.project import Project, loads
from blocks.support.errors import TeachbackError
from blocks.support.files import read_text, suggest

TEMPLATES = (
    "order-desk",
    "word-game",
    "calculator",
    "ticket-triage",
    "parcel-dispatch",
    "text-to-sql",
    "returns",
    "polite-returns",
)


def blank() -> Project:
    """Return a project with one empty block of each main kind."""
    return Project(blocks=tuple(map(new_block, KINDS[ROOT].accepts)))


def template(name: str) -> Project:
    if name not in TEMPLATES:
        raise TeachbackError(f"There is no project file or template {name!r}. {suggest(name, list(TEMPLATES))}")
    return loads(read_text(Path(__file__).with_name(f"{name}.json")))


def open_project(name: str, folder: Path = Path()) -> Project:
    """A project file, relative to `folder`, or else the template of that name."""
    path = folder / Path(name).expanduser()
    return loads(read_text(path), str(path)) if path.is_file() else template(name)
