"""Answers as models write them."""

import json
import random

import pytest

from golden.quiz import gsm8k
from golden.quiz.answers import TRUE_OR_FALSE
from golden.quiz.benchmark import Question
from golden.quiz.keys import read_keys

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
        ("047", "47"),
        ("1024", r"\boxed{2^{10}}"),
        ("1024", "The answer is 2^10."),
        ("120", r"\boxed{5!}"),
        ("5", "The answer is 5!"),
        ("90", r"$\boxed{90^\circ}$"),
        ("7", r"\boxed{x = 7}"),
        ("7", r"\boxed{7 \text{ cm}}"),
        ("7", "It takes 7h, at $12/h less than before. Answer: 7h"),
        ("3000000", "The answer is 3 million."),
        ("18", r"So \boxed{18}. This answer is 2 more than Bob's, who actually has 16 of them."),
        ("7", r"\boxed{5}. Wait, it's 7 eggs."),
        ("18", "<answer>18</answer> I checked it 2 times."),
        ("18", '{"answer": 18, "confidence": 9}'),
        ("18", "\\boxed{18}\n\nIf she had 2 more, the answer would be 20."),
        ("7", r"\boxed{5}. That forgets two, so the answer would be 7."),
        ("18", "<thinking>The answer is 5.</thinking>18"),
        ("-5", "The answer is negative 5."),
        ("2.5", "It takes 2 and a half hours."),
        ("24", "The answer is 2 dozen."),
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
        ("3", r"It was 3. So \boxed{\pi}"),
        ("3", r"It was 3. So \boxed{\text{none}}"),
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
        "答案：C",
        "<think>A?</think><answer>C</answer>",
        r"\boxed{C}. The other option is wrong, as A is.",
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


CHANGES = (
    *(r"{n}\sqrt{{2}}", r"{n}\pi", "{n}^{{10}}", r"\pm {n}", r"\sqrt{{{n}}}", "{n}i", "{n}x", "{n} + x", "x - {n}"),
    *("10^{{{n}}}", r"\frac{{{n}}}{{x}}", r"\frac{{\pi}}{{{n}}}", r"\log {n}", "{n}_{{11}}", "({n}, 0)", "x > {n}"),
    *("-{n}", "{n}0", "{n}.5", "{n}/1000", "{n} + 1", r"{n} \times 10^3", "{n}√3", "√{n}", "{n}²", "{n}π", "±{n}"),
    *("{n} million", "sqrt({n})", "{n}*sqrt(3)", "{n}:1000", "{n}.0000001", "[0, {n}]", "f({n})", "x-{n}"),
    *("minus {n}", "{n} and a half", "{n} dozen", "{n} times pi", "{n} plus 1", "the square root of {n}"),
    *(r"{n}.\overline{{3}}", r"{n}\mathrm{{i}}", "{n} to the power of 2"),
    *("-({n})", "{n}万", "{n} thirds", "{n} remainder 1000"),
)
FRAMES = (r"So \boxed{{{}}}.", "The answer is ${}$.", "Answer: {}", "<answer>{}</answer>", "That leaves {} in all.")


def test_a_boxed_equation_counts_only_once_it_is_solved():
    replies = [r"\boxed{x = 3}", r"\boxed{1 + 2 = 3}", r"\boxed{2x = 3}", r"\boxed{x + 1 = 3}"]
    assert list(filter(Question("", "How much?", "3", "numeric").accepts, replies)) == replies[:2]


@pytest.mark.parametrize("scoring", ["numeric", "math"])
def test_any_change_of_an_answers_value_makes_it_wrong(scoring):
    draw, accepted = random.Random(0), []
    for change in CHANGES:
        key = str(draw.randint(2, 999))
        question = Question("", "How much?", key, scoring)
        for frame in FRAMES:
            assert question.accepts(frame.format(key))
            accepted += filter(question.accepts, [frame.format(change.format(n=key))])
    assert accepted == []


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("(4,-1)", [r"\boxed{(4, -1)}", "The answer is (4, -1)."], ["(-1, 4)", "4", "-1", "(4, 1)"]),
        ("(-6,2)", [r"\left(-6, 2\right)"], ["(2, -6)", "[-6, 2]", "2"]),
        ("3 + 4i", ["3+4i", r"\boxed{4i + 3}"], ["3", "3 - 4i"]),
        ("3,-5", ["-5, 3", "The answers are $3$ and $-5$."], ["3", "-5", "3, 5"]),
        (r"12,\!600", ["12600", r"\boxed{12,600}"], ["12", "600"]),
        ("41_7", ["41_7", r"\boxed{41_{7}}"], ["41_8", "7"]),
        (r"2\sqrt{3}", ["2√3", r"\boxed{\sqrt{12}}. This answer is less than 4."], ["2", "3", "3.46"]),
        (r"x<1 \text{ or } x>3", [r"So \boxed{x < 1 \text{ or } x > 3}."], [r"\boxed{x<1}"]),
        ("3", ["The answer is 3 (after 2 steps)."], ["The answer is less than 3.", "Answer: half of 3"]),
        (r"\text{Lima}", ["lima", r"\boxed{\text{Lima}}"], ["Mali", r"\boxed{amiL}"]),
    ],
)
def test_a_mathematical_answer_is_read_whole(key, right, wrong):
    assert [reply for reply in right + wrong if Question("", "?", key, "math").accepts(reply)] == right


@pytest.mark.parametrize("scoring", ["numeric", "math"])
def test_a_scale_that_the_question_names_is_a_unit(scoring):
    asked = ("How many dozens of eggs?", "How many eggs?")
    assert [Question("", text, "7", scoring).accepts("The answer is 7 dozen.") for text in asked] == [True, False]


@pytest.mark.parametrize("question", [Question("", "?", "true", "choice", TRUE_OR_FALSE), Question("", "?", "Yes")])
def test_yes_is_true(question):
    right = ["Yes", "Yes, it is.", "True, no doubt.", "<answer>true</answer>", "It floats. So the claim is true."]
    wrong = ["No", "Yes or no", "Yes/No", "Yes, that is false.", "It is not true.", "Yesterday", "True. Answer: no"]
    assert [reply for reply in right + wrong if question.accepts(reply)] == right


def test_any_of_several_answers_is_right():
    question = Question("", "?", "mercury", also=("quicksilver", ""))
    assert [question.accepts(reply) for reply in ("Mercury", "Quicksilver.", "tin", "")] == [True, True, False, False]


@pytest.mark.parametrize(
    ("keys", "scoring", "read"),
    [
        (["047", "216"], "numeric", None),
        (["1 200", "2．5", "7"], "numeric", ["1 200", "2.5", "7"]),
        (["25%", "$1,200.50", "So 9.\n#### 1,200", "−3"], "numeric", ["25", "1200.50", "1200", "-3"]),
        (["(4,-1)", "3,-5", "3 + 4i", "41_7", "7", "1,250", "east"], "math", None),
        ([r"So \boxed{\frac12}.", "$x^2$"], "math", [r"\frac12", "x^2"]),
        (["Lima", "Quito", "1969", "047"], "exact", None),
        (["555-1234", "2020-01-05", "C++", "3.1.4"], "exact", None),
        (["True", "false"], "choice", None),
    ],
)
def test_a_file_has_one_scoring(keys, scoring, read):
    assert read_keys([[key] for key in keys]) == (scoring, [(key,) for key in read or keys])


def test_gsm8k_s_own_solutions_and_labels(shared_data):
    folder = shared_data("gsm8k")
    questions = {question.text: question for question in gsm8k.load(folder).questions.values()}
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
