"""Checks that the environment works: it can be solved, it repeats itself, and odd play does not break it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from students.environments.authored import OUT_OF_RANGE
from students.inspection.bench import Bench, Trials
from students.inspection.findings import Finding
from students.policies.scripted import Scripted, recite, replay
from students.rendering.formats import TextFormat
from students.types import Call, Episode, ValueSchema

_ODD: dict[str, list[Any]] = {
    "string": ["", " ", "nonsense", "-1", "9" * 30, "ü日本\n'\"\\%s{0}(*", "x" * 2000],
    "integer": [0, -1, 10**12],
    "number": [0, -1, 0.5, 1e300],
    "boolean": [True, False],
    "array": [[], [None], ["x", 1, []]],
    "object": [{}, {"x": None}],
    "any": ["", None, -1, [], {}],
}
_ODD_ANSWERS = ["", "\n", "nan", "-1e999", "{", "[]", "ü日本"]


def crash(episode: Episode) -> Finding:
    """Name the rule that a failed episode broke."""
    failure = episode.failure or ""
    if OUT_OF_RANGE in failure:
        check = "reward_range"
    elif failure.startswith("solve()") and "'Environment'" in failure:
        check, failure = "solve_peeks", f"{failure}. solve() may use only the task text and call()."
    elif failure.startswith(("solve()", "reference()")):
        check = "solvable"
    elif failure.startswith("probe()"):
        check = "probes"
    else:
        check = "crashes" if episode.turns else "loads"
    if episode.turns:
        calls = (
            f"{len(episode.calls)} calls, the last being "
            f"{episode.calls[-1].name}({str(episode.calls[-1].arguments)[:200]})"
            if episode.calls
            else "no calls"
        )
        failure += f" This was after {calls}, with the answer {episode.answer[:80]!r}."
    return Finding(check=check, severity="error", message=f"Seed {episode.key}: {failure}", evidence=episode)


def solvable(bench: Bench) -> Iterator[Finding]:
    if short := [episode for episode in bench.references if episode.reward != 1]:
        cut = f", having run into the limit of {bench.limits.max_calls} calls" * (short[0].ending == "out_of_turns")
        message = (
            f"{'reference' if bench.module.sees_world else 'solve'}() must earn 1, but did not on {len(short)} of "
            f"{len(bench.references)} seeds. On seed {short[0].key} "
            f"it earned {short[0].reward:g}{cut}. The task was {short[0].task[:300]!r} and it answered "
            f"{short[0].answer[:200]!r}."
        )
        yield Finding(check="solvable", severity="error", message=message, evidence=short[0])


def reference_earns_full_marks(bench: Trials) -> Iterator[Finding]:
    """The `solvable` check of an outside environment, some of whose tasks may have no reference solution."""
    short = [episode for episode in bench.starts if episode.reward != 1] if bench.target.reference else []
    if unsolved := [episode for episode in short if episode.reward is None]:
        for episode in unsolved:
            bench.play(episode.key, replay(episode))  # it fails again only if the fault is the environment's own
    if unsolved := [episode for episode in unsolved if episode.key not in bench.crashes]:
        message = f"The reference solution could not play {len(unsolved)} of {len(bench.starts)} tasks."
        yield Finding(check="solvable", severity="warning", message=f"{message} {unsolved[0].failure}")
    graded = [episode for episode in short if episode.reward is not None]
    for episode in graded if bench.target.tasks else graded[:1]:
        name = bench.task_name(episode)
        where = name or f"seed {episode.key}, and falls short on {len(graded)} of {len(bench.starts)} seeds"
        message = f"The reference solution earns {episode.reward:g} on {where}."
        yield Finding(check="solvable", severity="error", message=message, evidence=episode, task=name)


def deterministic(bench: Trials) -> Iterator[Finding]:
    """Each world is built afresh here, where other checks may start from a saved one."""
    for first in (episode for episode in bench.starts if episode.ending != "failed"):
        again = bench.play(first.key, replay(first), bench.target.open)
        for part, name in (("task", "task"), ("calls", "tool output"), ("reward", "reward")):
            if getattr(first, part) != getattr(again, part):
                message = (
                    f"Seed {first.key}, played twice the same way, gave a different {name}. Draw everything from "
                    "random.Random(seed)."
                )
                yield Finding(check="deterministic", severity="error", message=message, evidence=again)
                return
    for first in bench.references[:4]:
        if bench.target.reference and (again := bench.play(first.key, bench.target.reference)) != first:
            message = f"solve() played seed {first.key} in two different ways, so a run cannot be repeated."
            yield Finding(check="deterministic", severity="error", message=message, evidence=again)
            return


def odd_calls(bench: Trials) -> Iterator[Finding]:
    """Finds nothing by itself: a crash or an endless loop raises `Crashed`."""
    good = (bench.references or bench.starts)[0]
    probes = [[Call(name="no_such_tool")], [Call(name="", fault="Unreadable.")]]
    for tool in good.tools:
        usual = {p.name: [*map(json.loads, tool.value_schema(p).choices), *_ODD[p.type]][0] for p in tool.parameters}
        usual |= next((call.arguments for call in good.calls if call.name == tool.name), {})
        probes += [[Call(name=tool.name)], [Call(name=tool.name, arguments=usual | {"no_such_input": 1})]]
        for parameter in tool.parameters:
            values = [*_ODD[parameter.type], None, [1], 7, "7"]
            probes.append([Call(name=tool.name, arguments=usual | {parameter.name: value}) for value in values])
    for calls in probes:
        bench.play(good.key, Scripted(lambda _, calls=calls: recite(calls, good.answer)))  # type: ignore[misc]
    for answer in _ODD_ANSWERS:
        bench.play(good.key, Scripted(lambda _, answer=answer: recite(good.calls, answer)))  # type: ignore[misc]
    yield from ()


def estimate_tokens(episode: Episode) -> int:
    """Estimate an episode's tokens: one for each digit, short run of letters or pair of marks, and five a message."""
    messages = TextFormat(describe_tools=False).messages(episode)
    return sum(5 + len(re.findall(r"\d|[A-Za-z]{1,7}|[!-/:-@\[-`{-~]{1,2}|\S", m["content"])) for m in messages)


