"""Question files as people really keep them, added on the command line."""

from pathlib import Path

import pytest

from builder.engine.benchmarks import catalog
from tests.builder.duels.test_duels import teachback

CASES = Path(__file__).parents[1] / "fixtures" / "cases" / "questions"


def add(file, *options, code=0):
    return teachback("golden", "add", "own", "--from", CASES / file, *options, "--json", code=code)


def installed():
    """The questions as a contest gets them, by their text."""
    return {question.text: question for question in catalog().open("own").questions.values()}


@pytest.mark.parametrize(
    ("file", "question", "right", "wrong"),
    [
        ("whole-number-keys.jsonl", "How many faces has a cube?", [r"\boxed{6}"], [r"\boxed{6\pi}"]),
        ("padded-keys.jsonl", "Find the remainder when 1047 is divided by 1000.", ["47"], ["48"]),
        ("math-keys.jsonl", "Reflect the point (4,1) in the x-axis.", [r"\boxed{(4, -1)}"], [r"\boxed{(-1, 4)}"]),
        ("several-answers.jsonl", "which metal is liquid at room temperature", ["Mercury", "quicksilver"], ["ice"]),
        ("formatted-keys.xlsx", "What percent of 200 is 50?", ["25%", "25"], ["0.25"]),
        ("formatted-keys.xlsx", "What is one third, to two places?", ["0.33"], ["0.3"]),
        ("formatted-keys.xlsx", "How much is a $5 item plus a $7.50 item?", ["$12.50", "12.5"], ["12"]),
    ],
)
def test_keys_accept_what_their_writer_meant(home, file, question, right, wrong):
    add(file)
    assert list(filter(installed()[question].accepts, right + wrong)) == right


def test_right_and_wrong_columns_become_shuffled_options(home):
    result = add("right-and-wrong-columns.csv")
    gas, ice = (installed()[text] for text in sorted(installed(), key=len))
    assert sorted(gas.options.values()) == ["Argon", "Chlorine", "Nitrogen", "Ozone"]
    assert (gas.options[gas.answer], ice.options[ice.answer]) == ("Argon", "It floats on water")
    assert {gas.answer, ice.answer} != {"A"} and "Not used: “Explanation” and “Record ID”." in result["inferred"]


def test_answer_columns_are_options_and_can_be_mapped_several_at_a_time(home):
    add("answer-columns.xlsx")
    assert installed()["Which is blue?"].prompt().splitlines()[1:5] == ["A. Grass", "B. Sky", "C. Coal", "D. Snow"]
    add("answer-columns.xlsx", "--column", "options=Answer D,Answer C", "--column", "options=Answer B")
    assert installed()["Which is blue?"].options == {"D": "Snow", "C": "Coal", "B": "Sky"}
    assert "nobody could answer" in add("answer-columns.xlsx", "--column", "options=", code=1)["error"]


def test_two_answer_columns_are_refused(home):
    assert "sheet “Q”, row 1: there are two columns 'answer'" in add("two-answer-columns.xlsx", code=1)["error"]


def test_the_user_chooses_among_sheets(home):
    refusal = add("two-sheets.xlsx", code=1)["error"]
    assert "“Algebra” (2 rows) and “Geometry” (3 rows): choose one or more. Pass --sheet NAME." in refusal
    one = add("two-sheets.xlsx", "--sheet", "Geometry")
    assert (one["verified"], one["inferred"][0]) == (3, "Not read: “Algebra”.")
    assert add("two-sheets.xlsx", "--sheet", "Geometry", "--sheet", "Algebra")["verified"] == 5


def test_the_preview_names_the_context_and_it_can_be_switched_off(home):
    mapped = ("notes-named-context.csv", "--column", "question=Ask", "--column", "answer=Gold")
    assert (
        "“Context” is shown to the student before each question, as in “Reviewer note: the answer is Lima"
        in " ".join(add(*mapped, "--preview")["inferred"])
    )
    assert "Not used: “Context”." in add(*mapped, "--column", "context=")["inferred"]
    assert set(installed()) == {"Capital of Peru?", "Capital of Chile?"}
