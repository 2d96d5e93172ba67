"""A whole home folder as release c11443e wrote it, with database 0002: it opens, exports and resumes."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from builder.duel.report import report as duel_report
from builder.engine import lifecycle
from builder.engine.formats import to_text
from builder.engine.kinds import kind_of
from builder.engine.stages import result_of
from builder.reports.artifacts import student_bundle
from builder.reports.report import report
from builder.store import runs
from tests.support.contests import execute_inline
from tests.support.duels import ladder, models
from tests.support.endpoint import says
from tests.support.modules import LOCKERS

RELEASED = Path(__file__).parents[1] / "fixtures" / "c11443e"


@pytest.fixture
def stored(home, tmp_path, monkeypatch, tiny_llama):
    """The ids of its runs, by name. Its student is the folder `student`, in the working directory."""
    shutil.copytree(RELEASED / "home", home)
    with closing(sqlite3.connect(home / "teachback.db")) as connection:
        connection.executescript((RELEASED / "database.sql").read_text())
    shutil.copytree(tiny_llama, tmp_path / "student")
    monkeypatch.chdir(tmp_path)
    return {run.name: run.id for run in runs.every()}


def test_every_stage_reads_as_a_typed_result_with_the_same_keys_and_values(stored):
    stages = [stage for run_id in stored.values() for stage in runs.stages(run_id)]
    assert len({type(result_of(stage)) for stage in stages}) == 7
    for stage in stages:
        again = result_of(stage).as_stored()
        if "overridden" in stage.result:  # which is worked out from the findings
            assert sorted(set(stage.result.pop("overridden"))) == result_of(stage).failed_checks
        if "machine" in again:
            assert [again["machine"].pop(newer) for newer in ("slow_path", "host_memory_needed")] == [None, None]
        assert (again.keys(), stage.key.lane.name, stage.key.name) == (stage.result.keys(), stage.lane, stage.name)
        assert all(again[name] == value for name, value in stage.result.items() if name != "findings")


def test_its_scores_are_what_that_release_reported(stored):
    then = json.loads((RELEASED / "scores.json").read_text())
    results = report(stored["Contest"])
    assert {row.student: row.score for row in results.leaderboard + results.references} == then["Contest"]
    assert {model.model: model.solve for model in duel_report(stored["Duel"]).models} == then["Duel"]
    assert "adapter_model.safetensors" in student_bundle(stored["Contest"], "filed").files
    for run in runs.every():
        assert all(to_text(run.id, form) or run.name == "Capped" for form in kind_of(run).formats)


def test_its_outages_are_tried_again(stored, endpoint):
    duellists = models(ladder)
    endpoint.respond = lambda r: (
        duellists(r) if r["model"][0] == "m" else says(LOCKERS if r["model"] == "late" else "w1")
    )
    for name, endpoints in (("Contest", ("late", "flaky")), ("Duel", ("model-1", "model-2"))):
        lifecycle.correct_endpoints(stored[name], dict.fromkeys(endpoints, {"base_url": endpoint.url}))
        execute_inline(stored[name])
    results = report(stored["Contest"])
    assert {row.student for row in results.leaderboard} == {"baseline", "filed", "late"}
    assert ([row.failed for row in results.references if row.kind == "hosted"], results.retry) == ([0], False)
    assert [one.state for one in duel_report(stored["Duel"]).environments] == ["revised", "revised"]
