import json
import random
import sqlite3
import subprocess
import sys
import tracemalloc
from collections import Counter
from contextlib import closing

import pytest

from blocks.support.errors import TeachbackError
from golden.benchmark import verified
from golden.builtin.sql import sql_questions
from golden.catalog.decisions import Decision
from golden.catalog.registry import Catalog
from golden.catalog.verification import reference_scores
from golden.leaks import LeakScreen
from golden.overlap import seen_in_training
from students.environments.sql import Database, QueryFailed
from students.types import Episode, Turn
from tests.golden.test_built_in import call, score


def first(kind, having=""):
    benchmark = sql_questions()
    id, question = next((id, q) for id, q in benchmark.questions.items() if q.kind == kind and having in q.query)
    return benchmark, benchmark.items[int(id) - 1], question.query


def own_database(path):
    """It has awkward names, NULLs, constraints, a table with no rowid and an empty one."""
    draw = random.Random(0)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            CREATE TABLE "group" (code TEXT PRIMARY KEY, "home town" TEXT, fee REAL CHECK (fee > 0)) WITHOUT ROWID;
            CREATE TABLE Member (MemberId INTEGER PRIMARY KEY, email TEXT UNIQUE, "order" INTEGER, photo BLOB,
                                 voice TEXT, code TEXT REFERENCES "group", twice AS ("order" * 2));
            CREATE TABLE empty (note TEXT);
        """)
        groups = [(f"g{n}", draw.choice(["Hull", "L'Aquila", "St Ives"]), draw.uniform(1, 90)) for n in range(12)]
        database.executemany('INSERT INTO "group" VALUES (?, ?, ?)', groups)
        for n in range(80):
            row = n, f"m{n}@choir.test", draw.choice([None, *range(40)]), b"\0", draw.choice(["alto", "bass"])
            database.execute("INSERT INTO Member VALUES (?, ?, ?, ?, ?, ?)", (*row, f"g{draw.randrange(12)}"))
    return path


def test_a_task_is_its_tables_and_one_sentence_and_most_need_one_table():
    benchmark, item, _ = first("join", "keepers")
    assert benchmark.open(item).task().split("\n") == [
        "feedings(id, food, grams, minutes, animal_id, keeper_id)",
        "keepers(id, name, shift, salary, experience)",
        item.question,
    ]
    kinds = Counter(question.kind for question in benchmark.questions.values())
    assert len(kinds) == 6 and min(kinds.values()) >= 15 and kinds["count"] + kinds["filter"] + kinds["aggregate"] > 180


def test_a_query_is_judged_by_its_result_however_it_is_written():
    benchmark, item, query = first("count", " > ")
    rows = query.replace("COUNT(*)", "id")
    right = (f"{query.lower()};", f"Here:\n```sql\n{query}\n```\nDone.", f"```{query}```", f"`{query}`")
    for answer in (*right, f"WITH kept AS ({rows}) SELECT sum(1.0) AS n FROM kept"):
        assert score(benchmark, item, [], answer) == 1
    [[count]] = benchmark.open(item).call("run_sql", {"query": query})["rows"]
    for answer in (f"SELECT {count}", str(count), rows, query.replace(" > ", " >= "), f"{query}; {query}", "", "\0"):
        assert score(benchmark, item, [call("run_sql", query=query)], answer) == 0


def test_constants_never_earn():
    assert reference_scores(sql_questions())["list every answer"] == 0


def test_the_order_of_rows_counts_only_where_it_is_asked_for_and_that_of_columns_never():
    benchmark, item, query = first("group")
    assert score(benchmark, item, [], f"WITH t(a, b) AS ({query}) SELECT b, a FROM t ORDER BY a DESC") == 1
    benchmark, item, query = first("sort", "name")
    numbered = f"SELECT name FROM (SELECT name, row_number() OVER () AS n FROM ({query})) ORDER BY n"
    assert (score(benchmark, item, [], numbered), score(benchmark, item, [], f"{numbered} DESC")) == (1, 0)


def test_the_tool_shows_five_rows_and_changes_nothing():
    benchmark, item, query = first("count")
    analyst = benchmark.open(item)
    shown = analyst.call("run_sql", {"query": "SELECT id FROM animals"})
    assert shown == {"columns": ["id"], "rows": [[1], [2], [3], [4], [5]]}
    assert list(analyst.call("run_sql", {"query": "DELETE FROM animals"})) == ["error"]
    assert score(benchmark, item, [], "DROP TABLE animals") == 0 and score(benchmark, item, [], query) == 1


def test_only_a_copied_sentence_is_a_leak():
    benchmark, item, _ = first("join", " > ")
    screen, tables = LeakScreen([benchmark]), {question.tables for question in benchmark.questions.values()}
    assert len(screen.screen_text(f"For example: {item.question.upper()}")) == 1
    others = [item.question.replace(" the ", " the second ", 1), "How many animals have species otter?", *tables]
    assert screen.screen_text("\n".join(others)) == []


def test_questions_are_drawn_from_the_users_own_database(tmp_path):
    catalog = Catalog(tmp_path / "golden")
    benchmark = catalog.add("choirs", own_database(tmp_path / "my.sqlite"))
    (tmp_path / "my.sqlite").unlink()
    assert len(verified(benchmark)) == 200 and len({question.kind for question in benchmark.questions.values()}) == 6
    scores = reference_scores(benchmark)
    assert scores.pop("oracle") == 1 and max(scores.values()) == 0
    assert '"group"(code, "home town", fee)' in {question.tables for question in benchmark.questions.values()}
    assert catalog.describe("choirs") == "Generated questions on your database, from my.sqlite."

    basis = catalog.standing("choirs").bases["1"]
    catalog.record("choirs", Decision(action="correct", item="1", basis=basis, reviewer="r", question="Reworded?"))
    reworded = catalog.open("choirs")
    assert reworded.open(reworded.items[0]).task() == f"{benchmark.questions['1'].tables}\nReworded?"
    assert catalog.redraw("choirs").version != benchmark.version


@pytest.mark.parametrize(("script", "said"), [("CREATE TABLE t (id)", "No question can be drawn"), (None, "as data")])
def test_a_database_with_nothing_to_ask_is_refused(tmp_path, script, said):
    if script:
        with closing(sqlite3.connect(tmp_path / "my.db")) as database:
            database.executescript(script)
    else:
        (tmp_path / "my.db").write_text(json.dumps(list(range(99))))
    with pytest.raises(TeachbackError, match=said):
        Catalog(tmp_path / "golden").add("mine", tmp_path / "my.db")
    assert "mine" not in Catalog(tmp_path / "golden").names()


def test_a_sample_of_the_result_is_not_taken_for_the_query():
    benchmark, item, query = first("count")
    for answer in (f"```sql\n-- Count them.\n{query}\n```\nIt gives:\n```\n7\n```", f"{query}\n```sql\nn\n-\n7\n```"):
        assert score(benchmark, item, [], answer) == 1
    assert score(benchmark, item, [], f"```sql\n{query}\n```\nOr rather:\n```sql\nSELECT 7\n```") == 0


@pytest.mark.parametrize("kind", ["count", "filter", "group"])
def test_an_answer_that_doubles_every_row_is_wrong(kind):
    benchmark, item, query = first(kind)
    assert score(benchmark, item, [], f"{query} UNION ALL {query}") == 0
    assert score(benchmark, item, [], f"SELECT DISTINCT * FROM ({query})") == 1


def test_grading_keeps_no_students_result():
    benchmark, item, query = first("count")
    score(benchmark, item, [], query)
    tracemalloc.start()
    for n in range(5):
        score(benchmark, item, [], f"SELECT printf('%.5000c', 'x') || {n} FROM animals")
    kept, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 200_000 < most / 2


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux gives the peak in kilobytes")
def test_a_large_sort_does_not_fill_the_memory():
    rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 300)"
    script = f"""
