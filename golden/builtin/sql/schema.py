"""What can be asked about in any SQLite database: its tables' numbers, categories and labels, and their joins."""

import math
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from blocks.data import Table, quoted
from blocks.support.sqlite import connect
from golden.builtin.sql.databases import Databases

_SAMPLE = 2000  # the rows of a table that its values are taken from
_MOST_CATEGORIES = 30
_AN_ID = re.compile(r"(?i:(^|[_ ])id)$|[a-z](Id|ID)$")
_QUOTABLE = re.compile(r"(?=\S)[^'\"\x00-\x1f]{1,40}(?<=\S)")


@dataclass
class Subject:
    """A table, and the values of each column that a question can use."""

    name: str
    numbers: dict[str, list[Any]] = field(default_factory=dict)
    texts: dict[str, list[Any]] = field(default_factory=dict)
    categories: list[str] = field(default_factory=list)  # the text columns with a few values, each in several rows
    parents: list[tuple[str, "Subject", str]] = field(default_factory=list)  # a column, and the key it refers to

    @property
    def columns(self) -> list[str]:
        return [*self.texts, *self.numbers]


def subjects(databases: Databases) -> list[Subject]:
    """The tables that have a column to ask about."""
    with closing(connect(databases.image)) as database:
        found = {name.lower(): _subject(database, table) for name, table in databases.tables.items()}
    for table in databases.tables.values():
        others = [other.lower() for _, other, _ in table.references]
        for own, other, key in table.references:  # with two ways to one table, a question could mean either
            parent = found.get(other.lower())
            if parent and parent.columns and parent.name != table.name and others.count(other.lower()) == 1:
                found[table.name.lower()].parents.append((own, parent, key))
    return [subject for subject in found.values() if subject.columns]


def heading(table: Table) -> str:
    """The table as a task lists it: `name(column, column)`."""
    return f"{identifier(table.name)}({', '.join(identifier(name) for name, _ in table.columns)})"


@cache
def identifier(name: str) -> str:
    """A table's or a column's name, in quotes only if SQLite needs them."""
    if not name.isidentifier():
        return quoted(name)
    with closing(connect()) as database:
        try:
            bare = database.execute(f"SELECT {name} FROM (SELECT 7 AS {quoted(name)})").fetchone() == (7,)
        except sqlite3.Error:
            bare = False
    return name if bare else quoted(name)


def _subject(database: sqlite3.Connection, table: Table) -> Subject:
    subject, links = Subject(table.name), {own for own, _, _ in table.references}
    rows = database.execute(f"SELECT * FROM {quoted(table.name)} LIMIT {_SAMPLE}").fetchall()
    for place, (name, _) in enumerate(table.columns):
        cells = [row[place] for row in rows if row[place] is not None]
        values = list(dict.fromkeys(cells))
        if len(values) < 2 or name in links or _AN_ID.search(name):
            continue
        if all(isinstance(value, int | float) and math.isfinite(value) for value in values):
            subject.numbers[name] = values
        elif all(isinstance(value, str) for value in values) and (short := list(filter(_QUOTABLE.fullmatch, values))):
            subject.texts[name] = short
            subject.categories += [name] * (len(values) <= min(_MOST_CATEGORIES, len(cells) / 2))
    return subject
