"""SQLite databases in memory. Exports carry this module, so it imports no reader of files."""

import sqlite3

MAX_DATABASE = 64_000_000  # bytes, unpacked


def connect(image: bytes = b"") -> sqlite3.Connection:
    """A database in memory, which can reach no file."""
    database = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False, cached_statements=0)
    if image:
        database.deserialize(image)
    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    database.executescript("PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY")
    return database
