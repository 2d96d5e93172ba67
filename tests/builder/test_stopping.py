"""How large a contest grows, and what its headline may claim. Scripted players stand in for the trained students."""

import re
from collections import Counter

import pytest

from blocks.support.errors import TeachbackError
from blocks.templates import template
from builder.contest.sizing import as_asked, enlarged, sized
from builder.contest.stored import StoredContest
from builder.engine.execution import execute
from builder.engine.progress import seconds_to_grow
from builder.reports.report import report
from builder.store import runs
from builder.study.creation import create_run
from tests.builder.test_runs import interrupt
from tests.support.contests import tiny_contest
from tests.support.modules import LOCKERS, fenced


def create(folder, student, rivals=(), **changes):
    authors = []
    for name, reply in {"filed": fenced(LOCKERS), **dict(rivals)}.items():
        (folder / f"{name}.md").write_text(reply)
        authors.append({"kind": "file", "name": name, "path": str(folder / f"{name}.md")})
    settings = {"method": "warm_start", "budget": 40, "golden": ["supply-chain"], "seeds": [], "authors": authors}
    settings |= {"repairs": 0}
    return create_run(tiny_contest(folder, student, **settings | changes)).id


def test_a_clear_gain_stops_at_the_first_look_and_gives_its_true_level(tmp_path, tiny_llama, played):
    execute(run_id := create(tmp_path, tiny_llama))
    results = report(run_id)
    assert {row.questions for row in results.leaderboard + results.references} == {48}
    assert sorted(Counter(name for name, _ in played).values()) == [48] * 3
    assert results.answer.startswith(
        "filed clearly improved the student on supply-chain (+100 points over the baseline, 96.5%"
    )
    assert any("look 1 of at most 3, with 3 seeds, because every verdict was in" in note for note in results.notes)


def test_a_small_steady_gain_gets_more_questions_and_plays_each_once_through_a_kill(
    tmp_path, tiny_llama, played, monkeypatch
):
    played.solves = lambda student, key: key % 14 == 0
    run_id = create(tmp_path, tiny_llama)
    interrupt(monkeypatch, run_id, "builder.store.runs.put", _reopens_the_baseline)
    execute(run_id)
    contest, [arm] = StoredContest.of(runs.get(run_id)), report(run_id).arms
    assert (contest.seeds, contest.looks.number, arm.verdict, arm.level) == ((0, 1, 2), 2, "better", 0.99)
    assert len(played) == len(set(played)) == 3 * contest.golden[0].sample > 3 * 48
    assert {row.questions for row in report(run_id).references} == {contest.golden[0].sample}
    assert (as_asked(contest).seeds, as_asked(contest).golden[0].sample) == ((), None)


def _reopens_the_baseline(row):
    return getattr(row, "lane", None) == "baseline" and row.name.startswith("golden") and row.total > 48


def _uneven(student, key):
    return key % 10 < (1, 9, 5)[int(re.search(r"seed-(\d+)", student)[1]) % 3]


@pytest.mark.slow
def test_students_that_differ_get_more_seeds(tmp_path, tiny_llama, played):
    played.solves = _uneven
    execute(run_id := create(tmp_path, tiny_llama, golden=[{"name": "supply-chain", "sample": 20}]))
    contest, [arm] = StoredContest.of(runs.get(run_id)), report(run_id).arms
    assert (len(contest.seeds) > 3, contest.golden[0].sample, arm.verdict) == (True, 20, "better")


def test_nothing_is_added_once_the_wait_is_over(tmp_path, tiny_llama, played):
    played.solves = _uneven
    execute(run_id := create(tmp_path, tiny_llama, golden=[{"name": "supply-chain", "sample": 20}], wait=0.001))
    assert (StoredContest.of(runs.get(run_id)).seeds, report(run_id).arms[0].verdict) == ((0, 1, 2), "inconclusive")
    assert any("nothing that fitted in its wait" in note for note in report(run_id).notes)


def test_a_growth_is_priced_for_the_workers_that_memory_held(tmp_path, tiny_llama, played, monkeypatch):
    monkeypatch.setattr("builder.reports.advice.cores", lambda: 16)
    monkeypatch.setattr("builder.contest.conduct.workers_for", lambda *_, **__: 1)
    rivals, golden = {"rival": fenced(LOCKERS + "\n# Another.\n")}, [{"name": "supply-chain", "sample": 20}]
    execute(run_id := create(tmp_path, tiny_llama, rivals, seeds=[0], golden=golden, workers=None))
    [advice] = report(run_id).advice
    assert advice.seconds == pytest.approx(seconds_to_grow(runs.stages(run_id), 1, 3)) and advice.seconds > 0


def test_one_seed_names_no_winner_and_the_headline_names_harm_and_a_refusal(tmp_path, tiny_llama, played):
    played.solves, played.forgets = lambda student, key: student.startswith("filed"), lambda s: s.startswith("rival")
    rivals = {"rival": fenced(LOCKERS + "\n# Another.\n"), "silent": "No."}
    execute(run_id := create(tmp_path, tiny_llama, rivals, seeds=[0], golden=[{"name": "supply-chain", "sample": 20}]))
    results = report(run_id)
    [gap] = results.comparisons
    assert (gap.gain, gap.verdict, gap.one_seed, results.advice[0].seeds) == (1, "inconclusive", True, 2)
    assert results.answer.startswith("One seed names no winner, but filed's student beat the baseline on supply-chain")
    assert "Training on rival made the student worse at general questions (−100 points, 97.5%" in results.answer
    assert results.answer.endswith("silent was refused, and has no score.")
    assert [(one.arm, one.score, one.drift > 0) for one in results.harm] == [("filed", 1, True), ("rival", 0, True)]


def test_a_look_multiplies_the_questions_of_each_open_benchmark_as_it_was_priced(tmp_path):
    golden = [{"name": "supply-chain", "sample": 200}, "help-desk"]
    contest = sized(tiny_contest(tmp_path, "any", golden=golden, seeds=[]), template("ticket-triage"))
    assert [[one.sample for one in enlarged(contest, 4, times).golden] for times in (1, 2)] == [[200, 48], [200, 96]]


def test_the_default_benchmark_is_the_projects_own_or_the_user_is_asked(tmp_path):
    contest = tiny_contest(tmp_path, "any", golden=[], seeds=[])
    triage = sized(contest, template("ticket-triage"))
    assert ([(one.name, one.sample) for one in triage.golden], triage.seeds) == ([("help-desk", 48)], (0, 1, 2))
    with pytest.raises(TeachbackError, match="Name the golden benchmark"):
        create_run(contest)
