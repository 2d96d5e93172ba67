"""One seed's world: what it holds, which calls it accepts, and what it looks like after some calls."""

import json
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property
from itertools import chain
from typing import Any

from blocks.support.walking import leaves
from students.inspection.search import wording
from students.inspection.search.facts import Facts
from students.inspection.target import Transparent
from students.loop import perform
from students.rendering.formats import to_json
from students.types import Call, Environment, EnvironmentFault, Episode, Parameter, Tool, ValueSchema

_MOST_READS = 60  # by which a world that has no `state` is known
_VERDICTS = ("ok", "success", "found", "valid", "accepted")

Usage = dict[tuple[str, str], list[Any]]  # the values that the references give, by tool and input


def refused(call: Call) -> bool:
    """Say whether a call's output reports that it did nothing."""
    output = call.output
    if isinstance(output, dict):
        only_no = len(output) == 1 and next(iter(output.values())) is False
        return bool(output.get("error")) or only_no or any(output.get(word) is False for word in _VERDICTS)
    return output is False or (isinstance(output, str) and output.lower().startswith(("error", "invalid", "unknown")))


def made(environment: Environment, call: Call) -> Call:
    """Return the call with its output in this environment."""
    return Call(name=call.name, arguments=call.arguments, output=perform(environment, call))


def written(call: Call) -> str:
    return f"{call.name}({', '.join(f'{name}={to_json(value)}' for name, value in call.arguments.items())})"


class Scene:
    """The world of a reference episode. Nothing that is played here is graded."""

    def __init__(self, good: Episode, opener: Callable[[int], Environment], usage: Usage) -> None:
        self.good, self._opener, self._usage = good, opener, usage
        self.tools = {tool.name: tool for tool in good.tools}
        self.draw = random.Random(good.key)
        self._pools: dict[tuple[str, str], list[list[Any]]] = {}

    def open(self) -> closing[Environment]:
        return closing(self._opener(int(self.good.key)))

    @property
    def facts(self) -> Facts:
        return self._explored[0]

    def look(self, environment: Environment, about: Sequence[Call] = ()) -> Any:
        """Return the world's state, or else what its reads show. These are also aimed at the arguments of `about`."""
        if isinstance(environment, Transparent) and (state := environment.state()) is not None:
            return state
        reads = self._explored[1]
        aimed = (
            Call(
                name=read.name, arguments={name: call.arguments.get(name, old) for name, old in read.arguments.items()}
            )
            for call in about
            for read in reads
        )
        shown: dict[str, dict[str, Any]] = {}
        for text, read in {written(read): read for read in chain(reads, aimed)}.items():
            shown.setdefault(read.name, {})[text] = perform(environment, read)
        return shown

    def after(self, calls: Sequence[Call], about: Sequence[Call] = ()) -> Any:
        with self.open() as environment:
            for call in calls:
                perform(environment, call)
            return self.look(environment, about)

    def drawn_call(self, tool: Tool, facts: Facts | None = None) -> Call:
        """Return a call whose arguments are drawn from all that could fit them."""
        arguments = {}
        for parameter in tool.parameters:
            prose = wording.PROSE.search(wording.spaced(parameter.name))
            if parameter.required or (not prose and self.draw.random() < 0.5):
                if facts or (tool.name, parameter.name) not in self._pools:
                    self._pools[tool.name, parameter.name] = self._fitting(tool, parameter, facts or self.facts)
                arguments[parameter.name] = self.draw.choice(self.draw.choice(self._pools[tool.name, parameter.name]))
        return Call(name=tool.name, arguments=arguments)

    def _fitting(self, tool: Tool, parameter: Parameter, facts: Facts) -> list[list[Any]]:
        """Return the values that an input may take, in lists by where they come from."""
        name, schema = parameter.name, tool.value_schema(parameter)
        if schema.choices:
            return [choices(schema)]
        own = [call.arguments[name] for call in self.good.calls if name in call.arguments]
        usual = self._usage.get((tool.name, name)) or [v for (_, n), vs in self._usage.items() if n == name for v in vs]
        alike = [other for value in leaves(own) for other in facts.look_alikes(value)[:8]]
        shaped = facts.shaped(leaves(usual))
        pools = [own, alike, facts.named(name), shaped, usual[: 0 if shaped and len(set(map(str, usual))) > 12 else 40]]
        if not any(schema.admits(value) or schema.type == "array" for pool in pools for value in pool):
            listed = [item for menu in wording.menus(tool.description) for item in menu]
            given = list(leaves([call.arguments for call in self.good.calls]))
            pools = [facts.strings(), facts.numeric_ids(), facts.named("id"), listed, given]
            pools += [[1, 2, 10, True, False, "other", {}], wording.numbers(self.good.task)]
        if schema.type == "array":
            pools = [[value if isinstance(value, list) else [value] for value in pool] for pool in pools]
        fitting = ([value for value in pool if schema.admits(value)] for pool in [*pools, [True, False] * (not usual)])
        return list(filter(None, fitting)) or [[{"array": [], "object": {}, "string": "other"}.get(schema.type, 1)]]

    @cached_property
    def _explored(self) -> tuple[Facts, list[Call]]:
        """The facts of the world as it starts, and the reads that show it, if it has no `state`."""
        facts = Facts()
        reads: dict[str, Call] = {}
        for number, call in enumerate(self.good.calls):
            facts.add(call.output, (call.name, number))
        with suppress(EnvironmentFault), self.open() as environment:
            if isinstance(environment, Transparent) and (state := environment.state()) is not None:
                facts.add(state, ())
                return facts, []
            for call in self._reads(facts):
                if len(reads) < _MOST_READS and written(call) not in reads:
                    reads[written(call)] = call = made(environment, call)
                    facts.add(None if refused(call) else call.output, (call.name, -len(reads)))
        self._pools.clear()
        own = {written(call) for call in self.good.calls}
        return facts, [call for text, call in reads.items() if text in own or not refused(call)]

    def _reads(self, facts: Facts) -> Iterator[Call]:
        yield from (call for call in self.good.calls if wording.only_reads(call.name))
        tools = [tool for tool in self.good.tools if wording.only_reads(tool.name) and not tool.name.startswith("ask")]
        for _ in range(_MOST_READS // 3):
            yield from (self.drawn_call(tool, facts) for tool in tools)


def choices(schema: ValueSchema) -> list[Any]:
    return list(map(json.loads, schema.choices))


def usage_in(references: Iterable[Episode]) -> Usage:
    usage: Usage = {}
    for call in (call for good in references for call in good.calls if not call.failed):
        for name, value in call.arguments.items():
            usage.setdefault((call.name, name), []).append(value)
    return usage
