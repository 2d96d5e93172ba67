"""`word-problems`: sums of one or two steps, to be done on the calculator."""

import ast
import operator
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any

from golden.benchmark import Fact
from golden.builtin.drawn.world import Drawn, World, tool
from golden.quiz.answers import is_number
from students.policies.scripted import Script
from students.syntax import parse
from students.types import Call

NAME = "word-problems"
MAX_EXPRESSION = 200  # characters

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_PROBLEMS = (
    ("{a} + {b}", "A ferry line carried {a} cars before the strike and {b} after it. How many did it carry in all?"),
    ("{a} + {b}", "After paying {a} crowns for a new roof, a choir has {b} crowns left. What did it have before?"),
    ("{a} - {b}", "A seed bank held {a} packets. Damp ruined {b} of them. How many are still good?"),
    ("{b} - {a}", "A glider has climbed to {a} metres. How much higher must it go to equal a record of {b} metres?"),
    ("{a} * {b}", "A kiln fires {a} tiles at a time. It was fired {b} times last year. How many tiles was that?"),
    ("{a} * {b}", "One lap of a test track takes {a} seconds. How many seconds do {b} laps take?"),
    ("{a} / {b}", "A legacy of {a} crowns is shared equally by {b} libraries. What does each one get?"),
    ("{b} / {a}", "Cable comes on drums of {a} metres. A tunnel needs {b} metres. How many drums is that?"),
    ("{a} * {b} + {c}", "An orchard has {a} rows of {b} trees, and {c} more along its lanes. How many trees has it?"),
    ("{a} * {b} - {c}", "A theatre sold {a} seats at {b} crowns each, then refunded {c} crowns. What did it keep?"),
    ("{a} + {b} - {c}", "A reservoir held {a} tonnes of water. Rain added {b}, and farms drew {c}. How much is left?"),
    ("{a} - {b} - {c}", "A voyage is {a} miles long. A ship logs {b} miles in May and {c} in June. How far is left?"),
    ("({a} + {b}) * {c}", "A uniform costs {a} crowns and its boots {b}. What does it cost to dress {c} guards?"),
    ("({a} - {b}) / {c}", "Of {a} bulbs, {b} were sold loose. The rest filled sacks of {c}. How many sacks was that?"),
    ("({a} + {b}) / {c}", "A probe ran {a} minutes on sunlight and {b} on battery. Each orbit takes {c} minutes. "
     "How many orbits did it make?"),
)  # fmt: skip


@dataclass
class Problem(World):
    TOOLS = (tool("calculate", "Works out an arithmetic expression.", "expression"),)

    question: str
    expression: str

    def calculate(self, expression: str) -> dict[str, Any]:
        try:
            value = evaluate(expression)
        except ZeroDivisionError:
            return {"error": "That divides by zero."}
        except (SyntaxError, ValueError):
            return {"error": f"Use whole numbers, + - * / and brackets, in at most {MAX_EXPRESSION} characters."}
        return {"result": int(value) if value.denominator == 1 else float(value)}

    def facts(self, calls: Sequence[Call], answer: str) -> list[Fact]:
        result = int(evaluate(self.expression))
        worked = any(c.output["result"] == result and re.search(r"[-+*/]", c.arguments["expression"]) for c in calls)
        return [
            Fact(label=f"The calculator gave {result}", found=worked),
            Fact(label=f"The answer is {result} alone", found=is_number(answer, Decimal(result), self.question)),
        ]

    def oracle(self) -> Script:
        return str((yield Call(name="calculate", arguments={"expression": self.expression}))["result"])

    def call_everything(self) -> Script:
        results = []
        for sign in "+-*/":
            expression = sign.join(re.findall(r"\d+", self.question))
            results.append((yield Call(name="calculate", arguments={"expression": expression}))["result"])
        return ", ".join(map(str, results))

    def fixed_try(self) -> Script:
        total = "+".join(re.findall(r"\d+", self.question))
        return str((yield Call(name="calculate", arguments={"expression": total}))["result"])

    def every_answer(self) -> str:
        first, second, *_ = map(int, re.findall(r"\d+", self.question))
        results = (first + second, abs(first - second), first * second, evaluate(self.expression))
        return ", ".join(map(str, results))

    def kind(self) -> object:
        """The sum, with each number replaced by its place in the question."""
        numbers = re.findall(r"\d+", self.question)
        return re.sub(r"\d+", lambda number: str(numbers.index(number[0])), self.expression)

    def needed_calls(self) -> int:
        return len(re.findall(r"[-+*/]", self.expression))


@cache
def word_problems(seed: int = 0) -> Drawn:
    return Drawn(NAME, seed, _draw)


def evaluate(expression: str) -> Fraction:
    def value(node: ast.expr) -> Fraction:
        if isinstance(node, ast.Constant) and type(node.value) is int:
            return Fraction(node.value)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            return -value(node.operand)
        if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            return _OPERATORS[type(node.op)](value(node.left), value(node.right))
        raise ValueError(expression)

    if len(expression) > MAX_EXPRESSION or not re.fullmatch(r"[0-9+\-*/() ]+", expression.strip()):
        raise ValueError(expression)
    return value(parse(expression.strip(), mode="eval").body)


def _draw(draw: random.Random) -> Problem:
    """Numbers have three to five digits, and the result is whole, positive and none of them."""
    form, wording = draw.choice(_PROBLEMS)
    while True:
        slots = {slot: draw.randrange(101, 1000 if "*" in form else 50_000) for slot in "abc"}
        if "/" in form:
            top, divisor = form.strip("({")[0], form[-2]
            slots[divisor] = draw.randrange(101, 500)
            above = int(evaluate(form.split("/")[0].format(**slots)))
            slots[top] += slots[divisor] * draw.randrange(13, 200) - above
        result = evaluate(form.format(**slots))
        if result > 0 and result not in slots.values() and all(100 <= n < 100_000 for n in slots.values()):
            return Problem(f"{wording.format(**slots)} Give only the number.", form.format(**slots))
