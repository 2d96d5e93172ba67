"""Real SQL for an episode, on the host's SQLite: in memory, with no way to a file or a clock, and under limits."""

import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import nullcontext
from functools import lru_cache, partial
from typing import Any

from blocks.support.sqlite import MAX_DATABASE, connect

MAX_SECONDS = 2.0  # of the processor, for all the queries of one step together
MAX_ROWS = 100_000
MAX_TEXT = 1_000_000  # characters of one value
MAX_RESULT = 20_000_000  # characters of one result

_SORT_KILOBYTES = 24_000
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_NEVER = {sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH, sqlite3.SQLITE_CREATE_VTABLE}
_PRAGMAS = {"table_info", "table_xinfo", "table_list", "foreign_key_list", "index_list", "index_info"}
_UNREPEATABLE = {"random", "randomblob", "load_extension"}
_CLOCKS = ("current_date", "current_time", "current_timestamp")
_DATE_FUNCTIONS = ("date", "time", "datetime", "julianday", "unixepoch", "strftime", "timediff")
_OF_THE_HOST = {"now", "localtime", "utc"}  # the arguments with which those read its clock or its time zone
_NO_CLOCK = "The database has no clock and no time zone, so that every run gives the same result. Write the date out."
_one_reader = threading.Lock()


class QueryFailed(Exception):
    """SQLite refused the statement, or it ran into a limit. The database is as it was."""


class Database:
    """One episode's view of the data. Episodes share one copy until they write, and then have their own."""

    def __init__(self, image: bytes) -> None:
        self._image = image
        self._own: sqlite3.Connection | None = None
        self._left = MAX_SECONDS

    def begin_step(self) -> None:
        """Give the queries that follow a fresh allowance of time."""
        self._left = MAX_SECONDS

    def query(self, statement: str, parameters: Sequence[Any] = (), write: bool = False) -> dict[str, Any]:
        """The `columns` and `rows` of one statement. Without `write`, it may only read."""
        if write and self._own is None:
            self._own = _opened(self._image)
        connection = self._own or _shared(self._image)
        with nullcontext() if self._own else _one_reader:
            deadline = time.thread_time() + self._left
            connection.set_authorizer(_may_write if write else _may_read)
            connection.set_progress_handler(lambda: time.thread_time() > deadline, 200)
            try:
                return _result(connection.execute(statement, parameters))
            except (sqlite3.Error, ValueError, TypeError, OverflowError, MemoryError) as error:
                if time.thread_time() > deadline:
                    raise QueryFailed(f"The query ran past the limit of {MAX_SECONDS:g} s.") from None
                raise QueryFailed(_NO_CLOCK if "user-defined function" in str(error) else str(error)) from None
            finally:
                self._left = deadline - time.thread_time()

    def close(self) -> None:
        if self._own:
            self._own.close()


def _opened(image: bytes) -> sqlite3.Connection:
    connection = connect(image)
    # A large sort spills to SQLite's own unnamed scratch file, in runs as large as the cache. Merging them holds a row
    # of each in memory, so with the default 2 MB a sort of very long rows would take half of its size.
    connection.executescript(f"PRAGMA temp_store = FILE; PRAGMA cache_size = -{_SORT_KILOBYTES}")
    _stop_clock(connection)
    [(page,)] = connection.execute("PRAGMA page_size")
    for schema in ("main", "temp"):
        connection.execute(f"PRAGMA {schema}.max_page_count = {2 * MAX_DATABASE // page}")
    connection.execute("SELECT * FROM json_each('[]'), json_tree('[]'), pragma_table_info('')")  # a first use writes
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_TEXT)
    return connection


def _stop_clock(connection: sqlite3.Connection) -> None:
    """Replace the date functions with ones that fail where they would read the clock, whatever computes `'now'`."""
    original = connect()

    def on_given_date(name: str, *arguments: Any) -> Any:
        texts = (one.decode(errors="replace") if isinstance(one, bytes) else str(one) for one in arguments)
        dates = [text.partition("\0")[0].lower() for text in texts][name == "strftime" :]
        if not dates or dates[0].startswith("subsec") or not _OF_THE_HOST.isdisjoint(dates):
            raise ValueError(_NO_CLOCK)
        return original.execute(f"SELECT {name}({', '.join('?' * len(arguments))})", arguments).fetchone()[0]

    known = {name for (name,) in original.execute("SELECT name FROM pragma_function_list")}
    for name in known.intersection(_DATE_FUNCTIONS + _CLOCKS):
        connection.create_function(name, -1, partial(on_given_date, name), deterministic=True)
    connection.execute("PRAGMA trusted_schema = ON")  # lets checks and generated columns call these, our only functions


_shared = lru_cache(4)(_opened)


def _result(cursor: sqlite3.Cursor) -> dict[str, Any]:
    rows, size = [], 0
    for row in cursor:
        rows.append([cell.hex() if isinstance(cell, bytes) else cell for cell in row])
        size += sum(len(cell) if isinstance(cell, str) else 8 for cell in rows[-1])
        if len(rows) > MAX_ROWS or size > MAX_RESULT:
            cursor.close()
            raise ValueError(f"The result is larger than {MAX_ROWS:,} rows or {MAX_RESULT // 10**6} MB.")
    return {"columns": [column[0] for column in cursor.description or ()], "rows": rows}


def _may_write(action: int, first: str | None, second: str | None, *place: str | None) -> int:
    refused = (
        action in _NEVER
        or (action == sqlite3.SQLITE_PRAGMA and str(first).lower() not in _PRAGMAS)
        or (action == sqlite3.SQLITE_FUNCTION and second in _UNREPEATABLE)
    )
    return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK


def _may_read(action: int, first: str | None, second: str | None, *place: str | None) -> int:
    reads = action in _READING or action == sqlite3.SQLITE_PRAGMA
    return _may_write(action, first, second) if reads else sqlite3.SQLITE_DENY
