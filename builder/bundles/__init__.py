"""A run as one file that another machine can import: a zip of JSON Lines, with its adapters and its authors' files.

    manifest.json        the format, the run's id, whether golden items are inside, and each other file's checksum
    TABLE.jsonl          the rows of each table, for the run and its parts
    runs/ID/...          files of a run's folder
    golden/...           files of the benchmarks' folder, if they were asked for

A bundle holds rows as database 0006 has them. A later change of the tables raises `FORMAT`, and converts on reading.
"""

import re
from collections.abc import Iterator
from typing import Any

from sqlmodel import SQLModel

from blocks.support.files import Strict
from builder.store.tables import Attempt, Played, Reply, Run, Stage
from golden.catalog.origins import Origin

FORMAT = 2
MANIFEST = "manifest.json"
TABLES: tuple[type[SQLModel], ...] = (Run, Stage, Attempt, Played, Reply)  # each refers only to the first
ADAPTERS, INPUTS = "adapters", "inputs"  # the folders of a run that travel
RUN_ID = r"\w[\w-]{0,63}"
FILE = re.compile(  # the name of any file but the manifest and the tables
    rf"runs/(?P<run>{RUN_ID})/(?:{INPUTS}/\d+[\w.]*|{ADAPTERS}/[\w-]+/[\w-]+/\w+\.(?:json|safetensors))"
    r"|golden/(?:\.reviews|\w[\w-]*)(?:/\w[\w.-]*)+"
)
_SANDBOXED = ("generated", "downloaded", "questions", "cases", "module", "paper", "exam", "database")


class Manifest(Strict):
    format: int
    run: str
    golden: bool
    files: dict[str, int]  # the CRC-32 of each, by its name


def file_of(table: type[SQLModel]) -> str:
    return f"{table.__tablename__}.jsonl"


def can_travel(origin: Origin) -> bool:
    """Return whether opening such a benchmark runs no trusted code, and reads only its own folder."""
    return origin.kind in _SANDBOXED and not (origin.inspect or origin.outside or re.search(r"[/\\]", origin.stored_as))


def contests_in(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a run's settings, and those of the contests that it was made from. Changing one changes `settings`."""
    yield settings
    yield from settings.get("contests", ())
    yield from (one["training"] for one in (settings, *settings.get("subjects", ())) if "training" in one)