import re, pathlib
from students.environments.sql import Database
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
before = peak()
Database(b"").query("{rows} SELECT count(*) FROM (SELECT i FROM n GROUP BY -i, zeroblob(900000))")
print(peak() - before)
"""
    assert int(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout) < 80_000


def test_no_query_reads_the_clock_and_dates_still_work():
    with closing(sqlite3.connect(":memory:")) as made:
        made.execute(
            "CREATE TABLE t (day CHECK (date(day) = day), year AS (strftime('%Y', day)), at DEFAULT CURRENT_TIME)"
        )
        database = Database(made.serialize())
    database.query("INSERT INTO t (day, at) VALUES ('2024-02-28', 0)", write=True)
    assert database.query("SELECT year, date(day, '+2 days'), date(NULL) FROM t")["rows"] == [
        ["2024", "2024-03-01", None]
    ]
    clocks = (
        "datetime('now')",
        "date()",
        "strftime('%s')",
        "julianday('N' || 'OW')",
        "time(0, 'localtime')",
        "current_date",
    )
    for statement in (*(f"SELECT {clock}" for clock in clocks), "INSERT INTO t (day) VALUES ('2024-01-01')"):
        with pytest.raises(QueryFailed, match="no clock"):
            database.query(statement, write=True)


def test_a_golden_query_among_the_training_answers_is_found_however_it_is_spelt():
    (benchmark, counted, count), (_, grouped, group), (_, _, other) = (
        first("count", " > "),
        first("group"),
        first("sort"),
    )
    tried = Turn(calls=[call("run_sql", query=group)])
    episodes = [
        Episode(key="1", answer=f"```sql\n{count.replace('COUNT(*)', 'count(id) AS n').replace(' > ', '>')};\n```"),
        Episode(key="2", turns=[tried], answer=other.replace(" LIMIT ", " LIMIT 1")),
    ]
    assert seen_in_training(benchmark, episodes) == {counted.id, grouped.id}
