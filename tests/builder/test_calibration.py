import json
import re
from unittest.mock import patch

import pytest

from blocks.project import dumps
from blocks.support.errors import TeachbackError
from builder.authoring.recordings import recorded_module
from builder.calibration import creation
from builder.calibration.record import settings_key
from builder.calibration.report import report
from builder.calibration.settings import Calibration, Rung
from builder.contest.admission import admit
from builder.contest.stored import StoredContest
from builder.engine import lifecycle
from builder.engine.benchmarks import catalog
from builder.engine.children import contests_of
from builder.engine.execution import execute
from builder.engine.formats import to_text
from builder.reports import html
from builder.reports.report import report as contest_report
from builder.store import runs
from builder.study.creation import create_run
from golden.catalog.adding import Options
from students.environments.flaws import FLAWS
from students.policies.hosted.spending import Ledger
from tests.builder.test_cli import as_json, teachback
from tests.support.contests import Inline, tiny_contest
from tests.support.ladders import CALENDAR, CALENDAR_PROJECT, UNLABELLED, short_ladder, staged_calibration, with_rungs
from tests.support.modules import LOCKERS, lockers_project


@pytest.mark.release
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
    assert (found["sound_students"], found["seed_correlation"]) == (4, None)
    shown = teachback("runs", "show", run_id).stdout
    assert "57% of 7 pairs" in shown and "3 comparisons among 4 sound students" in shown
    assert found["status"] == "done" and "It tests the default settings" in shown
    assert json.loads(to_text(run_id, "json"))["right"] == 4 / 7 and "narrow from 50%" in to_text(run_id, "html")
    assert to_text(run_id, "csv").splitlines()[3] == "parcel-dispatch-d,narrow,0.5,tasks,0.0,,True"


@pytest.mark.slow
def test_a_contests_settings_are_calibrated_through_a_cancel_and_its_report_says_so(tmp_path, tiny_llama, monkeypatch):
    executor = Inline.install(monkeypatch)
    contest = tiny_contest(tmp_path, tiny_llama, method="warm_start_branching", budget=600, limits={"max_calls": 8})
    execute(first := create_run(contest).id)
    assert f"teachback calibrate --like {first}" in teachback("runs", "show", first).stdout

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
    assert (found.status, found.pairs, contests_of(run_id)) == ("done", 1, {"parcel-dispatch-d": inner})
    assert all(0 < rung.likelihood < 1 for rung in found.rungs)
    assert contest_report(first).calibration == run_id and f"the settings of run {first}: " in found.tested
    assert contest_report(create_run(contest.model_copy(update={"budget": 601})).id).calibration is None


def test_a_contest_on_a_service_is_not_taken_for_one_that_trains_here(tmp_path, tiny_llama):
    alike = {"decoding": {"constrained": False}, "recipe": {}}
    here = create_run(tiny_contest(tmp_path, tiny_llama, **alike))
    there = create_run(tiny_contest(tmp_path, tiny_llama, **alike, tinker={"base_url": "http://127.0.0.1:9"}))
    assert settings_key(here) != settings_key(there)
    with pytest.raises(TeachbackError, match="trained on a service"):
        creation.ladder(like=there.id)


@pytest.mark.release
def test_the_full_calibration_has_every_flaw_and_24_sound_students_and_sets_only_its_size():
    planned = creation.ladder(full=True)
    assert [(s.project, s.golden.name) for s in planned.subjects] == [
        ("parcel-dispatch", "deliveries"),
        ("ticket-triage", "help-desk"),
        ("calculator", "word-problems"),
        ("text-to-sql", "sql-questions"),
    ]
    assert planned.training == {"seeds": [0, 1, 2]}
    for subject in planned.subjects:
        assert [rung.name for rung in subject.rungs] == ["sound 1", "sound 2", *(f"{flaw} 0.9" for flaw in FLAWS)]
        assert (subject.training, subject.golden.sample) == ({}, 48)


def test_a_module_finds_its_benchmark_by_its_tools(tmp_path):
    (tmp_path / "mine.py").write_text(recorded_module("calculator-a"))
    assert creation.ladder(tmp_path / "mine.py").subjects[0].golden.name == "word-problems"
    with pytest.raises(TeachbackError, match="at most 1"):
        creation.ladder(tmp_path / "mine.py", sizes=[50])


def begun(calibration):
    """Take a calibration as far as its first contest's admission, and return its id, that contest and its copies."""
    accepted = {}

    def admit_only(session, yardsticks):
        accepted.update(admit(session.run, StoredContest.of(session.run), Ledger()))
        return "cancelled"

    with patch("builder.contest.conduct.conduct", admit_only):
        execute(run_id := creation.create(calibration).id)
    [contest_id] = contests_of(run_id).values()
    return run_id, runs.get(contest_id), accepted


