"""A database, a copy of it with other values, and comparing queries' results on the two."""

import random
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property, lru_cache
from itertools import permutations
from sqlite3 import Connection
from typing import Any

from blocks.data import Table, quoted, table_names, table_of
from blocks.support.sqlite import connect
from students.environments.sql import Database

Rows = tuple[tuple[Any, ...], ...]


class Databases:
    """A query is right only if it is right on both, which constants and lucky queries are not."""

    def __init__(self, image: bytes, seed: int) -> None:
        self.image, self._seed = image, seed
        self.reference_results = lru_cache(1024)(self.results)  # those are small, and a student's may be huge

    def __deepcopy__(self, memo: object) -> "Databases":
        """Nothing writes to it, so episodes share it."""
        return self

    @cached_property
    def tables(self) -> dict[str, Table]:
        with closing(connect(self.image)) as database:
            return {name: table_of(database, name) for name in table_names(database)}

    @cached_property
    def changed(self) -> bytes:
        """The copy. Its keys are the same, so joins still hold, and every other column is dealt out anew."""
        draw = random.Random(f"changed {self._seed}")
        with closing(connect(self.image)) as database:
            database.execute("PRAGMA ignore_check_constraints = ON")
            for table in self.tables.values():
                _redeal(database, table.name, self._referred_to(table.name), draw)
            return database.serialize()

    def _referred_to(self, name: str) -> set[str]:
        references = (reference for table in self.tables.values() for reference in table.references)
        return {key for _, other, key in references if other.lower() == name.lower()}

    def results(self, query: str) -> tuple[Rows, Rows]:
        """The query's rows on the database and on the copy. It raises QueryFailed."""
        return _rows(self.image, query), _rows(self.changed, query)


def same_result(given: Rows, expected: Rows, ordered: bool) -> bool:
    """Columns may come in any order. So may rows, unless they are `ordered`.

    An unordered result has each row as often as expected, or else once, since no question says which it wants.
    """
    if not given or len(given[0]) != len(expected[0]):
        return False
    arrangements = ([tuple(row[n] for n in order) for row in given] for order in permutations(range(len(given[0]))))
    if ordered:
        return expected in map(tuple, arrangements)
    return any(Counter(rows) in (Counter(expected), Counter(set(expected))) for rows in arrangements)


def _rows(image: bytes, query: str) -> Rows:
    """Floats are rounded, since the order of a sum moves their last digits."""
    rows = Database(image).query(query)["rows"]
    return tuple(tuple(_rounded(cell) if isinstance(cell, float) else cell for cell in row) for row in rows)


def _rounded(number: float) -> float:
    return number if number.is_integer() else float(f"{number:.10g}")


def _redeal(database: Connection, table: str, keys: set[str], draw: random.Random) -> None:
    columns = database.execute("SELECT name, pk FROM pragma_table_info(?)", [table]).fetchall()
    unique = 'SELECT i.name FROM pragma_index_list(?) l, pragma_index_info(l.name) i WHERE l."unique"'
    keys = keys | {name for name, in_key in columns if in_key} | {name for (name,) in database.execute(unique, [table])}
    listed = ", ".join(quoted(name) for name, _ in columns)
    old = zip(*database.execute(f"SELECT {listed} FROM {quoted(table)}"), strict=True)
    new = [cells if name in keys else _dealt(cells, draw) for (name, _), cells in zip(columns, old, strict=False)]
    database.execute(f"DELETE FROM {quoted(table)}")
    insert = f"INSERT OR IGNORE INTO {quoted(table)} ({listed}) VALUES ({', '.join('?' * len(columns))})"
    database.executemany(insert, zip(*new, strict=True))


def _dealt(cells: Sequence[Any], draw: random.Random) -> list[Any]:
    """Texts that all differ, such as names, still do. Of other values a fifth are replaced, so that totals change."""
    kept = len(cells) if isinstance(cells[0], str) and len(set(cells)) == len(cells) else len(cells) * 4 // 5
    dealt = draw.sample(cells, kept) + draw.choices(cells, k=len(cells) - kept)
    return draw.sample(dealt, len(dealt))
