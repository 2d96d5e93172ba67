import json
import re
import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from blocks.methods import WORDINGS
from blocks.project import dumps, loads
from blocks.settings import train_settings, with_train
from blocks.spec import render
from blocks.support.errors import TeachbackError
from blocks.templates import open_project, template
from builder.reports.export import FORMATS
from builder.store import database, models, projects, runs

RELEASED = Path(__file__).parents[1] / "fixtures" / "format-1"  # written by version 0.1.0; never regenerate it


def test_a_format_1_project_opens_whole():
    project = open_project(str(RELEASED / "project.json"))
    assert json.loads(dumps(project)) == json.loads((RELEASED / "project.json").read_text())
    before, _, after = re.split(r"(It learns from the reward .*? started\.)", (RELEASED / "spec.txt").read_text())
    assert render(project) == before + WORDINGS["auto"].sentence + after


def test_the_first_database_format_opens_whole(home):
    home.mkdir()
    with closing(sqlite3.connect(home / "teachback.db")) as connection:
        connection.executescript((RELEASED / "database.sql").read_text())

        columns = {
            table: ", ".join(f'"{row[1]}"' for row in connection.execute(f"PRAGMA table_info({table})"))
            for table in ("project", "model", "run", "stage", "attempt", "episode")
        }

        def contents():
            return {table: connection.execute(f"SELECT {columns[table]} FROM {table}").fetchall() for table in columns}

        before = contents()
        [run], [saved] = runs.every(), projects.every()
        after = contents()
        assert all(before.values()) and list(map(len, after.values())) == list(map(len, before.values()))
        assert all(after[table] == before[table] for table in ("project", "model", "attempt", "episode"))
    test_the_migrations_build_the_tables()
    assert loads(saved.body) == open_project(str(RELEASED / "project.json"))
    assert models.every()["local"].key_variable == "LOCAL_KEY"
    exported = {form: export(run.id) for form, export in FORMATS.items()}
    results, rows = json.loads(exported["json"]), json.loads((RELEASED / "rows.json").read_text())
    assert [{key: row[key] for key in rows[0]} for row in results["leaderboard"] + results["references"]] == rows
    assert (results["status"], len(exported["episodes"].splitlines())) == ("done", len(before["episode"]))


def test_a_stored_budget_share_is_folded_into_every_budget(home):
    def old(**settings):
        gone = {"keep_spec": True, "full_contract": False, "recipe": {"rank": 4, "budget_share": 0.5}}
        return {"authors": [{"kind": "pasted", "name": "a"}]} | gone | settings

    project = dumps(with_train(template("calculator"), budget="48,000"))
    own = [{}, {"budget": 600}, {"recipe": {"budget_share": 0.1}}]
    ladder = {"training": {"budget": 1000, "recipe": {"budget_share": 0.5}}, "subjects": [{"training": t} for t in own]}
    home.mkdir()
    with closing(sqlite3.connect(home / "teachback.db")) as connection, connection:
        connection.executescript((RELEASED.parent / "f9d2bdf" / "database.sql").read_text())
        for run_id, kind, settings in (
            ("c", "contest", old()),
            ("k", "calibration", ladder),
            ("s", "study", {"contests": [old(), old(budgets=[200, 400])]}),
        ):
            connection.execute("CREATE TEMP TABLE copy AS SELECT * FROM run LIMIT 1")
            values = run_id, kind, json.dumps(settings), project
            connection.execute("UPDATE copy SET id = ?, kind = ?, settings = ?, project = ?", values)
            connection.executescript("INSERT INTO run SELECT * FROM copy; DROP TABLE copy")
        connection.execute("UPDATE stage SET run_id = 's', result = '{\"run\": \"c\"}' WHERE lane = '0.0'")

    kept = {"authors": [{"kind": "pasted", "name": "a"}], "recipe": {"rank": 4}}
    assert runs.get("c").settings == kept | {"budget": 24_000}
    assert train_settings(loads(runs.get("c").project)).budget == 24_000
    assert runs.get("s").settings["contests"] == [kept | {"budget": 24_000}, kept | {"budgets": [100, 200]}]
    assert runs.get("k").settings == {
        "training": {"budget": 500, "recipe": {}},
        "subjects": [{"training": t} for t in ({}, {"budget": 300}, {"budget": 100, "recipe": {}})],
    }


def test_a_database_that_cannot_grow_says_so_and_keeps_what_it_has():
    saved, limits = [projects.create(template("calculator")).id], resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(TeachbackError, match="teachback.db: .*If the disk is full"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, limits[1]))
        try:
            for _ in range(100):
                saved.append(projects.create(template("order-desk")).id)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    saved.append(projects.create(template("word-game")).id)
    assert {project.id for project in projects.every()} == set(saved)


def test_the_migrations_build_the_tables():
    with database.transaction() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), SQLModel.metadata) == []


def test_a_database_from_a_newer_version_is_left_alone(home):
    runs.every()
    with sqlite3.connect(home / "teachback.db") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    database.engine.cache_clear()
    with pytest.raises(TeachbackError, match="newer Teachback"):
        runs.every()
    assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("9999",)]


def test_a_file_that_is_no_database_is_named(home):
    home.mkdir()
    (home / "teachback.db").write_text("Notes, saved here by mistake. " * 20)
    with pytest.raises(TeachbackError, match="teachback.db: file is not a database"):
        runs.every()


def test_a_stale_save_overwrites_nothing():
    saved = projects.create(template("calculator"))
    projects.save(saved.id, template("word-game"), saved.revision)
    with pytest.raises(projects.StaleRevision):
        projects.save(saved.id, template("order-desk"), saved.revision)
    assert loads(projects.get(saved.id).body) == template("word-game")
