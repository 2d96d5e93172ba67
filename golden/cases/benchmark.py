"""Test cases as a benchmark, with scripted policies that show what guessing earns on it."""

import random
import re
from collections.abc import Mapping, Sequence
from typing import Any

from golden.benchmark import Item, Marking, Measure, full_success, version_of
from golden.cases.case import Case, CaseEnvironment
from students.policies.scripted import Script, Scripted, do_nothing, recite
from students.types import INSTRUCTION, Call, Environment, Episode, Parameter, Policy, Tool


class ToolCases:
    def __init__(self, name: str, cases: Sequence[Case]) -> None:
        self.name, self.cases = name, {case.id: case for case in sorted(cases, key=lambda c: (len(c.id), c.id))}
        self.version = version_of(*self.cases.values())
        self.tracks: Mapping[str, str] = {"bare": INSTRUCTION}
        self.items: Sequence[Item] = [
            Item(id=case.id, question=case.request, excluded=case.excluded, excluded_by=case.excluded and "entities")
            for case in self.cases.values()
        ]
        self.abstentions = {case.id for case in cases if not case.expected}

    def open(self, item: Item) -> Environment:
        return CaseEnvironment(self.cases[item.id])

    def mark(self, item: Item, episode: Episode) -> Marking:
        case = self.cases[item.id]
        facts, count = case.facts(episode.calls, episode.answer), len(case.expected)
        made = Measure(value=sum(fact.found for fact in facts[:count]) / max(count, 1), weight=count)
        return Marking(score=full_success(episode), measures={"expected calls": made} if count else {}, facts=facts)

    def references(self) -> dict[str, Policy]:
        return {
            "do nothing": do_nothing(),
            "guess a call": Scripted(lambda episode: _guessing(episode, 1)),
            "call every tool": Scripted(lambda episode: _guessing(episode, len(episode.tools))),
            "oracle": Scripted(lambda episode: _solution(self.cases[episode.key])),
        }


def _solution(case: Case) -> Script:
    calls = [Call(name=one.name, arguments=one.arguments) for one in case.expected]
    tools, draw = {tool.name: tool for tool in case.tools}, random.Random(case.id)
    for call in (call for call in calls if call.name in tools):  # a case need not name every required argument
        call.arguments = _guess(tools[call.name], case.request, draw) | call.arguments
    return recite(calls, case.answer or ("Done." if calls else "None of these tools can do that."))


def _guessing(episode: Episode, count: int) -> Script:
    """Call this many of the tools at random, with words and numbers from the request."""
    draw = random.Random(episode.key)
    tools = draw.sample(episode.tools, min(count, len(episode.tools)))
    return recite([Call(name=tool.name, arguments=_guess(tool, episode.task, draw)) for tool in tools], "Done.")


def _guess(tool: Tool, request: str, draw: random.Random) -> dict[str, Any]:
    words = re.findall(r"\w+", request) or ["it"]
    numbers = [int(word) for word in words if word.isdecimal() and len(word) < 19] or [1]
    values: dict[str, Sequence[Any]] = {"integer": numbers, "number": numbers, "boolean": (True, False)}
    values |= {"array": [[]], "object": [{}]}

    def guess(parameter: Parameter) -> Any:
        return draw.choice(tool.details.get(parameter.name, {}).get("enum") or values.get(parameter.type, words))

    return {parameter.name: guess(parameter) for parameter in tool.parameters if parameter.required}
