"""What a Data block holds: the user's tables and documents as one SQLite database, packed into text.

The packed text is a field of the block, so the data goes wherever its project goes: into saves, exports and runs.
"""

import base64
import binascii
import json
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

from blocks.support import tables as reader
from blocks.support.columns import typed_columns
from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES, read_text
from blocks.support.sqlite import MAX_DATABASE, connect

DATABASES, TEXTS = (".sqlite", ".sqlite3", ".db"), (".txt", ".md")
SUFFIXES = (*DATABASES, *reader.SUFFIXES, *TEXTS)
MAX_PACKED = 16_000_000  # characters
SAMPLE_ROWS, SAMPLE_CELL = 3, 80  # what an author is shown of each table, in rows and in characters
_COLUMN_TYPES = {str: "TEXT", bytes: "BLOB", float: "REAL"}  # a column has the first that any of its cells needs
_NOTES = "teachback notes"  # a table of the packed database that is no part of the data


@dataclass(frozen=True)
class Table:
    """One table, as far as an author is told of it."""

    name: str
    columns: tuple[tuple[str, str], ...]  # each one's name and declared type
    references: tuple[tuple[str, str, str], ...]  # a column, and the table and column that it refers to
    rows: int
    sample: tuple[tuple[Any, ...], ...]


def pack(path: Path) -> str:
    """Return the value of a Data block's `file` field. A file with one table gives that table its name."""
    if path.suffix.lower() not in SUFFIXES:
        raise TeachbackError(f"{path} is not a kind of file that a Data block takes: {', '.join(SUFFIXES)}.")
    with _reading(str(path)), closing(connect()) as database:
        said = _read_into(database, path)
        if not table_names(database):
            raise TeachbackError(f"{path} holds no table and no text.")
        if said:
            _create(database, _NOTES, {"note": list(said)})
        image = database.serialize()
    packed = base64.b64encode(zlib.compress(image)).decode()
    if len(packed) > MAX_PACKED or len(image) > MAX_DATABASE:
        raise TeachbackError(
            f"{path} is too large for a Data block, which holds {MAX_DATABASE // 10**6} MB that compress to "
            f"{MAX_PACKED * 3 // 4 // 10**6} MB. Attach a part of it."
        )
    return packed


def size_limit(name: str) -> int:
    """Return the most bytes that a file of this name may have."""
    return MAX_DATABASE if Path(name).suffix.lower() in DATABASES else MAX_FILE_BYTES


@lru_cache(16)
def notes(packed: str) -> tuple[str, ...]:
    """Say what was left out, renamed or retyped when the file was read. This is for the user, and for no author."""
    with _reading("The file"), closing(connect(_unpacked(packed))) as database:
        kept = database.execute("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?", [_NOTES]).fetchone()
        return tuple(str(row[0]) for row in database.execute(f"SELECT * FROM {quoted(_NOTES)}")) if kept else ()


@lru_cache(4)
def merged(*packed: str) -> bytes:
    """The image of one database with the tables of all these blocks."""
    with _reading("The data"), closing(connect()) as whole:
        for one in packed:
            with closing(connect(_unpacked(one))) as part:
                _copy(part, whole)
        return whole.serialize()


@lru_cache(16)
def tables(packed: str) -> tuple[Table, ...]:
    with _reading("The file"), closing(connect(_unpacked(packed))) as database:
        return tuple(table_of(database, name) for name in table_names(database))


def describe(packed: str) -> str:
    """The schema and the first rows, in the spec's words."""
    sentences = []
    for table in tables(packed):
        columns = ", ".join(f"{name} ({kind.lower()})" if kind else name for name, kind in table.columns)
        sentences.append(f"The table {table.name} has {table.rows:,} row{'s' * (table.rows != 1)} of {columns}.")
        sentences += [f"Its {column} refers to {other}.{key}." for column, other, key in table.references]
        if rows := [f"({', '.join(map(_shown, row))})" for row in table.sample]:
            sentences.append(f"It begins {', '.join(rows)}.")
    return " ".join(sentences)


def texts(image: bytes) -> Iterator[str]:
    """Each row's text cells, joined."""
    with closing(connect(image)) as database:
        for name in table_names(database):
            for row in database.execute(f"SELECT * FROM {quoted(name)}"):
                yield " ".join(cell for cell in row if isinstance(cell, str))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, zlib.error, binascii.Error, OverflowError, UnicodeError) as error:
        raise TeachbackError(f"{what} cannot be read as data: {error}.") from error
    except OSError as error:
        raise TeachbackError(f"Cannot read {what}: {error.strerror}.") from error


def _unpacked(packed: str) -> bytes:
    image = (stream := zlib.decompressobj()).decompress(base64.b64decode(packed.encode(), validate=True), MAX_DATABASE)
    if not stream.eof:
        raise zlib.error("it is cut short, or larger than the limit")
    return image


