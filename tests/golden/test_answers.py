"""Answers as models write them."""

import json

import pytest

from golden.quiz.benchmark import Question
from golden.quiz.files import read_questions

LETTERS = {"A": "Red", "B": "Green", "C": "Blue", "D": "Grey"}


def number(key):
    return Question("", "Ann has 3 bags of 40 beans. How much is left?", key, "numeric")


@pytest.mark.parametrize(
    ("key", "reply"),
    [
        ("1200", "1,200"),
        ("1200", "1 200 euros"),
        ("1500", "1500.0"),
        ("70000", r"So he made $\boxed{70{,}000}$ dollars in 2 years."),
        ("-5", r"The final answer is -\$5."),
        ("-5", "–5"),
        ("18", "16 - 3 - 4 = 9, and 9 * 2 = 18.\n#### 18"),
        ("18", "**Final answer:** **18** eggs (from 9 ducks)"),
        ("18", "**Answer:**\n\n$$18 \\text{ m}^2$$"),
        ("18", "It is 18 m²."),
        ("18", "答案是１８个。"),
        ("18", "الجواب ١٨"),
        ("7", "The answer is 5. Wait, no, it's 7."),
        ("7", "The answer is 5.\nThat forgets two. So the answer is 7. I hope the answer is right."),
        ("7", "<think>The answer is 5.</think>She has 7 left in her 3 bags."),
        ("13", "The answer is 16 - 3 = 13."),
        ("0.75", r"\boxed{\frac{3}{4}}"),
        ("-0.5", r"$-\dfrac{1}{2}$"),
        ("2.5", "2½ cups"),
        ("25", "25%"),
    ],
)
def test_a_number_is_read(key, reply):
    assert (number(key).accepts(reply), number("999").accepts(reply), number("999").can_read(reply)) == (
        True,
        False,
        True,
    )


@pytest.mark.parametrize(
    ("key", "reply"),
    [
        ("4", "3/4"),
        ("3", "3/4"),
        ("5", "–5"),
        ("5", "The answer is 5. Actually, it is 7."),
        ("5", "The answer is not 5."),
        *((key, "3 or 4 or 12") for key in ("3", "4", "12")),
        *(
            (key, reply)
            for key in ("5", "6")
            for reply in ("5, 6", "5\n6", "5-6", "It is 5, maybe 6.", "x = 5 or x = 6")
        ),
        *((key, r"\boxed{5} or \boxed{6}") for key in ("5", "6")),
        ("0", ""),
        ("1", "1/0"),
    ],
)
def test_a_number_that_is_merely_in_the_reply_is_wrong(key, reply):
    assert not number(key).accepts(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "Therefore, the answer is C.",
        r"\boxed{C}",
        r"So: $\boxed{\text{(C) Blue}}$",
        "A is wrong, and so is B.\nThe correct option is **C** since skies are blue.\nA. Red is for roses.",
        "The answer is A. Wait, actually it's C.",
        "Of these, I would pick (C).",
        "Answer: blue",
    ],
)
def test_a_letter_is_read(reply):
    assert [key for key in LETTERS if Question("", "?", key, "choice", LETTERS).accepts(reply)] == ["C"]


@pytest.mark.parametrize("reply", ["", "The answer is A or C.", r"\boxed{A} or \boxed{C}", "A guess is all I have."])
def test_a_hedge_between_letters_is_no_answer(reply):
    question = Question("", "?", "A, C", "choice", LETTERS, several=True)
    assert (question.accepts(reply), question.can_read(reply)) == (False, False)


def test_mathematics_is_compared_by_value():
    question = Question("", "?", r"\frac{\sqrt{2}}{2}", "math")
    right = [r"So it is $\boxed{\frac{1}{\sqrt{2}}}$.", r"\sqrt{2}/2", r"The answer is $\frac{\sqrt2}{2}$."]
    wrong = ["2", "", r"\boxed{\frac{\sqrt{2}}{2}} or \boxed{1}", question.prompt()]
    assert [reply for reply in right + wrong if question.accepts(reply)] == right


def test_gsm8k_s_own_solutions_and_labels(shared_data):
    folder = shared_data("gsm8k")
    questions = {question.text: question for question in read_questions(folder / "test.jsonl")}
    own, sampled = (
        [json.loads(line) for line in (folder / name).read_text().splitlines()]
        for name in ("test.jsonl", "example_model_solutions.jsonl")
    )
    asked = [questions[line["question"].replace("\N{NO-BREAK SPACE}", " ").strip()] for line in own]
    assert sum(question.accepts(line["answer"]) for question, line in zip(asked, own, strict=True)) == 1319
    labelled = [
        (q, one) for q, line in zip(asked, sampled, strict=True) for one in line.values() if isinstance(one, dict)
    ]
    agreed = sum(question.accepts(one["solution"]) == one["is_correct"] for question, one in labelled)
    assert len(labelled) == 5276 and agreed == 5276
