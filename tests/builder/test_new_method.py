"""A training method that is defined in this one file, and reaches the Train block, the plan, the forms and reports."""

from dataclasses import replace

import pytest

from blocks.kinds import KINDS
from blocks.methods import WORDINGS, Wording
from builder.reports.artifacts import student_bundle
from builder.reports.export import FORMATS
from builder.reports.report import report
from builder.store import runs
from builder.study.creation import create_run
from builder.web.setup.labels import METHODS as MENU
from students.training import methods
from tests.builder.duels.test_duels import teachback
from tests.support.contests import execute_inline, tiny_contest


def rehearse(learner, course):
    from students.training.warm_start import warm_start

    return warm_start(learner, replace(course, seed=course.seed + 1))


@pytest.fixture
def registered(monkeypatch):
    monkeypatch.setitem(WORDINGS, "twice", Wording("Twice over", "It rehearses."))
    monkeypatch.setitem(KINDS["method"].fields[0].choices, "twice", "Twice over")
    phases = (methods.WARM_START, methods.Phase("rehearsal", f"{__name__}:rehearse", reads_reward=False))
    methods.register(methods.Method("twice", phases, lambda recipe: [0.25]))
    yield
    del methods.METHODS["twice"], methods.PHASES["rehearsal"]


def test_a_method_is_one_function_and_one_entry(tmp_path, tiny_llama, registered):
    run_id = execute_inline(create_run(tiny_contest(tmp_path, tiny_llama, method="twice", budget=400)).id)
    assert ("It rehearses." in runs.get(run_id).spec, MENU["twice"]) == (True, "Twice over")
    assert [runs.stage(run_id, "filed", name).total for name in ("warm start", "rehearsal")] == [100, 300]
    assert (report(run_id).method, list(report(run_id).learning[0].after)) == ("twice", ["warm start", "rehearsal"])
    assert all("After rehearsal" in shown for shown in (FORMATS["html"](run_id), teachback("runs", "show", run_id)))
    assert b"warm start, then rehearsal" in student_bundle(run_id, "filed").files["README.md"]


def test_an_unknown_method_is_refused_by_name(tmp_path):
    with pytest.raises(ValueError, match="no method 'twice'"):
        tiny_contest(tmp_path, "any", method="twice")
