"""Opening the database, which migrates it to the current format."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, event, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError, IntegrityError
from sqlmodel import Session, create_engine

from blocks.support.errors import TeachbackError
from blocks.support.extras import require_extra
from builder.home import home

VARIABLE = "TEACHBACK_DATABASE_URL"  # of PostgreSQL. Without it, the store is SQLite
_OPENING = threading.Lock()  # Alembic's context is global, so two threads must not migrate at once


@contextmanager
def transaction() -> Iterator[Session]:
    """Commits at the end of the block. Rows stay readable afterwards."""
    place = location()
    try:
        with Session(engine(place), expire_on_commit=False) as session, session.begin():
            yield session
    except IntegrityError:
        raise
    except DatabaseError as error:
        message = f"Cannot use the database {_name(place)}: {' '.join(str(error.orig).split())}."
        if getattr(error.orig, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            message += " If the disk is full, free some space and try again. What was stored is kept."
        raise TeachbackError(message) from error


def is_shared() -> bool:
    """Whether other machines can use the database too."""
    return bool(os.environ.get(VARIABLE))


def location() -> Path | URL:
    return _location(os.environ.get("TEACHBACK_HOME"), os.environ.get(VARIABLE))


@cache
def _location(*variables: str | None) -> Path | URL:
    """Reading the settings takes longer than most transactions, so they are read when a variable changes."""
    return _parse(os.environ[VARIABLE].strip()) if is_shared() else home() / "teachback.db"


@cache
def engine(path: Path | URL) -> Engine:
    with _OPENING:
        return _sqlite(path) if isinstance(path, Path) else _postgresql(path)


def _parse(text: str) -> URL:
    """No error quotes the text, any part of which may be a password."""
    try:
        if text.count("@") <= 1 and (url := make_url(text)).get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        pass
    raise TeachbackError(
        f"{VARIABLE} must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE. Write an @ in the password as %40."
    )


def _sqlite(path: Path) -> Engine:
    opened = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": 60})
    with FileLock(path.with_suffix(".lock")), opened.begin() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")  # pages read while workers write
        connection.exec_driver_sql("BEGIN")  # sqlite3 would commit each table by itself, and a kill leave half
        _migrate(connection, path)
    return opened


def _postgresql(url: URL) -> Engine:
    require_extra("postgres", "psycopg", "PostgreSQL")
    opened = create_engine(url, pool_pre_ping=True, json_serializer=_strict_json, connect_args={"connect_timeout": 15})
    event.listen(opened, "before_cursor_execute", _without_nul, retval=True)
    with opened.begin() as connection:
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(0, 0)")  # one machine migrates at a time
        _migrate(connection, url)
    return opened


def _migrate(connection: Connection, place: Path | URL) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "builder.store:migrations")
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise TeachbackError(
            f"The database {_name(place)} was written by a newer Teachback. Upgrade to open it. ({error})"
        ) from error


def _name(place: Path | URL) -> str:
    return str(place) if isinstance(place, Path) else f"at {VARIABLE}"


def _strict_json(value: Any) -> str:
    """PostgreSQL refuses NaN and Infinity, which a loss can be."""
    return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))


def _without_nul(connection: Any, cursor: Any, statement: str, values: Any, *_: Any) -> tuple[str, Any]:
    """PostgreSQL's text cannot hold the NUL character, which a reply can."""
    if isinstance(values, dict):
        values = {name: v.replace("\0", "\ufffd") if isinstance(v, str) else v for name, v in values.items()}
    return statement, values
