"""Flaws in an environment's tasks: what they never draw, what they give away, and right answers that are arbitrary."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from students.diagnosis.replays import MOST_VALUES, PROBED, Choice, Flaw, Replays, ending, quoted
from students.syntax import parse
from students.types import Episode

_ANSWER = "the answer"


def path(solution: Episode) -> str:
    return ", then ".join(dict.fromkeys(call.name for call in solution.calls)) or "an answer with no call"


def coverage(replays: Replays) -> list[str]:
    """Say which tools and which values the solutions use, and how often."""
    solutions, called = replays.solutions, {call.name for episode in replays.solutions for call in episode.calls}
    said = [f"Of {len(solutions)} tasks that were drawn, the solutions are: {_tallied(Counter(map(path, solutions)))}."]
    said += [f"In them, {choice} is: {_tallied(choice.counts)}." for choice in replays.choices]
    if unused := [tool.name for tool in replays.module.tools if tool.name not in called]:
        said.append(f"None of them calls {', '.join(unused)}.")
    if replays.module.sees_world:
        said.append("Its reference does not read the task, so shortcuts and arbitrary labels are unchecked.")
    return said


def never_drawn(replays: Replays) -> Flaw | None:
    """Find values that a tool offers and no task needs. There must be few enough for chance to show each."""
    gaps = []
    for choice in replays.choices:
        offered = _offered(replays, choice)
        missing = [value for value in offered if value not in choice.counts]
        if missing and len(offered) * (1 - 1 / len(offered)) ** choice.counts.total() < 0.02:
            gaps.append(f"{' or '.join(missing)} as {choice}")
    if not gaps:
        return None
    return Flaw(
        kind="never_drawn",
        evidence=f"None of {len(replays.solutions)} tasks needs {', nor '.join(gaps)}.",
        advice="Draw tasks that need each value, or the student cannot learn when to use it.",
    )


def shortcut(replays: Replays) -> Flaw | None:
    """Find a part of the solution that many tasks state, though `solve` does just the same with that blanked out."""
    if replays.module.sees_world:
        return None
    solutions = replays.solutions
    for place in dict.fromkeys(place for episode in solutions for place in _parts(episode)):
        values = [(episode, value) for episode in solutions if (value := _parts(episode).get(place))]
        stated = [(episode, task) for episode, value in values if (task := _blanked(episode.task, value, solutions))]
        if len(stated) < max(PROBED / 2, 0.4 * len(values)):
            continue
        if all(_work(replays.solve(int(e.key), task)) == _work(e) for e, task in stated[:PROBED]):
            return Flaw(
                kind="shortcut",
                evidence=f"{len(stated)} of {len(values)} tasks give away {place}, which solve() works out for itself.",
                advice="Take it out of the task, or the student learns to copy it and not to work it out.",
                example=f"{quoted(stated[0][0].task)} is solved by {ending(stated[0][0])}.",
            )
    return None


def unstable(replays: Replays) -> Flaw | None:
    """Find tasks whose solution changes when nothing that matters does. A `solve` that merely breaks changes on all."""
    if replays.module.sees_world:
        return None
    pairs = [(episode, replays.solve(int(episode.key), f"{episode.task} ")) for episode in replays.solutions]
    changed = [(first, second) for first, second in pairs if not second.failure and _work(first) != _work(second)]
    if not 2 <= len(changed) <= 0.75 * len(pairs):
        return None
    first, second = changed[0]
    return Flaw(
        kind="unstable",
        evidence=f"On {len(changed)} of {len(pairs)} tasks, a space at the end of the task changes what solve() does.",
        advice="Make the right choice follow from the facts alone, or the student is taught labels that conflict.",
        example=f"For {quoted(first.task)} it gives {ending(first)}, or else {ending(second)}.",
    )


def _tallied(counts: Counter[str]) -> str:
    shown = "; ".join(f"{name} ({count})" for name, count in counts.most_common(MOST_VALUES))
    return shown + "; and others" * (len(counts) > MOST_VALUES)


def _offered(replays: Replays, choice: Choice) -> list[str]:
    """Return an input's choices, or the operators that its tool names, or the module's shortest list of its values."""
    tool = next((tool for tool in replays.module.tools if tool.name == choice.tool), None)
    parameter = tool and next((one for one in tool.parameters if one.name == choice.name), None)
    if not tool or not parameter:
        return []
    if choice.of_signs:
        return list(dict.fromkeys(re.findall(r"(?<![\w.])[-+*/%](?![\w-])", f"{tool.description} {tool.details}")))
    lists = (found for found in _lists(replays.module.source) if choice.counts.keys() <= set(found))
    return list(tool.value_schema(parameter).choices) or min(lists, key=len, default=[])


def _lists(source: str) -> Iterator[list[str]]:
    """Yield each collection of a few strings that the module writes out, as JSON."""
    for node in ast.walk(parse(source)):
        groups: list[Sequence[ast.expr | None]] = [getattr(node, "elts", [])]
        for members in (node.keys, node.values) if isinstance(node, ast.Dict) else groups:
            texts = [one.value for one in members if isinstance(one, ast.Constant) and isinstance(one.value, str)]
            if 2 <= len(set(texts)) <= MOST_VALUES and len(texts) == len(members):
                yield [json.dumps(text, ensure_ascii=False) for text in dict.fromkeys(texts)]


def _parts(solution: Episode) -> dict[str, str]:
    inputs = {f"the {k} of {call.name}": str(v) for call in solution.calls[-1:] for k, v in call.arguments.items()}
    return inputs | {_ANSWER: solution.answer}


def _blanked(task: str, value: str, solutions: list[Episode]) -> str | None:
    """Blank a value out of a task, but for as many mentions as every task has. None if that changes nothing."""
    pattern = re.compile(rf"(?<!\w){re.escape(value)}(?!\w)")
    usual = min(len(pattern.findall(episode.task)) for episode in solutions)
    mentions = list(pattern.finditer(task))[usual:]
    return task[: mentions[0].start()] + pattern.sub("_", task[mentions[0].start() :]) if mentions else None


def _work(episode: Episode) -> object:
    return [(call.name, call.arguments) for call in episode.calls], episode.answer.strip()
