"""BFCL's problems as episodes. A call does nothing, and all the calls made before the answer are graded."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from blocks.support.files import digest
from golden.benchmark import Fact, Item, Marking, Measure, full_success
from golden.builtin.bfcl.matching import Function, Key, are_expected, example
from students.policies.scripted import Script, Scripted, do_nothing, recite
from students.types import INSTRUCTION, Call, Environment, Episode, Parameter, Policy, Tool, ValueType

CATEGORIES = {  # with what each wants of the student
    **dict.fromkeys(("simple_python", "multiple", "parallel", "parallel_multiple"), "these calls"),
    **dict.fromkeys(("live_simple", "live_multiple", "live_parallel", "live_parallel_multiple"), "these calls"),
    **dict.fromkeys(("irrelevance", "live_irrelevance"), "no call"),
    "live_relevance": "any call",
}
_TYPES: dict[str, ValueType] = {
    **{"string": "string", "integer": "integer", "float": "number", "boolean": "boolean"},
    **{"array": "array", "tuple": "array", "dict": "object"},
}


@dataclass(frozen=True)
class Problem:
    id: str
    category: str
    text: str
    functions: Sequence[Function]
    keys: Sequence[Key]

    @property
    def wanted(self) -> str:
        return CATEGORIES[self.category]

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(map(_tool, self.functions))

    def task(self) -> str:
        return self.text

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        return {"sent": True}

    def done(self) -> bool:
        return False

    def grade(self, calls: Sequence[Call], answer: str) -> float:
        if self.wanted != "these calls":
            return float(any(not call.failed for call in calls) if self.wanted == "any call" else not calls)
        names = {_name(function["name"]): function["name"] for function in self.functions}
        return float(are_expected([(names.get(c.name, ""), c.arguments) for c in calls], self.keys, self.functions))

    def close(self) -> None:
        """There is nothing to release."""

    def solution(self) -> Script:
        functions = {function["name"]: function for function in self.functions}
        calls = [
            Call(name=_name(name), arguments=example(accepted, functions[name]))
            for key in self.keys
            for name, accepted in key.items()
            if name in functions
        ]
        if self.wanted == "any call":
            blanks = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}, "any": ""}
            tool = self.tools[0]
            calls = [Call(name=tool.name, arguments={p.name: blanks[p.type] for p in tool.parameters if p.required})]
        return recite(calls, "Done." if calls else "None of these tools can do that.")


class Bfcl:
    def __init__(self, name: str, problems: Sequence[Problem], content: str) -> None:
        self.name, self.problems, self.version = (
            name,
            {problem.id: problem for problem in problems},
            digest(content)[:12],
        )
        self.tracks: Mapping[str, str] = {"bare": INSTRUCTION}
        self.items: Sequence[Item] = [Item(id=problem.id, question=problem.text) for problem in problems]
        self.abstentions = {problem.id for problem in problems if problem.wanted == "no call"}

    def open(self, item: Item) -> Environment:
        return self.problems[item.id]

    def mark(self, item: Item, episode: Episode) -> Marking:
        problem, score = self.problems[item.id], full_success(episode)
        label = f"It makes {problem.wanted}" + (f": {json.dumps(problem.keys)}" if problem.keys else "")
        group = "no call wanted" if problem.wanted == "no call" else "calls wanted"
        return Marking(score=score, measures={group: Measure(value=score)}, facts=[Fact(label=label, found=score)])

    def references(self) -> dict[str, Policy]:
        return {"do nothing": do_nothing(), "oracle": Scripted(lambda episode: self.problems[episode.key].solution())}


def _name(function: str) -> str:
    """Endpoints take no dots in a tool's name."""
    return re.sub(r"\W", "_", function)


def _tool(function: Function) -> Tool:
    """A tool's inputs have no descriptions of their own, so those join the tool's."""
    schemas, required = function["parameters"].get("properties", {}), function["parameters"].get("required", ())
    lines, parameters = [function.get("description", "")], []
    for name, schema in schemas.items():
        rest = {key: value for key, value in schema.items() if key not in ("type", "description")}
        lines.append(
            f"{name}: {schema.get('description', '')} {json.dumps(rest, ensure_ascii=False) if rest else ''}".strip()
        )
        parameters.append(Parameter(name=name, type=_TYPES.get(schema.get("type"), "any"), required=name in required))
    return Tool(name=_name(function["name"]), description="\n".join(lines), parameters=tuple(parameters))
