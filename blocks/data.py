"""What a Data block holds: the user's tables and documents as one SQLite database, packed into text.

The packed text is a field of the block, so the data goes wherever its project goes: into saves, exports and runs.
"""

import base64
import binascii
import json
import re
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from blocks.support.columns import typed_rows
from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES, parse_json, read_json_lines, read_text

DATABASES, TABLES, RECORDS, TEXTS = (
    (".sqlite", ".sqlite3", ".db"),
    (".csv", ".tsv"),
    (".json", ".jsonl"),
    (".txt", ".md"),
)
SUFFIXES = (*DATABASES, *TABLES, *RECORDS, *TEXTS)
MAX_PACKED = 8_000_000  # characters
MAX_DATABASE = 64_000_000  # bytes, unpacked
SAMPLE_ROWS, SAMPLE_CELL = 3, 80  # what an author is shown of each table, in rows and in characters


@dataclass(frozen=True)
class Table:
    """One table, as far as an author is told of it."""

    name: str
    columns: tuple[tuple[str, str], ...]  # each one's name and declared type
    references: tuple[tuple[str, str, str], ...]  # a column, and the table and column that it refers to
    rows: int
    sample: tuple[tuple[Any, ...], ...]


def pack(path: Path) -> str:
    """The value of a Data block's `file` field. A CSV, JSON or text file becomes a table named after it."""
    if path.suffix.lower() not in SUFFIXES:
        raise TeachbackError(f"{path} is not a kind of file that a Data block takes: {', '.join(SUFFIXES)}.")
    with _reading(str(path)), closing(connect()) as database:
        _read_into(database, path)
        if not _names(database):
            raise TeachbackError(f"{path} holds no table and no text.")
        image = database.serialize()
    packed = base64.b64encode(zlib.compress(image)).decode()
    if len(packed) > MAX_PACKED or len(image) > MAX_DATABASE:
        raise TeachbackError(
            f"{path} is too large for a Data block, which holds {MAX_DATABASE // 10**6} MB that compress to "
            f"{MAX_PACKED * 3 // 4 // 10**6} MB. Attach a part of it."
        )
    return packed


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
        return tuple(_table(database, name) for name in _names(database))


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
        for name in _names(database):
            for row in database.execute(f"SELECT * FROM {quoted(name)}"):
                yield " ".join(cell for cell in row if isinstance(cell, str))


def connect(image: bytes = b"") -> sqlite3.Connection:
    """A database in memory, which can reach no file."""
    database = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False, cached_statements=0)
    if image:
        database.deserialize(image)
    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    database.executescript("PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY")
    return database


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


def _read_into(database: sqlite3.Connection, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in DATABASES:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TeachbackError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source:
            _copy(source, database)
        return
    for name, records in _records(path, suffix).items():
        if records:
            _create(database, re.sub(r"\W+", "_", name.lower()).strip("_") or "data", records)


def _records(path: Path, suffix: str) -> dict[str, list[dict[str, Any]]]:
    """The file's rows, by table. A text has a row for each paragraph."""
    if suffix in TABLES:
        return {path.stem: typed_rows(path)}
    if suffix in TEXTS:
        paragraphs = filter(None, map(str.strip, re.split(r"\n\s*\n", read_text(path))))
        return {path.stem: [{"paragraph": number, "text": text} for number, text in enumerate(paragraphs, 1)]}
    value = (
        [line for _, line in read_json_lines(path)] if suffix == ".jsonl" else parse_json(read_text(path), str(path))
    )
    if isinstance(value, dict) and not all(isinstance(inner, list) for inner in value.values()):
        value = [{"key": key, "value": inner} for key, inner in value.items()]
    lists = value if isinstance(value, dict) else {path.stem: value if isinstance(value, list) else [value]}
    return {name: [row if isinstance(row, dict) else {"value": row} for row in rows] for name, rows in lists.items()}


def _create(database: sqlite3.Connection, name: str, records: Sequence[Mapping[str, Any]]) -> None:
    columns = list(dict.fromkeys(column for record in records for column in record))
    rows = [[_stored(record.get(column)) for column in columns] for record in records]
    declared = []
    for place, column in enumerate(columns):
        kinds = {type(row[place]) for row in rows} - {type(None)}
        kind = "TEXT" if str in kinds or not kinds else "REAL" if float in kinds else "INTEGER"
        declared.append(f"{quoted(column)} {kind}")
    database.execute(f"CREATE TABLE {quoted(name)} ({', '.join(declared)})")
    database.executemany(f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * len(columns))})", rows)


def _stored(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _copy(source: sqlite3.Connection, target: sqlite3.Connection) -> None:
    """Tables with their rows and indexes. Views, triggers and virtual tables are code, and are left behind."""
    for name in _names(source):
        columns = ", ".join(quoted(column[1]) for column in source.execute(f"PRAGMA table_info({quoted(name)})"))
        rows = source.execute(f"SELECT {columns} FROM {quoted(name)}")
        wanted = "SELECT sql FROM sqlite_schema WHERE tbl_name = ? AND type IN ('table', 'index') AND sql IS NOT NULL"
        for (definition,) in source.execute(f"{wanted} ORDER BY type DESC", [name]).fetchall():
            target.execute(definition)
        marks = ", ".join("?" * len(rows.description))
        target.executemany(f"INSERT INTO {quoted(name)} ({columns}) VALUES ({marks})", rows)


def _names(database: sqlite3.Connection) -> list[str]:
    listed = database.execute("PRAGMA main.table_list")
    return sorted(name for _, name, kind, *_ in listed if kind == "table" and not name.startswith("sqlite_"))


def _table(database: sqlite3.Connection, name: str) -> Table:
    keys = database.execute(f"PRAGMA foreign_key_list({quoted(name)})").fetchall()
    columns = database.execute(f"PRAGMA table_xinfo({quoted(name)})")
    return Table(
        name,
        tuple((column[1], column[2]) for column in columns),
        tuple((own, other, key or _primary_key(database, other)) for _, _, other, own, key, *_ in reversed(keys)),
        database.execute(f"SELECT count(*) FROM {quoted(name)}").fetchone()[0],
        tuple(database.execute(f"SELECT * FROM {quoted(name)} LIMIT {SAMPLE_ROWS}")),
    )


def _primary_key(database: sqlite3.Connection, name: str) -> str:
    return next((column[1] for column in database.execute(f"PRAGMA table_info({quoted(name)})") if column[5]), "rowid")


def _shown(cell: Any) -> str:
    if isinstance(cell, str):
        return json.dumps(cell[:SAMPLE_CELL] + "…" * (len(cell) > SAMPLE_CELL), ensure_ascii=False)
    return "NULL" if cell is None else f"{len(cell)} bytes" if isinstance(cell, bytes) else str(cell)