@pytest.mark.slow
def test_a_domain_with_no_template_is_calibrated_under_its_own_project_and_benchmark(tmp_path):
    (module := tmp_path / "mine.py").write_text(CALENDAR)
    (tmp_path / "other.py").write_text(re.sub(r'NAMES = ".*"', 'NAMES = "Rae Sam Tia Uma Vic"', CALENDAR))
    (project := tmp_path / "calendar.json").write_text(CALENDAR_PROJECT)
    with pytest.raises(TeachbackError, match="No installed benchmark has the tools"):
        creation.ladder(module, project=str(project))
    catalog().add("diary", tmp_path / "other.py", Options(size=16))
    planned = creation.ladder(module, project=str(project))
    assert {rung.flaw for rung in planned.subjects[0].rungs} == {"sound", *FLAWS}

    project.unlink()
    _, contest, accepted = begun(with_rungs(planned, Rung(number=1), Rung(flaw="mislabelled", size=0.9)))
    assert list(accepted) == ["sound 1", "mislabelled 0.9"]
    assert "cancel_event" in contest.spec and contest.settings["golden"][0]["name"] == "diary"


@pytest.mark.slow
def test_copies_that_lack_their_flaw_or_leak_are_named_and_with_no_sound_one_nothing_trains(
    tmp_path, tiny_llama, monkeypatch
):
    Inline.install(monkeypatch)
    long = "Before the night porter locks the east corridor and goes home, please tell me what is in"
    (module := tmp_path / "mine.py").write_text(UNLABELLED.replace("What is in", long))
    (project := tmp_path / "lockers.json").write_text(dumps(lockers_project()))
    (twin := tmp_path / "twin.py").write_text(module.read_text().replace("Random(seed)", "Random(seed + 1)"))
    catalog().add("same", twin, Options(size=16))
    planned = creation.ladder(module, project=str(project))
    assert {rung.flaw for rung in planned.subjects[0].rungs} == {"sound", "leaky", "pays for length", "noisy"}

    planned.training.update(student=str(tiny_llama), method="warm_start", budget=600)
    run_id = creation.create(with_rungs(planned, Rung(number=1), Rung(number=2))).id
    with pytest.raises(TeachbackError, match=r"With sound 1 and sound 2 refused, .* copies question"):
        execute(run_id)
    reasons = {copy.name: copy.reason for copy in report(run_id).subjects[0].left_out}
    assert list(reasons) == ["narrow 0.9", "mislabelled 0.9", "ignores a field 0.9", "sound 1", "sound 2"]
    assert "has none" in reasons["narrow 0.9"] and "copies question" in reasons["sound 1"]
    assert "mine, narrow 0.9: It acts on labels" in teachback("runs", "show", run_id).stdout
    assert "It acts on labels" in html.results(report(run_id))


@pytest.mark.slow
def test_a_stored_calibration_with_settings_for_its_subject_resumes_with_them():
    subject = {
        "name": "calculator-b",
        "source": recorded_module("calculator-b"),
        "project": "calculator",
        "golden": {"name": "word-problems", "track": "bare", "sample": 40},
        "training": {"budget": 14_000},
        "rungs": [{"flaw": "sound", "size": 0.0, "number": 1}, {"flaw": "narrow", "size": 0.9, "number": 0}],
    }
    stored = {"name": "Full calibration", "subjects": [subject], "training": {"budget": 13_000, "seeds": [0, 1]}}
    _, contest, accepted = begun(Calibration.model_validate(stored))
    assert (contest.settings["budget"], contest.settings["seeds"]) == (14_000, [0, 1])
    assert list(accepted) == ["sound 1", "narrow 0.9"] and "calculate" in contest.spec


@pytest.mark.parametrize(
    ("source", "options", "said"),
    [
        (LOCKERS, {"golden": "deliveries"}, "so name its project"),
        (LOCKERS, {"project": "calculator"}, r"which has calculate\(expression\)"),
        (LOCKERS, {"full": True}, "can have smaller flaws"),
        (recorded_module("returns-one-shot"), {"project": "polite-returns"}, "no judge"),
    ],
    ids=["no template", "other tools", "full", "rubric"],
)
def test_a_module_is_never_put_under_a_project_that_does_not_suit_it(tmp_path, source, options, said):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(TeachbackError, match=said):
        creation.ladder(tmp_path / "mine.py", **options)


def test_a_module_is_not_scored_on_a_benchmark_that_it_draws_itself(tmp_path):
    (tmp_path / "mine.py").write_text(LOCKERS)
    (tmp_path / "mine.json").write_text(dumps(lockers_project()))
    catalog().add("mine", tmp_path / "mine.py", Options(size=4))
    with pytest.raises(TeachbackError, match="drawn by mine itself"):
        creation.ladder(tmp_path / "mine.py", project=str(tmp_path / "mine.json"))


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (recorded_module("calculator-a") + "\ndef solve(task, call):\n    return ''\n", "only in a sound environment"),
        ("def (", "cannot be loaded"),
    ],
    ids=["unsound", "unloadable"],
)
def test_a_module_that_cannot_be_calibrated_is_refused_with_the_cause(tmp_path, source, said):
    (tmp_path / "mine.py").write_text(source)
    code, found = as_json("calibrate", tmp_path / "mine.py")
    assert (code, found["pairs"], found["rungs"], runs.every()) == (1, 0, [], [])
    assert said in found["error"]
