"""Adapters' files in the database, which is all that a cluster's machines share."""

import hashlib
from functools import partial
from pathlib import Path

from sqlmodel import col, delete, insert, select

from builder.store.database import transaction
from builder.store.tables import AdapterPiece

PIECE_BYTES = 2**24


def digest_of(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in _files(folder):
        with path.open("rb") as file:
            whole.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def stored_digest(run_id: str, name: str) -> str | None:
    with transaction() as session:
        return session.exec(select(AdapterPiece.digest).filter_by(run_id=run_id, name=name).limit(1)).first()


def upload(run_id: str, name: str, folder: Path) -> None:
    """It replaces any earlier one, whole or not at all."""
    piece = insert(AdapterPiece).values(run_id=run_id, name=name, digest=digest_of(folder))
    with transaction() as session:
        session.exec(delete(AdapterPiece).filter_by(run_id=run_id, name=name))
        for path in _files(folder):
            with path.open("rb") as file:
                for number, content in enumerate(iter(partial(file.read, PIECE_BYTES), b"")):
                    session.exec(piece.values(file=path.name, number=number, content=content))


def download(run_id: str, name: str, folder: Path) -> None:
    """Into an empty folder."""
    pieces = select(AdapterPiece.file, AdapterPiece.content).filter_by(run_id=run_id, name=name)
    with transaction() as session:
        for file, content in session.exec(pieces.order_by(col(AdapterPiece.number)).execution_options(yield_per=1)):
            with (folder / Path(file).name).open("ab") as written:
                written.write(content)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.is_file() and path.stat().st_size)
