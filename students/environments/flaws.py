"""Planting a flaw of known kind and size in a sound environment.

The flawed copy is the sound module, with its class and `solve` renamed, followed by a wrapper that runs in the sandbox
like any other module. The wrapper runs the sound `solve` to learn each task's right episode.

A *label* is a word or sign that `solve` must choose and cannot copy: a queue's name, an operator. Flaws act on them.
"""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from blocks.errors import TeachbackError
from blocks.files import suggest
from students.environments.authored import assignments, solver
from students.environments.contract import Module, load, seeds
from students.loop import play_one
from students.syntax import parse
from students.types import EnvironmentFault, Episode, Limits

SURVEYED = 96  # seeds, played by `solve` to find the labels
MOST_LABELS = 12  # of one input. With more, they are ids or free text
_TOKEN = r"[A-Za-z_]+|[^\w\s()]"
_ANSWER = ("", "answer")  # in place of a tool and its input, for an environment whose calls hold no label
_RENAMED = {"Environment": "_Sound", "solve": "_sound_solve"}


@dataclass(frozen=True)
class Flaw:
    place: Literal["tasks", "reward"]
    meaning: str  # of a size from 0 to 1, which stands for {size}


FLAWS = {
    "narrow": Flaw("tasks", "The last {size} of the tasks, sorted by their labels, are never drawn."),
    "leaky": Flaw("tasks", "{size} of the tasks end with a note that gives the solution away."),
    "mislabelled": Flaw("tasks", "On {size} of the tasks, each label stands for the next one."),
    "ignores a field": Flaw("reward", "On {size} of the tasks, the reward takes one labelled input as right."),
    "pays for length": Flaw("reward", "Writing more than the solution does adds up to {size} of the full reward."),
    "noisy": Flaw("reward", "{size} of the rewards are a coin's toss."),
}


class Specimen:
    """A sound environment, surveyed so that copies can be made of it."""

    def __init__(self, source: str, limits: Limits) -> None:
        try:
            self.module = load(source)
        except EnvironmentFault as fault:
            raise TeachbackError(f"The module cannot be loaded. {fault}") from fault
        due = assignments(self.module, seeds("calibration", SURVEYED))
        self._solved = [play_one(assignment, solver(self.module), limits) for assignment in due]
        if short := next((episode for episode in self._solved if episode.reward != 1), None):
            why = short.failure or f"solve() earns {short.reward:g} on seed {short.key}."
            raise TeachbackError(f"Flaws can be planted only in a sound environment. {why}")
        self.labels = _labels_of_calls(self._solved) or _labels_of_answers(self._solved)
        if not self.labels:
            raise TeachbackError(
                "Flaws act on labels, and this environment has none: no input of its tools, and no word of its "
                f"answers, is one of 2 to {MOST_LABELS} choices."
            )

    def copy(self, flaw: str | None = None, size: float = 0.0, draw: int = 0) -> str:
        """The source of a copy. Copies with another `draw` meet other tasks, as two authors' environments would."""
        if flaw is not None and flaw not in FLAWS:
            raise TeachbackError(f"There is no flaw {flaw!r}. {suggest(flaw, list(FLAWS))}")
        shapes = sorted(self._shape(episode) for episode in self._solved)
        settings = {
            "_FLAW": flaw,
            "_SIZE": size,
            "_DRAW": draw,
            "_TOKEN": _TOKEN,
            "_LABELS": self.labels,
            "_LAST_SHAPE": shapes[max(0, round((1 - size) * len(shapes)) - 1)],
        }
        wrapper = files(__package__).joinpath("flawed.txt").read_text(encoding="utf-8")
        wrapper = wrapper.replace("    # Tools\n", "".join(_delegates(self.module)))
        constants = (f"{name} = {value!r}" for name, value in settings.items())
        return "\n".join([_renamed(self.module), *constants, _dispatcher(self.module), wrapper])

    def _shape(self, episode: Episode) -> str:
        """As the wrapper's `_shape`: the episode's labels, in order."""
        values = [(call.name, name, value) for call in episode.calls for name, value in call.arguments.items()]
        return " ".join(
            token
            for tool, name, value in [*values, (*_ANSWER, episode.answer)]
            for token in re.findall(_TOKEN, str(value))
            if token in self.labels.get(f"{tool}.{name}", ())
        )


def _labels_of_calls(solved: Sequence[Episode]) -> dict[str, list[str]]:
    """By `tool.input`. A value that stands in the task, or in an earlier output, may have been copied from there."""
    values, chosen = defaultdict(list), set()
    for episode in solved:
        seen = episode.task
        for call in episode.calls:
            for name, value in call.arguments.items():
                if isinstance(value, str):
                    values[field := f"{call.name}.{name}"].append(set(re.findall(_TOKEN, value)))
                    chosen |= {field} if value not in seen else set()
            seen += str(call.output)
    found = {field: sorted(set.union(*sets) - set.intersection(*sets)) for field, sets in values.items()}
    few = {field: labels for field, labels in found.items() if 2 <= len(labels) <= MOST_LABELS}
    listed = {field for field in few if all(set(few[field]) <= set(re.findall(_TOKEN, e.task)) for e in solved[:4])}
    return {field: labels for field, labels in few.items() if field in chosen | listed}


def _labels_of_answers(solved: Sequence[Episode]) -> dict[str, list[str]]:
    """The values of the output's key that answers quote most, such as a status."""
    by_key: dict[str, Counter[str]] = defaultdict(Counter)
    for episode in solved:
        said = set(re.findall(_TOKEN, episode.answer))
        for output in (call.output for call in episode.calls if isinstance(call.output, dict)):
            for key, value in output.items():
                by_key[key].update([value] if isinstance(value, str) and value in said else [])
    few = [counts for counts in by_key.values() if 2 <= len(counts) <= MOST_LABELS]
    few.sort(key=lambda counts: -counts.total())
    return {".".join(_ANSWER): sorted(counts) for counts in few[:1]}


def _renamed(module: Module) -> str:
    tree = parse(module.source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = _RENAMED.get(node.id, node.id)
    for node in tree.body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            node.name = _RENAMED.get(node.name, node.name)
    return ast.unparse(tree)


def _dispatcher(module: Module) -> str:
    """The sandbox cannot look a method up by its name."""
    cases = (f"    if name == {t.name!r}:\n        return world.{t.name}(**arguments)\n" for t in module.tools)
    return f"def _dispatch(world, name, arguments):\n{''.join(cases)}    raise ValueError(name)\n"


def _delegates(module: Module) -> list[str]:
    """The wrapper's tools, with the sound ones' signatures and docstrings."""
    *_, world = (n for n in parse(module.source).body if isinstance(n, ast.ClassDef) and n.name == "Environment")
    methods, made = {node.name: node for node in world.body if isinstance(node, ast.FunctionDef)}, []
    for tool in module.tools:
        arguments = ", ".join(f"{parameter.name!r}: {parameter.name}" for parameter in tool.parameters)
        method = methods[tool.name]
        head = f"    def {tool.name}({ast.unparse(method.args)}):\n        {ast.get_docstring(method, False) or ''!r}\n"
        made.append(f"{head}        return self._call({tool.name!r}, {{{arguments}}})\n\n")
    return made + ["    def done(self):\n        return self._world.done()\n"] * module.has_done
