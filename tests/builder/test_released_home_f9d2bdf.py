"""A whole home folder as release f9d2bdf wrote it, with database 0003: it opens, exports, grows and resumes.

Its student is the tiny Llama, which trained every adapter. In the runs First, Grown, Early and Study a script played
in the student's place, so that their scores differ. `expected.json` has what that release made of the same home.
"""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from blocks.support.files import digest
from builder.contest import plan
from builder.contest.growth import Growth, grow
from builder.contest.stored import StoredContest
from builder.engine.benchmarks import catalog
from builder.engine.children import contests_of
from builder.engine.formats import to_text
from builder.engine.kinds import kind_of
from builder.engine.stages import of_kind
from builder.reports.artifacts import student_bundle
from builder.reports.report import report
from builder.store import episodes, runs
from builder.store.keys import Lane, StageKind
from tests.support.contests import execute_inline

RELEASED = Path(__file__).parents[1] / "fixtures" / "f9d2bdf"  # never regenerate it
EXPECTED = json.loads((RELEASED / "expected.json").read_text())

ROW = ("golden", "student", "score", "gain", "questions")
LINES = {
    "episodes": ("key", "task", "ending", "score"),
    "chat": ("key", "messages", "score"),
    "golden-chat": ("key", "messages", "score"),
}


@pytest.fixture
def stored(home, tmp_path, monkeypatch):
    """The ids of its runs, by name. Its paths are relative to the working directory."""
    shutil.copytree(RELEASED / "home", home)
    with closing(sqlite3.connect(home / "teachback.db")) as connection:
        connection.executescript((RELEASED / "database.sql").read_text())
    monkeypatch.chdir(tmp_path)
    for run in (run for run in runs.every() if run.status == "queued"):
        runs.change(run.id)  # one that has been queued for long shows as interrupted
    return {run.name: run.id for run in runs.every()}


@pytest.fixture
def student(tmp_path, tiny_llama):
    shutil.copytree(tiny_llama, tmp_path / "student")


def picked(rows, keys):
    return sorted(([row[key] for key in keys] for row in rows), key=str)


def exported(run):
    """Return the figures in a run's exports, with a count and a hash in place of each file of episodes."""
    found = json.loads(to_text(run.id, "json"))
    if run.kind == "calibration":
        rungs = picked(found["rungs"], ("flaw", "size", "scores"))
        return {"status": found["status"], "rungs": rungs, "pairs": found["pairs"], "right": found["right"]}
    table = csv.DictReader(to_text(run.id, "csv").splitlines())
    if run.kind == "study":
        keys = ("golden", "arm", "tokens", "gain", "baseline")
        return {"status": found["status"], "points": picked(found["points"], keys), "csv": picked(table, keys)}
    figures = {"status": found["status"], "rows": picked(found["leaderboard"] + found["references"], ROW)}
    figures |= {"csv": picked(table, ROW), "spec": digest(found["spec"])}
    figures["attempts"] = digest(json.dumps(picked(found["attempts"], ("prompt", "reply", "source"))))
    for form, keys in LINES.items():
        lines = picked(map(json.loads, to_text(run.id, form).splitlines()), keys)
        figures[form] = [len(lines), digest(json.dumps(lines))]
    return figures


def reviewed(name):
    standing = catalog().standing(name)
    return {
        "in use": {item.id: item.question for item in standing.benchmark.items if not item.excluded},
        "decisions": {id: [made.action, made.reviewer, made.note] for id, made in standing.decisions.items()},
        "approved by": standing.approval and standing.approval.reviewer,
    }


def golden_episodes(run_id):
    stages = of_kind(runs.stages(run_id), StageKind.GOLDEN)
    return {(one.player, one.suite, one.key): one.body for stage in stages for one in episodes.of_stage(stage)}


def test_every_run_has_the_scores_and_exports_that_it_had(stored):
    assert {run.name: exported(run) for run in runs.every()} == EXPECTED["runs"]
    for run in (run for run in runs.every() if "html" in kind_of(run).formats):
        assert run.name in to_text(run.id, "html")
    assert "adapter_model.safetensors" in student_bundle(stored["Grown"], "filed (seed 1)").files


def test_every_stage_gets_the_key_that_its_plan_gives_it_today(stored):
    for run in (run for run in runs.every() if run.kind == "contest"):
        contest = StoredContest.of(run)
        students = plan.students(contest, [entry.name for entry in plan.entries(contest)])
        trained = {stage.key.lane for stage in runs.stages(run.id, StageKind.TRAINING)}
        assert trained <= {student.lane for student in students}
        assert all((s.key.lane.name, s.key.name) == (s.lane, s.name) for s in runs.stages(run.id))
        assert {a.environment for a in runs.attempts(run.id)} <= {entry.name for entry in plan.entries(contest)}
    assert runs.get(stored["Grown"]).history["family"] == stored["First"]
    assert [len(runs.children(stored[name])) for name in ("Study", "Calibration of lockers")] == [2, 1]


@pytest.mark.parametrize(
    "lane",
    [
        Lane("a b", 11, 3, name="a b #12 (seed 3)"),
        Lane("mix", seed=0, without=Lane("a", 1, name="a #2"), name="mix, without a #2 (seed 0)"),
        Lane("a", 1, domain="logic", revision=True, name="a · logic #2 · revision"),
        Lane("a", domain="logic", revision=True, name="a · logic · revision"),
    ],
)
def test_the_migration_reads_every_form_of_a_lanes_name(lane):
    migration = import_module("builder.store.migrations.versions.v0005_identity")
    assert TypeAdapter(Lane).validate_python(migration._lane(lane.name)) == lane


def test_reports_still_say_how_their_runs_came_about(stored):
    assert any(f"grew from run {stored['First']}" in note for note in report(stored["Grown"]).notes)
    assert any(note.startswith("16 of the 32 questions") for note in report(stored["Early"]).notes)
    assert len(contests_of(stored["Study"])) == 2
    assert report(stored["First"]).calibration == stored["Calibration of lockers"]


@pytest.mark.parametrize("name", ["sums", "contents"])
def test_reviews_and_approvals_still_hold(stored, name):
    assert reviewed(name) == EXPECTED["benchmarks"][name]


def test_a_contest_that_was_cancelled_while_scoring_resumes_and_keeps_its_episodes(stored, student):
    before = golden_episodes(stored["Unfinished"])
    results = report(execute_inline(stored["Unfinished"]))
    assert (results.status, results.failures) == ("done", [])
    assert {(row.student, row.golden, row.questions) for row in results.leaderboard} == {
        (name, golden, 2) for name in ("baseline", "filed") for golden in ("deliveries", "contents")
    }
    after = golden_episodes(stored["Unfinished"])
    assert before and all(after[key].items() >= body.items() for key, body in before.items())
    assert sum("graded again. That changed 0 of" in note for note in results.notes) >= 1


def test_a_contest_with_half_of_a_budget_of_200_trains_on_100_tokens(stored, student):
    [trained] = of_kind(runs.stages(execute_inline(stored["Queued"])), StageKind.TRAINING)
    assert (trained.finished, trained.total) == (True, 100)


def test_a_grown_contest_grows_again(stored, student):
    results = report(execute_inline(grow(stored["Grown"], Growth(questions=1)).id))
    assert {row.questions for row in results.leaderboard if row.golden == "contents"} == {4}


def test_its_stages_keep_their_time(stored):
    timed = [stage for stage in runs.stages(stored["First"]) if stage.started_at]
    assert timed and [stage.seconds for stage in timed] == [stage.updated_at - stage.started_at for stage in timed]
