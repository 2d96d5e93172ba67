"""The guard on Reasoning Gym's scorers, around a stand-in for each way in which they evaluate an answer."""

import sys
from types import ModuleType

import pytest
import sympy

from students.environments.outside.worker.gym_scoring import score

SCORER = """
def score_answer(answer, entry):
    try:
        return entry["parse"](answer) if entry else eval(answer)
    except Exception:
        return "unparsed"
"""


@pytest.fixture
def scorer(monkeypatch):
    monkeypatch.setitem(sys.modules, "reasoning_gym.stand_in", module := ModuleType("stand_in"))
    exec(SCORER, vars(module))
    return module


@pytest.mark.parametrize(
    ("entry", "answers"),
    [
        ({}, [" [[1, -2], ['Q', '_']]", "1, 2", "(0x1F << 0x3) * 2.5"]),
        ({"parse": sympy.parse_expr}, ["(75 - 3) / 4! + 1e-3", "-3*X**3*sin(X) + exp(7*X + 1) * log(abs(X)) + C"]),
        ({"parse": sympy.parse_expr}, ["3*Integral(x*cos(x), x) + C"]),  # as some of the library's own answers are
    ],
)
def test_literals_and_arithmetic_are_worked_out_as_they_were(scorer, entry, answers):
    for answer in answers:
        assert score(scorer, entry, answer) == scorer.score_answer(answer, entry) != "unparsed"


@pytest.mark.parametrize("entry", [{}, {"parse": sympy.parse_expr}])
def test_no_other_answer_is_run(scorer, entry, tmp_path):
    (notes := tmp_path / "notes").write_text("7")
    reading, writing = f"open({str(notes)!r}).read()", f"open({str(tmp_path / 'written')!r}, 'w')"
    code = (reading, writing, f"sin({reading!r})", f"eval({reading!r})", "len([1])", "(1).real", "(lambda: 1)()")
    for answer in (*code, "9**9**9", "[0] * 10**10", "'a' * 10**10", "1 << 10**10", "999999!", "exp(99999999)"):
        assert score(scorer, entry, answer) == "unparsed", answer
    assert list(tmp_path.iterdir()) == [notes]
    assert scorer.score_answer(reading, entry) == "7"  # outside scoring, `eval` is Python's own again