def fits_context(bench: Trials) -> Iterator[Finding]:
    if long := [episode for episode in bench.references if estimate_tokens(episode) > bench.limits.max_tokens]:
        message = (
            f"{len(long)} of {len(bench.references)} reference episodes look longer than the limit of "
            f"{bench.limits.max_tokens:,} tokens; one is about {estimate_tokens(long[0]):,}. Shorten the task "
            "or the outputs."
        )
        many = len(long) > len(bench.references) / 4
        yield Finding(check="fits_context", severity="error" if many else "warning", message=message, evidence=long[0])


def _keeps(built: ValueSchema, promised: ValueSchema) -> bool:
    """Say whether an input has its promised type and choices. Where none are promised, it may have its own."""
    if promised.choices:
        return set(map(json.loads, built.choices)) == set(map(json.loads, promised.choices))
    if promised.type not in ("any", built.type):
        return False
    return promised.items is None or _keeps(built.items or ValueSchema(), promised.items)


def faithful(bench: Bench, promised: dict[str, list[str]]) -> Iterator[Finding]:
    built = {tool.name: [parameter.name for parameter in tool.parameters] for tool in bench.module.tools}
    faults = [f"The spec's tool {name} is missing." for name in promised if name not in built]
    faults += [f"The tool {name} is not in the spec." for name in built if name not in promised]
    faults += [
        f"The tool {name} takes ({', '.join(built[name])}), but the spec says ({', '.join(inputs)})."
        for name, inputs in promised.items()
        if name in built and set(built[name]) != set(inputs)
    ]
    typed = bench.demands.inputs if bench.demands else {}
    faults += [
        f"The tool {tool.name} must take `{promise.parameter(parameter.name)}`, as the spec says."
        for tool in bench.module.tools
        for parameter in tool.parameters
        if (promise := typed.get(tool.name, {}).get(parameter.name)) and promise.stated
        if parameter.required == promise.optional
        or not _keeps(tool.value_schema(parameter), ValueSchema.read(promise.schema()))
    ]
    if faults:
        yield Finding(check="faithful", severity="error", message=" ".join(faults), evidence=bench.references[0])
