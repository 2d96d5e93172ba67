"""The general check: short questions of our own, with no tools, on which a student shows whether training harmed it.

Half are everyday facts. The others are sums of two steps, which a student gets wrong once it has been trained out of
working before it answers. Nothing trains on them, and they choose no setting.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from students.types import Assignment, Call, Tool

INSTRUCTION = "Answer the question."
TURN_TOKENS = 128

_FACTS = {
    "What is the capital of Italy?": "rome",
    "What is the capital of Japan?": "tokyo",
    "Which planet is known as the red planet?": "mars",
    "What is the largest ocean?": "pacific",
    "Which language is spoken in Brazil?": "portuguese",
    "Who wrote Romeo and Juliet?": "shakespeare",
    "What do bees make from nectar?": "honey",
    "What is frozen water called?": "ice",
    "Which day comes after Monday?": "tuesday",
    "Which month comes after July?": "august",
    "What is the opposite of heavy?": "light",
    "What is the plural of child?": "children",
    "Which organ pumps blood?": "heart",
    "On which continent is Kenya?": "africa",
    "What is a young cat called?": "kitten",
    "What colour is a ripe banana?": "yellow",
}
_SUMS = (  # each wording, and its answer from a, b and c
    ("Mia buys {a} boxes of {b} pens and gives away {c} pens. How many pens has she left?", lambda a, b, c: a * b - c),
    ("A hall has {a} rows of {b} chairs and {c} spare chairs. How many chairs in all?", lambda a, b, c: a * b + c),
    ("Tom has {a} red and {b} blue marbles. Sue has {c} times as many. How many has Sue?", lambda a, b, c: (a + b) * c),
    ("A bus has {b} riders. {c} get off, then {a} get on. How many riders are there now?", lambda a, b, c: b - c + a),
)


@dataclass(frozen=True)
class _Question:
    text: str
    key: str
    tools: tuple[Tool, ...] = ()

    def task(self) -> str:
        return self.text

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        raise AssertionError("The episode loop lets no call through where there are no tools.")

    def done(self) -> bool:
        return False

    def grade(self, calls: Sequence[Call], answer: str) -> float:
        """A fact counts if its word is anywhere in the answer, and a sum if its result is the last number."""
        said = re.findall(r"\d+", answer)[-1:] if self.key.isdigit() else re.findall(r"[a-z]+", answer.lower())
        return float(self.key in said)

    def close(self) -> None:
        """There is nothing to release."""


def _questions() -> dict[str, str]:
    draw, sums = random.Random(0), {}
    for wording, result in _SUMS * (len(_FACTS) // len(_SUMS)):
        a, b, c = draw.randint(3, 9), draw.randint(11, 29), draw.randint(2, 9)
        sums[wording.format(a=a, b=b, c=c)] = str(result(a, b, c))
    return _FACTS | sums


GENERAL_CHECK = [
    Assignment(str(number), partial(_Question, text, key), INSTRUCTION)
    for number, (text, key) in enumerate(_questions().items(), 1)
]
