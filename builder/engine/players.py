"""What can be checked of a run's models before it is stored."""

import difflib
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from blocks.support.errors import TeachbackError
from blocks.support.files import read_text
from builder.authoring.settings import AuthorSettings, FileAuthor, RecordedAuthor
from students.policies.hosted.settings import Endpoint

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def require_authors(
    endpoints: Iterable[Endpoint], authors: Iterable[AuthorSettings], recording: Callable[[str], object]
) -> None:
    """No endpoint may hold a key, and each author's files or recording must be there. `recording` looks one up."""
    for endpoint in endpoints:
        endpoint.refuse_stored_secrets()
    for author in authors:
        if isinstance(author, RecordedAuthor):
            recording(author.recording)
        for path in author.paths if isinstance(author, FileAuthor) else ():
            read_text(path)


def require_student(student: str) -> None:
    """Refuse what is neither a model's folder nor a name that the hub could have. It loads and downloads nothing."""
    folder = Path(student)
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise TeachbackError(f"The folder {student} holds no model: it has no config.json.")
        return
    beside = [str(path.parent) for path in folder.parent.glob("*/config.json")]
    near = difflib.get_close_matches(str(folder), beside, 1, 0.8)
    if (near and "/" in student) or not _HUB_NAME.fullmatch(student):
        raise TeachbackError(
            f"The student's folder {student} does not exist." + (f" Did you mean {near[0]}?" if near else "")
        )
