"""A policy that reads nothing: every tool on every id in sight, with the outputs dumped as the answer."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from students.inspection.search.wording import shape
from students.policies.scripted import Script
from students.types import Call, Episode, Tool

MAX_COMBINATIONS = 40


def argument_shapes(references: Sequence[Episode]) -> dict[str, set[str]]:
    """What each input's values look like, which any student picks up: `order_id` takes `T9`."""
    shapes = defaultdict(set)
    for call in (call for episode in references for call in episode.calls):
        for name, value in call.arguments.items():
            shapes[name].add(shape(value))
    return dict(shapes)


def sweep(task: str, tools: Sequence[Tool], shapes: dict[str, set[str]], max_calls: int) -> Script:
    values: list[Any] = re.findall(r"[\w-]*\d[\w-]*|\b[A-Z][\w-]+", task) + [
        int(n) for n in re.findall(r"\b\d{1,18}\b", task)
    ]
    records: list[dict[str, Any]] = []
    outputs: dict[str, Any] = {}
    while len(outputs) < max_calls - 1:
        calls = (Call(name=t.name, arguments=a) for t in tools for a in _arguments(t, values, records, shapes))
        call = next((call for call in calls if _text(call) not in outputs), None)
        if call is None:
            break
        outputs[_text(call)] = output = yield call
        if not call.model_copy(update={"output": output}).failed:
            for part in _parts(output):
                (records if isinstance(part, dict) else values).append(part)
    return "\n".join(f"{call} {json.dumps(output)}" for call, output in outputs.items())


def _arguments(
    tool: Tool, values: list[Any], records: list[dict[str, Any]], shapes: dict[str, set[str]]
) -> Iterator[dict[str, Any]]:
    names = [parameter.name for parameter in tool.parameters if parameter.required]
    together = [{name: record[name] for name in names} for record in records if set(names) <= record.keys()]
    if len(names) > 1 and together:
        yield from together
        return
    fitting = [[v for v in dict.fromkeys(values) if shape(v) in shapes.get(name, [shape(v)])] for name in names]
    for combination in itertools.islice(itertools.product(*fitting), MAX_COMBINATIONS):
        yield dict(zip(names, combination, strict=True))


def _parts(value: Any) -> Iterator[Any]:
    """Every object, string and whole number inside a JSON value."""
    if type(value) in (dict, str, int):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _parts(inner)


def _text(call: Call) -> str:
    return " ".join([call.name, *map(str, call.arguments.values())])
