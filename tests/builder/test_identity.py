"""A run keeps its items and its place in its family, whatever happens to the code and the benchmarks around it."""

import json

import pytest

from blocks.support.errors import TeachbackError
from builder.contest.growth import Growth, grow
from builder.contest.stored import StoredContest
from builder.engine import housekeeping
from builder.engine.benchmarks import catalog
from builder.engine.execution import execute
from builder.engine.formats import to_text
from builder.reports.report import report
from builder.store import runs
from builder.study.creation import create_run
from golden.benchmark import Marking
from golden.builtin.orders.generated import supply_chain
from golden.catalog.adding import Options
from tests.support.contests import tiny_contest
from tests.support.modules import lockers

SMALL = {"method": "warm_start", "budget": 40}


def finished(folder, student, **changes):
    execute(run_id := create_run(tiny_contest(folder, student, **SMALL | changes)).id)
    return run_id


def scores(run_id):
    return {row.student: row.score for row in report(run_id).leaderboard}


def test_after_a_change_of_scoring_a_grown_run_grades_everything_again(tmp_path, tiny_llama, played, monkeypatch):
    first = finished(tmp_path, tiny_llama)
    assert scores(first) == {"baseline": 0, "filed": 1}
    monkeypatch.setattr(type(supply_chain()), "mark", lambda self, item, episode: Marking(score=not episode.calls))
    monkeypatch.setattr("builder.contest.regrading.scoring_revision", lambda benchmark: "another")
    execute(grown := grow(first, Growth(questions=1)).id)
    assert (scores(grown), scores(first)) == ({"baseline": 1, "filed": 0}, {"baseline": 0, "filed": 1})
    assert len(played) == 5 and any("graded again" in note for note in report(grown).notes)


def test_a_run_exports_its_golden_chats_after_its_benchmark_is_removed(tmp_path, tiny_llama, played):
    (tmp_path / "own.py").write_text(lockers("What is in locker", "Name the thing in locker"))
    catalog().add("own", tmp_path / "own.py", Options(size=4))
    run_id = finished(tmp_path, tiny_llama, golden=["own"])
    before = to_text(run_id, "golden-chat")
    catalog().remove("own")
    assert (
        to_text(run_id, "golden-chat") == before
        and "open_locker" in json.loads(before.splitlines()[0])["messages"][0]["content"]
    )


def test_each_growth_of_one_run_is_a_further_look_even_if_one_is_deleted(tmp_path, tiny_llama, played):
    first = finished(tmp_path, tiny_llama)
    second, third = (grow(first, Growth(seeds=n)) for n in (1, 2))
    runs.change(third.id, status="cancelled")
    housekeeping.delete(third.id)
    fourth = grow(first, Growth(questions=3))
    assert [StoredContest.of(run).look for run in (second, third, fourth)] == [2, 3, 4]
    assert [run.name for run in (second, third, fourth)] == [
        f"Lockers + {n}" for n in ("1 seed", "2 seeds", "3 questions")
    ]


@pytest.mark.parametrize("key", ["grown", "study", "looks"])
def test_a_contest_file_cannot_set_what_teachback_writes(tmp_path, key):
    with pytest.raises(ValueError, match=f"unknown key '{key}'"):
        tiny_contest(tmp_path, "any", **{key: None})


def test_a_study_of_students_alone_is_stored_and_a_refused_one_leaves_nothing(tmp_path, tiny_llama, tiny_qwen3):
    settings = {"budget": None, "students": [tiny_llama, str(tmp_path / "missing")]}
    with pytest.raises(TeachbackError, match="missing"):
        create_run(tiny_contest(tmp_path, None, **settings))
    assert runs.every() == []
    study = create_run(tiny_contest(tmp_path, None, **settings | {"students": [tiny_llama, tiny_qwen3]}))
    assert len(runs.children(study.id)) == 2


def test_items_that_training_gave_away_count_in_no_score(tmp_path, tiny_llama, played, monkeypatch):
    def seen(benchmark, episodes):
        assert all(episode.task.startswith("What is in locker") for episode in episodes)
        return {key for _, key in played[:1]}

    monkeypatch.setattr("builder.contest.overlap.seen_in_training", seen)
    results = report(finished(tmp_path, tiny_llama))
    assert {row.questions for row in results.leaderboard + results.references} == {3}
