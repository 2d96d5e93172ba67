"""Questions on a database as episodes. Only the final query is graded, by its result."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from golden.benchmark import Fact, Item, Marking, Measure, full_success, version_of
from golden.builtin.drawn.world import Drawn, World, tool
from golden.builtin.sql.databases import Databases, same_result
from golden.builtin.sql.questions import Question
from students.environments.sql import Database, QueryFailed
from students.policies.scripted import Script, recite
from students.types import INSTRUCTION, Call, Episode

SHOWN_ROWS = 5
_FENCED = re.compile(r"```(?:(?:sqlite|sql)\b|\w*\n)?(.*?)(?:```|\Z)", re.DOTALL | re.IGNORECASE)
_QUERY = re.compile(r"(?:\s|--[^\n]*\n|/\*.*?\*/)*+(?:select|with|values)\b", re.DOTALL | re.IGNORECASE)


@dataclass
class Analyst(World):
    TOOLS = (tool("run_sql", "Tries a query on the database, and gives its columns and first five rows.", "query"),)

    asked: Question
    databases: Databases = field(repr=False)

    def __post_init__(self) -> None:
        self.question = f"{self.asked.tables}\n{self.asked.sentence}"

    def run_sql(self, query: str) -> dict[str, Any]:
        try:
            result = Database(self.databases.image).query(query)
        except QueryFailed as failure:
            return {"error": str(failure)}
        return result | {"rows": result["rows"][:SHOWN_ROWS]}

    def facts(self, calls: Sequence[Call], answer: str) -> list[Fact]:
        try:
            given = self.databases.results(query_in(answer))
        except QueryFailed as failure:
            return [Fact(label=f"The query runs: {str(failure)[:200]}", found=False)]
        expected = self.databases.reference_results(self.asked.query)
        real, changed = (same_result(*pair, self.asked.ordered) for pair in zip(given, expected, strict=True))
        return [
            Fact(label=f"It gives the result of {self.asked.query}", found=real),
            Fact(label="It does so on a copy with other values too", found=changed),
        ]

    def oracle(self) -> Script:
        return recite([], self.asked.query)

    def call_everything(self) -> Script:
        queries = [f"SELECT * FROM {table}" for table in self._tables()]
        return recite([Call(name="run_sql", arguments={"query": query}) for query in queries], queries[0])

    def fixed_try(self) -> Script:
        return recite([], f"SELECT COUNT(*) FROM {self._tables()[0]}")

    def every_answer(self) -> str:
        """The right result, typed in as constants."""
        rows = self.databases.reference_results(self.asked.query)[0]
        return "VALUES " + ", ".join(f"({', '.join(map(_literal, row))})" for row in rows)

    def _tables(self) -> list[str]:
        return re.findall(r'^("(?:[^"]|"")*"|\w+)\(', self.asked.tables, re.MULTILINE)


class SqlQuestions(Drawn):
    """`content` is a hash of the database. An item's question is its sentence, without the tables above it."""

    scoring_revision = 4

    def __init__(self, name: str, databases: Databases, content: str, questions: Sequence[Question]) -> None:
        self.questions = {str(number): question for number, question in enumerate(questions, 1)}
        self.worlds = {id: Analyst(question, databases) for id, question in self.questions.items()}
        self.name, self.content, self.version = name, content, version_of(content, questions)
        self.tracks = {"bare": INSTRUCTION}
        self.items = [Item(id=id, question=q.sentence, verbatim=True) for id, q in self.questions.items()]

    def mark(self, item: Item, episode: Episode) -> Marking:
        score, facts = full_success(episode), self.worlds[item.id].facts([], episode.answer)
        return Marking(score=score, facts=facts, measures={self.questions[item.id].kind: Measure(value=score)})

    def answered_by(self, texts: Iterable[str]) -> set[str]:
        """Return the ids of the questions whose own query is among these, however it is spelt."""
        queries = {query: _terms(query) for query in map(query_in, set(texts)) if _QUERY.match(query)}
        return {
            id
            for id, question in self.questions.items()
            for wanted in [_terms(question.query)]
            if any(wanted <= terms and self.worlds[id].grade([], query) == 1 for query, terms in queries.items())
        }


def _terms(query: str) -> set[str]:
    """Return a query's names and values, without its aliases and the words that other spellings of it may lack."""
    found = re.findall(r"\d+(?:\.\d+)?|\w+", re.sub(r"(?<=\d)\.0\b", "", query.casefold()))
    return set(found) - {"a", "b", "join", "on", "where", "is", "not", "null", "asc"}


def query_in(answer: str) -> str:
    """Return the last fenced block that holds a query, and not a sample of its result; or else what is not fenced."""
    blocks = [block for block in _FENCED.findall(answer) if _QUERY.match(block)]
    query = (blocks[-1] if blocks else answer.partition("```")[0]).strip()
    return query[1:-1] if query.startswith("`") and query.endswith("`") else query


def _literal(cell: Any) -> str:
    return "NULL" if cell is None else "'" + cell.replace("'", "''") + "'" if isinstance(cell, str) else repr(cell)
