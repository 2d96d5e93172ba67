"""Deleting a run's rows and files. A run that reused its work has copies of its own, and loses nothing."""

import shutil

from sqlmodel import delete

from builder.home import home
from builder.store.database import is_shared, transaction
from builder.store.tables import AdapterPiece, Attempt, Played, Reply, Run, Stage


def delete_run(run_id: str) -> None:
    with transaction() as session:
        for table in (Played, Stage, Attempt, AdapterPiece, Reply):
            session.exec(delete(table).filter_by(run_id=run_id))
        session.exec(delete(Run).filter_by(id=run_id))
    shutil.rmtree(home("runs", run_id), ignore_errors=True)


def shrink() -> None:
    """Give the space of deleted rows back to the disk. PostgreSQL does that by itself."""
    if not is_shared():
        with transaction() as session:
            session.connection().connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
