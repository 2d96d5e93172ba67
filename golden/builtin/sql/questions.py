"""Drawing questions, each with its reference query, from any database."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace

from golden.builtin.sql.databases import Databases, same_result
from golden.builtin.sql.schema import Subject, heading, identifier, subjects
from students.environments.sql import QueryFailed

_MOST_ROWS = 200  # of a reference query's result
_PATIENCE = 300  # draws in a row that give nothing new, after which a small database has no more to ask
_FRAMES = (
    "Tell me {}.",
    "I need to know {}.",
    "Could you check {}?",
    "Please find out {}.",
    "Do we know {}?",
    "Look up {} for me.",
    "Help me find {}.",
    "Can you work out {}?",
    "Let me know {}.",
    "I would like to see {}.",
)
_AGGREGATES = {
    "AVG": ("average", "mean"),
    "SUM": ("total", "combined"),
    "MAX": ("highest", "largest", "maximum"),
    "MIN": ("lowest", "smallest", "minimum"),
}
_COMPARISONS = {
    ">": ("above", "over", "greater than", "more than"),
    "<": ("below", "under", "less than"),
    ">=": ("at least",),
    "<=": ("at most",),
}


@dataclass(frozen=True)
class Question:
    sentence: str
    query: str
    tables: str = ""  # those that it needs, one to a line
    ordered: bool = False
    kind: str = ""


def draw_questions(databases: Databases, size: int, seed: int) -> list[Question]:
    """Up to `size` questions with different queries. A small database may give fewer."""
    draw, tables = random.Random(f"questions {seed}"), subjects(databases)
    found: dict[str, Question] = {}
    misses = 0
    while tables and len(found) < size and misses < _PATIENCE:
        [kind] = draw.choices(list(_KINDS), [share for share, _ in _KINDS.values()])
        question = _KINDS[kind][1](_Writer(databases, draw.choice(tables), draw))
        if question and question.query not in found and _is_telling(question, databases):
            found[question.query], misses = replace(question, kind=kind), 0
        else:
            misses += 1
    return list(found.values())


def _is_telling(question: Question, databases: Databases) -> bool:
    """Whether it has one right result on each database, and the two differ."""
    try:
        real, changed = databases.results(question.query)
        if question.ordered:  # ties would leave the order open
            ways = {databases.results(question.query.replace(" LIMIT ", f", 1 {way} LIMIT ")) for way in ("", "DESC")}
            if ways != {(real, changed)}:
                return False
    except QueryFailed:
        return False
    if any(not 0 < len(rows) <= _MOST_ROWS or rows in (((None,),), ((0,),)) for rows in (real, changed)):
        return False
    return not same_result(real if question.ordered else tuple(set(real)), changed, question.ordered)


class _Writer:
    """Writes one question about a table. Each kind gives None if the table lacks the columns that it needs."""

    def __init__(self, databases: Databases, subject: Subject, draw: random.Random) -> None:
        self._databases, self._subject, self._draw = databases, subject, draw
        self._table, self._rows = identifier(subject.name), _rows_of(subject)

    def count(self) -> Question | None:
        column, test, said = self._condition(self._subject)
        asked = self._one_of(
            f"how many {self._rows} have {column} {said}",
            f"the number of {self._rows} {self._whose(column, said)}",
            f"how many {self._rows} there are {self._whose(column, said)}",
        )
        return self._question(asked, f"SELECT COUNT(*) FROM {self._table} WHERE {identifier(column)} {test}")

    def filter(self) -> Question | None:
        column, test, said = self._condition(self._subject)
        varied = [name for name in self._subject.columns if name not in self._subject.categories]
        if not (shown := self._other(varied, column)):  # a wrong filter would often give the same few categories
            return None
        query = f"SELECT {identifier(shown)} FROM {self._table} WHERE {identifier(column)} {test}"
        return self._question(
            f"the {shown} of {self._one_of('the', 'all')} {self._rows} {self._whose(column, said)}", query
        )

    def aggregate(self) -> Question | None:
        if not (measure := self._measure()):
            return None
        asked, query = (
            f"{measure[1]} of {self._one_of('the', 'all')} {self._rows}",
            f"SELECT {measure[0]} FROM {self._table}",
        )
        if self._draw.random() < 0.3:
            return self._question(asked, query)
        column, test, said = self._condition(self._subject)
        return self._question(f"{asked} {self._whose(column, said)}", f"{query} WHERE {identifier(column)} {test}")

    def sort(self) -> Question | None:
        column = self._other(list(self._subject.numbers))
        if not column or not (shown := self._other(list(self._subject.texts) or self._subject.columns, column)):
            return None
        count, (end, way) = self._draw.randint(2, 9), self._draw.choice([("highest", "DESC"), ("lowest", "ASC")])
        order = f"ORDER BY {identifier(column)} {way} LIMIT {count}"
        query = f"SELECT {identifier(shown)} FROM {self._table} WHERE {identifier(column)} IS NOT NULL {order}"
        asked = f"the {shown} of the {count} {self._rows} with the {end} {column}, {end} first"
        return replace(self._question(asked, query), ordered=True)

    def group(self) -> Question | None:
        if not (category := self._other(self._subject.categories)):
            return None
        value, said = self._measure_or_count()
        query = f"SELECT {identifier(category)}, {value} FROM {self._table} GROUP BY {identifier(category)}"
        return self._question(f"each {category} {self._one_of('with', 'and')} {said} of its {self._rows}", query)

    def join(self) -> Question | None:
        if not self._subject.parents:
            return None
        own, parent, key = self._draw.choice(self._subject.parents)
        (column, test, said), (value, what) = self._condition(parent), self._measure_or_count("a.")
        joined = f"{self._table} a JOIN {identifier(parent.name)} b ON a.{identifier(own)} = b.{identifier(key)}"
        linked = self._one_of("linked to", "that belong to")
        asked = f"{what} of {self._rows} {linked} {_rows_of(parent)} {self._whose(column, said)}"
        return self._question(asked, f"SELECT {value} FROM {joined} WHERE b.{identifier(column)} {test}", parent)

    def _question(self, asked: str, query: str, *others: Subject) -> Question:
        tables = "\n".join(heading(self._databases.tables[subject.name]) for subject in (self._subject, *others))
        return Question(self._one_of(*_FRAMES).format(asked), query, tables)

    def _condition(self, subject: Subject) -> tuple[str, str, str]:
        """A column, and a test of it in SQL and in words."""
        column = self._draw.choice([*subject.columns, *subject.categories * 2])
        if column in subject.texts:
            text = self._draw.choice(subject.texts[column])
            return column, f"= '{text}'", text if text.isalpha() and self._draw.random() < 0.5 else f"'{text}'"
        number, sign = round(self._draw.choice(subject.numbers[column]), 2), self._one_of(*_COMPARISONS, ">", "<")
        return column, f"{sign} {number}", f"{self._one_of(*_COMPARISONS[sign])} {number}"

    def _whose(self, column: str, said: str) -> str:
        return self._one_of(f"whose {column} is {said}", f"with {column} {said}", f"where the {column} is {said}")

    def _measure(self, prefix: str = "") -> tuple[str, str] | None:
        """An aggregate of a column of numbers, in SQL and in words."""
        if not (column := self._other(list(self._subject.numbers))):
            return None
        function = self._one_of(*_AGGREGATES)
        return f"{function}({prefix}{identifier(column)})", f"the {self._one_of(*_AGGREGATES[function])} {column}"

    def _measure_or_count(self, prefix: str = "") -> tuple[str, str]:
        return self._draw.random() < 0.7 and self._measure(prefix) or ("COUNT(*)", "the number")

    def _other(self, columns: list[str], taken: str = "") -> str | None:
        return self._draw.choice([column for column in columns if column != taken] or [None])

    def _one_of(self, *wordings: str) -> str:
        return self._draw.choice(wordings)


def _rows_of(subject: Subject) -> str:
    return subject.name if subject.name.endswith("s") else f"{subject.name} rows"


_KINDS: dict[str, tuple[int, Callable[[_Writer], Question | None]]] = {  # each with its share of the draws
    "count": (30, _Writer.count),
    "filter": (22, _Writer.filter),
    "aggregate": (25, _Writer.aggregate),
    "sort": (22, _Writer.sort),
    "group": (8, _Writer.group),
    "join": (10, _Writer.join),
}
