"""Telling one student's files from another's, so that a run plays and reuses only the weights that it began with."""

import hashlib
from functools import lru_cache
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from blocks.support.errors import TeachbackError
from blocks.support.files import digest
from students.policies.local.weights import file_stamps

_BY_CONTENT = "sha256:"


def revision(student: str) -> str:
    """A hash of a folder's files, or the commit of a model from the hub."""
    if not Path(student).is_dir():
        return Path(str(try_to_load_from_cache(student, "config.json"))).parent.name
    return _content(file_stamps(student))


def require_revision(student: str, begun: str | None) -> None:
    """A folder's revision that was stored without its content cannot be checked, and passes."""
    if begun and (begun.startswith(_BY_CONTENT) or not Path(student).is_dir()) and revision(student) != begun:
        raise TeachbackError(
            f"The files of {student} have changed since this run began. Put them back and resume, or start a new run."
        )


@lru_cache(8)
def _content(stamps: tuple[tuple[Path, int, int, int], ...]) -> str:
    hashes = []
    for path, *_ in stamps:
        with path.open("rb") as file:
            hashes.append((path.name, hashlib.file_digest(file, "sha256").hexdigest()))
    return _BY_CONTENT + digest(str(hashes))  # pairs of plain strings, in the form that stored runs hold
