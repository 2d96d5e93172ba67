"""Contests that stop once their verdicts are settled. Scripted players stand in for the trained students."""

import pytest

from builder.runs import lifecycle
from builder.runs.execution import execute
from builder.runs.results.report import report
from builder.store import runs
from golden.orders.walks import oracle
from students.policies.scripted import Scripted, do_nothing
from tests.builder.test_runs import interrupt
from tests.support.contests import Inline, tiny_contest


@pytest.fixture
def played(monkeypatch):
    """The questions put to trained students. They solve those for which `played.solves` holds."""

    class Played(list):
        solves = staticmethod(lambda key: True)

    def script(episode):
        if "locker" not in episode.task:
            asked.append(episode.key)
        return oracle(episode.task if asked.solves(episode.key) else "")

    def policy(student, decoding, limits, adapter, **manner):
        return Scripted(script) if adapter else do_nothing(), None

    asked = Played()
    Inline.install(monkeypatch)
    monkeypatch.setattr("builder.runs.jobs._backends.student_policy", policy)
    return asked


def create(folder, student, stop_early=True):
    golden = [{"name": "supply-chain", "sample": 64}]
    settings = {"method": "warm_start", "budget": 100, "golden": golden, "stop_early": stop_early, "shard": 12}
    return lifecycle.create(tiny_contest(folder, student, **settings)).id


def test_a_clear_gain_stops_at_the_first_look(tmp_path, tiny_llama, played):
    execute(run_id := create(tmp_path, tiny_llama))
    results = report(run_id)
    assert {row.questions for row in results.leaderboard + results.references} == {len(played)} == {16}
    assert results.leaderboard[0].verdict == "better"
    assert any(note.startswith("16 of the 64 questions") for note in results.notes)
    assert results.phases.startswith("All of the gain is the warm start's")


def test_an_unsettled_verdict_plays_each_question_once_through_a_kill(tmp_path, tiny_llama, played, monkeypatch):
    played.solves = lambda key: False
    run_id = create(tmp_path, tiny_llama)
    interrupt(monkeypatch, run_id, "builder.store.runs.put", _reopens_the_baseline)
    execute(run_id)
    assert len(played) == len(set(played)) == 64
    execute(whole := create(tmp_path, tiny_llama, stop_early=False))
    looked, once = ({row.student: row for row in report(each).leaderboard}["filed"] for each in (run_id, whole))
    assert (looked.questions, looked.verdict) == (64, "inconclusive")
    assert looked.interval[1] > 1.2 * once.interval[1]
    assert all(stage.finished for stage in runs.stages(run_id))


def _reopens_the_baseline(row):
    return (getattr(row, "lane", None), getattr(row, "total", None)) == ("baseline", 32)
