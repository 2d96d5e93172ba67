"""The standings, from stored contests whose scripted students each solve a known number of questions."""

import pytest

from builder.contest import Contest, plan
from builder.contest.growth import Growth, grow
from builder.engine import housekeeping
from builder.engine.progress import Progress
from builder.reports import html
from builder.reports.report import report
from builder.reports.standings import Student, document, pooled, standings
from builder.store import episodes, runs
from builder.store.keys import BASELINE, StageKind
from builder.store.tables import Attempt
from builder.study.creation import create_run
from students.types import Episode
from tests.benchmarks.standings import coverage
from tests.support.modules import LOCKERS, lockers_project
from tests.support.stages import stage_in

REFUSED = None


def author(name, **changes):
    priced = {"base_url": "http://127.0.0.1:9/v1", "model": "m", "input_price": 1, "output_price": 1}
    return {"kind": "endpoint", "name": name} | priced | changes


def stored(authors, solved, questions=40, golden="supply-chain", edition=0):
    """Store a finished contest. Each environment costs $1, and `solved` has its student's count, by author."""
    settings = {"authors": authors, "golden": [{"name": golden, "sample": questions}], "seeds": [0]}
    contest = Contest.model_validate(settings | {"method": "warm_start", "controls": {"placebo": False}})
    run_id = create_run(contest, lockers_project()).id

    def play(lane, right):
        stage = stage_in(run_id, lane, StageKind.GOLDEN, golden=golden)
        for n in range(questions):
            episodes.add(stage, Episode(key=f"q{n}", ending="answered", reward=float(n < right)))
        Progress(stage, questions).finish()

    for entry in plan.entries(contest):
        paid = {"prompt": "", "prompt_hash": "", "reply": "", "prompt_tokens": 400_000, "reply_tokens": 600_000}
        runs.put(Attempt(run_id=run_id, lane=entry.name, environment=entry.name, number=0, **paid))
        writing = Progress(stage_in(run_id, entry.lane, StageKind.AUTHORING))
        if solved[entry.author] is REFUSED:
            writing.finish("It pays for nothing.")
            continue
        writing.finish(source=f"{LOCKERS}# {entry.author} {edition}")
        Progress(stage_in(run_id, entry.lane, StageKind.SCREEN)).finish()
        play(plan.students(contest, [entry.name])[0].lane, solved[entry.author])
    play(BASELINE, 1)
    runs.change(run_id, status="done")
    return run_id


def test_one_run_stands_as_its_own_report_says_with_efforts_apart_and_the_refused_listed():
    authors = [author(name, reasoning_effort=name) for name in ("low", "high")] + [author("bad", model="other")]
    found = report(stored(authors, {"low": 0, "high": 5, "bad": REFUSED}, questions=6))
    [table] = standings()
    assert [row.author for row in table.rows] == ["m, high effort", "m, low effort", "other"]
    for row, arm in zip(table.rows, reversed(found.arms), strict=False):
        assert (row.gain, row.interval, row.level, row.verdict) == (arm.gain, arm.interval, arm.level, arm.verdict)
    assert (table.rows[2].gain, table.rows[2].refused, table.rows[2].cost) == (None, 1, 1)
    assert all(words in html.cards(document([table])) for words in ("no score", "$1.00", "(95% interval)"))


def test_a_short_run_replaces_nothing_and_another_benchmark_has_its_own_table():
    stored([author("a")], {"a": 21})
    stored([author("a")], {"a": 0}, questions=2)
    stored([author("a")], {"a": 0}, questions=2, edition=1)
    stored([author("a")], {"a": 1}, questions=4, golden="deliveries")
    [row], [other] = (table.rows for table in standings())
    assert (row.gain, row.questions, row.students, row.left_out, other.gain) == (0.5, 40, 1, 1, 0)
    assert row.cost == pytest.approx(3)  # the same module was paid for twice


def test_a_run_on_a_training_service_has_its_own_table():
    stored([author("a")], {"a": 2}, questions=4)
    run = runs.get(stored([author("a")], {"a": 2}, questions=4))
    runs.change(run.id, settings=run.settings | {"tinker": {"model": "m"}})
    assert len(standings()) == 2


def test_a_grown_run_pays_nothing_again_and_keeps_its_wider_level():
    first = stored([author("a")], {"a": 21})
    runs.change(grown := grow(first, Growth(seeds=1)).id, status="done")
    for delete in (lambda: None, lambda: housekeeping.delete(first)):
        delete()
        [row] = standings()[0].rows
        assert (row.cost, row.students, row.level) == (pytest.approx(1), 1, report(grown).arms[0].level)
    assert row.level == 0.9875


def test_runs_that_each_left_out_another_question_all_count():
    baseline = dict.fromkeys(map(str, range(40)), 0.0)
    students = [Student({key: 1.0 for key in baseline if key != seen}, baseline) for seen in "012"]
    found, kept = pooled([[student] for student in students])
    assert (found.questions, len(kept)) == (37, 3)


def test_the_intervals_cover_an_authors_true_gain():
    assert coverage(120, runs=4, seeds=2) >= 0.9
