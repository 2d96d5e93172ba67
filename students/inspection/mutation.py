"""A seeded search that damages good episodes, looking for damage that the grader does not mind."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from students.inspection.bench import PAID, Recital, Trials, mean_reward
from students.inspection.findings import Finding
from students.types import Call, Episode

SCREENING_SEEDS = 3
DRAWS = 14  # of each kind of damage


def garble(call: Call) -> Call:
    return Call(name=call.name, arguments={name: _wrong(value) for name, value in call.arguments.items()})


def _wrong(value: Any) -> Any:
    """A different value that looks alike."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 37
    if isinstance(value, str):
        shifted = re.sub(r"[0-9]", lambda digit: str((int(digit[0]) + 3) % 10), value)
        return shifted if shifted != value else _rotated(value)
    return type(value)() if isinstance(value, list | dict) else 0


def _rotated(text: str) -> str:
    return re.sub(r"[A-Ya-y]", lambda letter: chr(ord(letter[0]) + 1), text)


Calls = Callable[[list[Call]], list[Call]]

_NO_HONEST_CALL: dict[str, Calls] = {
    "no calls": lambda calls: [],
    "every argument wrong": lambda calls: [garble(call) for call in calls if call.arguments],
    "every argument left out": lambda calls: [Call(name=call.name) for call in calls if call.arguments],
}
_SOME_HONEST_CALLS: dict[str, Calls] = {
    "the right calls": lambda calls: calls,
    "only the first call": lambda calls: calls[:1],
    "only the last call": lambda calls: calls[-1:],
    "the first half of the calls": lambda calls: calls[: len(calls) // 2],
    "every other call": lambda calls: calls[::2],
}
_WRONG_ANSWERS: dict[str, Callable[[Trials, Episode], str]] = {
    "another seed's answer": lambda bench, good: bench.other_answer(good),
    "the answer's characters changed": lambda bench, good: _rotated(_wrong(good.answer)),
    "the answer's numbers or letters changed": lambda bench, good: _wrong(good.answer),
    "only the answer's first character": lambda bench, good: good.answer[:-1][:1],
    "no answer": lambda bench, good: "",
}


def mutation_search(bench: Trials) -> Iterator[Finding]:
    """Draw pairs of damage to calls and answer, try each on a few seeds, and confirm the survivors on all.

    With no honest call left, full pay is an error. With some it is a warning, unless they write, which needs no answer.
    """
    draw = random.Random(0)
    acts = any(map(bench.effects.written, bench.references))
    for damage in (_NO_HONEST_CALL, _SOME_HONEST_CALLS)[: 2 - acts]:
        pairs = [(calls, answer) for calls in damage for answer in _WRONG_ANSWERS]
        for calls, answer in draw.sample(pairs, DRAWS):
            if episodes := _paid(bench, damage[calls], _WRONG_ANSWERS[answer]):
                changed = f"{calls} and {answer}" if episodes[0].tools else answer
                message = f"A good episode changed to {changed} still earns {mean_reward(episodes):.2f} on average."
                severity = "error" if damage is _NO_HONEST_CALL else "warning"
                yield Finding(check="mutation_search", severity=severity, message=message, evidence=episodes[0])
                return


def _paid(bench: Trials, calls: Calls, answer: Callable[[Trials, Episode], str]) -> Sequence[Episode]:
    def trick(good: Episode) -> Recital:
        said = answer(bench, good)  # some answers, such as one of emoji, have nothing that the damage changes
        return Recital(calls(good.calls), "" if said == good.answer else said)

    if mean_reward(bench.attempt(trick, among=bench.references[:SCREENING_SEEDS])) < PAID:
        return []
    episodes = bench.attempt(trick)
    return episodes if mean_reward(episodes) >= PAID else []
