"""Text-to-SQL benchmarks: `sql-questions`, on a generated zoo, and the same questions on a user's own database."""

from functools import cache

from blocks.support.files import digest
from golden.builtin.drawn.world import SIZE
from golden.builtin.sql import zoo
from golden.builtin.sql.benchmark import SqlQuestions
from golden.builtin.sql.databases import Databases
from golden.builtin.sql.questions import draw_questions

__all__ = ["NAME", "Databases", "SqlQuestions", "draw_questions", "sql_questions"]

NAME = "sql-questions"


@cache
def sql_questions(seed: int = 0) -> SqlQuestions:
    script = zoo.script(seed)
    databases = Databases(zoo.image(script), seed)
    return SqlQuestions(NAME, databases, digest(script), draw_questions(databases, SIZE, seed))
