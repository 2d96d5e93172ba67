"""A run as one file that another machine can import: a zip of JSON Lines, with its adapters and its authors' files.

    manifest.json        the format, the run's id, and whether golden items are inside
    TABLE.jsonl          the rows of each table, for the run and its parts
    runs/ID/...          files of a run's folder
    golden/...           files of the benchmarks' folder, if they were asked for

A bundle holds rows as database 0005 has them. A later change of the tables raises `FORMAT`, and converts on reading.
"""

from collections.abc import Iterator
from typing import Any

from sqlmodel import SQLModel

from blocks.support.files import Strict
from builder.store.tables import Attempt, Played, Reply, Run, Stage

FORMAT = 1
MANIFEST = "manifest.json"
TABLES: tuple[type[SQLModel], ...] = (Run, Stage, Attempt, Played, Reply)  # each refers only to the first
ADAPTERS, INPUTS = "adapters", "inputs"  # the folders of a run that travel
SAFE_BENCHMARKS = (
    "generated",
    "downloaded",
    "questions",
    "cases",
    "module",
    "paper",
    "exam",
    "database",
)  # no trusted code


class Manifest(Strict):
    format: int
    run: str
    golden: bool


def file_of(table: type[SQLModel]) -> str:
    return f"{table.__tablename__}.jsonl"


def contests_in(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A run's settings, and those of the contests that it was made from. Changing one changes `settings`."""
    yield settings
    yield from settings.get("contests", ())
    yield from (one["training"] for one in (settings, *settings.get("subjects", ())) if "training" in one)
