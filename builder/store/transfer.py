"""Reading and writing all the rows of a run, to carry it to another machine."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from sqlmodel import SQLModel, select

from builder.store.database import transaction
from builder.store.tables import Run

BATCH = 500  # rows in memory at once


def rows_of(table: type[SQLModel], run_id: str) -> Iterator[dict[str, Any]]:
    query = select(table).filter_by(**{"id" if table is Run else "run_id": run_id})
    with transaction() as session:
        yield from (row.model_dump() for row in session.exec(query.execution_options(yield_per=BATCH)))


def insert(family: list[Run], rows: Iterable[SQLModel]) -> None:
    """Store new runs and the rows that refer to them: all, or none if reading `rows` raises."""
    batch, rest = list[SQLModel](family), iter(rows)
    with transaction() as session:
        while batch:
            session.add_all(batch)
            session.flush()
            session.expunge_all()
            batch = list(islice(rest, BATCH))