def _read_into(database: sqlite3.Connection, path: Path) -> list[str]:
    """Add the file's tables to the database, and return the notes on them."""
    if path.stat().st_size > (limit := size_limit(path.name)):
        raise TeachbackError(f"{path} is larger than the limit of {limit // 10**6} MB.")
    if path.suffix.lower() in DATABASES:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source:
            _copy(source, database)
            return _left_behind(source)
    found, said = _paragraphs(path) if path.suffix.lower() in TEXTS else reader.read_tables(path), []
    for table in found:
        title = path.stem if len(found) == 1 and path.suffix.lower() == ".xlsx" else table.name
        name, (columns, decided) = re.sub(r"\W+", "_", title.lower()).strip("_") or "data", typed_columns(table)
        if table.rows and columns:
            _create(database, name, columns)
            said += [f"{name}: {note}" if len(found) > 1 else note for note in (*table.notes, *decided)]
        else:
            said.append(f"{reader.quote(table.name)} has no rows, and is left out.")
    return said


def _paragraphs(path: Path) -> list[reader.Table]:
    texts = filter(None, map(str.strip, re.split(r"\n\s*\n", read_text(path))))
    rows = ((number, {"paragraph": number, "text": text}) for number, text in enumerate(texts, 1))
    return [reader.from_records(str(path), path.stem, rows)]


def _create(database: sqlite3.Connection, name: str, columns: dict[str, list[Any]]) -> None:
    stored, declared = [list(map(_stored, cells)) for cells in columns.values()], []
    for column, cells in zip(columns, stored, strict=True):
        kinds = set(map(type, cells)) - {type(None)}
        kind = next((name for held, name in _COLUMN_TYPES.items() if held in kinds), "INTEGER" if kinds else "TEXT")
        declared.append(f"{quoted(column)} {kind}")
    database.execute(f"CREATE TABLE {quoted(name)} ({', '.join(declared)})")
    marks = ", ".join("?" * len(columns))
    database.executemany(f"INSERT INTO {quoted(name)} VALUES ({marks})", zip(*stored, strict=True))


def _stored(value: Any) -> Any:
    """SQLite has no lists, objects, dates or decimals. A date is kept as the ISO text that its functions take."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, Decimal):
        return float(value)
    return value if isinstance(value, str | int | float | bytes | None) else str(value)


def _left_behind(source: sqlite3.Connection) -> list[str]:
    found = [(kind, name) for _, name, kind, *_ in source.execute("PRAGMA main.table_list")]
    found += source.execute("SELECT type, name FROM sqlite_schema WHERE type = 'trigger'")
    words = {"view": "Views", "virtual": "Virtual tables", "trigger": "Triggers"}
    named = {word: sorted(name for kind, name in found if kind == wanted) for wanted, word in words.items()}
    return [f"{word} are left out: {reader.listed(names)}." for word, names in named.items() if names]


def _copy(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    """Tables with their rows and indexes. Views, triggers and virtual tables are code, and are left behind."""
    for name in table_names(source):
        columns = ", ".join(quoted(column[1]) for column in source.execute(f"PRAGMA table_info({quoted(name)})"))
        rows = source.execute(f"SELECT {columns} FROM {quoted(name)}")
        wanted = "SELECT sql FROM sqlite_schema WHERE tbl_name = ? AND type IN ('table', 'index') AND sql IS NOT NULL"
        for (definition,) in source.execute(f"{wanted} ORDER BY type DESC", [name]).fetchall():
            target.execute(definition)
        marks = ", ".join("?" * len(rows.description))
        target.executemany(f"INSERT INTO {quoted(name)} ({columns}) VALUES ({marks})", rows)


def table_names(database: sqlite3.Connection) -> list[str]:
    listed = (name for _, name, kind, *_ in database.execute("PRAGMA main.table_list") if kind == "table")
    return sorted(name for name in listed if not name.startswith("sqlite_") and name != _NOTES)


def table_of(database: sqlite3.Connection, name: str) -> Table:
    keys = sorted(database.execute(f"PRAGMA foreign_key_list({quoted(name)})"), key=lambda key: (-key[0], key[1]))
    columns = database.execute(f"PRAGMA table_xinfo({quoted(name)})")
    return Table(
        name,
        tuple((column[1], column[2]) for column in columns),
        tuple((own, other, key or _primary_key(database, other, part)) for _, part, other, own, key, *_ in keys),
        database.execute(f"SELECT count(*) FROM {quoted(name)}").fetchone()[0],
        tuple(database.execute(f"SELECT * FROM {quoted(name)} LIMIT {SAMPLE_ROWS}")),
    )


def _primary_key(database: sqlite3.Connection, name: str, part: int) -> str:
    """The column at this place, from 0, in the table's primary key."""
    columns = database.execute(f"PRAGMA table_info({quoted(name)})")
    return next((column[1] for column in columns if column[5] == part + 1), "rowid")


def _shown(cell: Any) -> str:
    if isinstance(cell, str):
        return json.dumps(cell[:SAMPLE_CELL] + "…" * (len(cell) > SAMPLE_CELL), ensure_ascii=False)
    return "NULL" if cell is None else f"{len(cell)} bytes" if isinstance(cell, bytes) else str(cell)
