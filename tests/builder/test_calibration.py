import json

import pytest

from blocks.errors import TeachbackError
from builder.authoring.recordings import _recorded_module
from builder.runs import lifecycle
from builder.runs.calibration import creation
from builder.runs.calibration.record import contests_of
from builder.runs.calibration.report import report
from builder.runs.calibration.settings import Rung
from builder.runs.execution import execute
from builder.runs.results.report import report as contest_report
from builder.store import runs
from students.environments.flaws import FLAWS
from tests.builder.test_cli import as_json, teachback
from tests.support.contests import Inline, tiny_contest
from tests.support.ladders import short_ladder, staged_calibration
from tests.support.modules import LOCKERS, graded_by


def test_the_report_counts_known_students_rightly():
    run_id = staged_calibration()
    code, found = as_json("runs", "show", run_id)
    assert (code, found["pairs"], found["right"], found["false_wins"], found["null_pairs"]) == (0, 7, 4 / 7, 0, 3)
    assert [(rung["flaw"], rung["score"], rung["seen"]) for rung in found["rungs"]] == [
        ("sound", 0.9, None),
        ("sound", 0.9, None),
        ("narrow", 0, True),
        ("narrow", 0.1, True),
        ("noisy", 1, False),
    ]
    assert {place: tally["right"] for place, tally in found["by_place"].items()} == {"tasks": 0.8, "reward": 0}
    [subject] = found["subjects"]
    assert subject["smallest_seen"] == {"narrow": 0.5, "noisy": None}
    gaps = {(plan["seeds"], plan["questions"]): plan["detectable"] for plan in subject["forecasts"]}
    assert gaps[8, 160] < gaps[2, 160] < gaps[2, 40]
    assert "solvable" in found["rungs"][-1]["refused_by"]
    assert "57% of 7 pairs" in teachback("runs", "show", run_id).stdout
    assert json.loads(teachback("runs", "export", run_id).stdout)["right"] == 4 / 7


@pytest.mark.slow
def test_a_contests_settings_are_calibrated_through_a_cancel_and_its_report_says_so(tmp_path, tiny_llama, monkeypatch):
    executor = Inline.install(monkeypatch)
    contest = tiny_contest(tmp_path, tiny_llama, method="warm_start_branching", budget=600, limits={"max_calls": 8})
    execute(first := lifecycle.create(contest).id)
    assert f"teachback calibrate --like {first}" in contest_report(first).notes[-1]

    run_id = creation.create(
        short_ladder([Rung(number=1), Rung(flaw="leaky", size=1)], like=first, seeds=1, questions=2)
    ).id
    with monkeypatch.context() as patch:
        patch.setattr(executor, "result", lambda future: (lifecycle.cancel(run_id), future.result())[1])
        execute(run_id)
    [inner] = contests_of(run_id).values()
    assert {runs.get(each).status for each in (run_id, inner)} == {"cancelled"}
    assert contest_report(first).calibration is None

    execute(run_id)
    found = report(run_id)
    assert (found.status, found.pairs, contests_of(run_id)) == ("done", 1, {"parcel-dispatch-c": inner})
    assert all(0 < rung.likelihood < 1 for rung in found.rungs)
    assert contest_report(first).calibration == run_id
    assert contest_report(lifecycle.create(contest.model_copy(update={"budget": 601})).id).calibration is None


def test_the_full_ladder_has_every_flaw_on_three_templates():
    subjects = creation.ladder(full=True).subjects
    assert [(s.project, s.golden.name) for s in subjects] == [
        ("parcel-dispatch", "deliveries"),
        ("ticket-triage", "help-desk"),
        ("calculator", "word-problems"),
    ]
    assert all({rung.flaw for rung in subject.rungs} == {"sound", *FLAWS} for subject in subjects)


def test_a_calibration_sets_only_its_size():
    planned = creation.ladder(full=True)
    assert planned.training == {"seeds": [0, 1, 2]}
    assert [(subject.training, subject.golden.sample) for subject in planned.subjects] == [({}, 48)] * 3


def test_a_module_finds_its_benchmark_by_its_tools(tmp_path):
    (tmp_path / "mine.py").write_text(_recorded_module("calculator-a"))
    assert creation.ladder(tmp_path / "mine.py").subjects[0].golden.name == "word-problems"
    with pytest.raises(TeachbackError, match="at most 1"):
        creation.ladder(tmp_path / "mine.py", sizes=[50])


@pytest.mark.parametrize(
    ("source", "said"),
    [(LOCKERS, "with --golden"), (graded_by("0.5"), "only in a sound environment"), ("def (", "cannot be loaded")],
)
def test_a_module_that_cannot_be_calibrated_is_refused_with_the_cause(tmp_path, source, said):
    (tmp_path / "mine.py").write_text(source)
    code, found = as_json("calibrate", tmp_path / "mine.py")
    assert (code, found["pairs"], found["rungs"], runs.every()) == (1, 0, [], [])
    assert said in found["error"]
