"""An outside environment as a benchmark. It is the user's own trusted code, and starts only when an item is played."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel

from blocks.support.errors import RunCommand, TeachbackError
from blocks.support.files import validate
from golden.benchmark import Item, Marking, Measure, full_success, version_of
from students.environments.contract import seeds
from students.environments.outside import Outside
from students.environments.outside.opening import OutsideRunner
from students.environments.outside.playing import OutsideEnvironment
from students.environments.outside.process import WorkerFailure
from students.policies.scripted import Script, Scripted, do_nothing, recite
from students.types import INSTRUCTION, Call, Environment, EnvironmentFault, Episode, Policy

NO_ORACLE = "No task has a reference solution, so nothing shows that they can be solved."

T = TypeVar("T")


class Listed(BaseModel):
    """A task, as it was when it was first started."""

    prompt: str = ""
    fault: str | None = None
    calls: list[Call] | None = None  # these two are its reference solution
    answer: str | None = None

    @property
    def solved(self) -> bool:
        return self.calls is not None or self.answer is not None


class ListedBenchmark:
    """A benchmark of tasks that were listed when it was added. `drawn` holds each one's `Listed`, by id."""

    scoring_revision = 2

    def __init__(self, name: str, version: str, drawn: Mapping[str, Any], templated: bool = False) -> None:
        self.name, self.version = name, version
        self._tasks = {id: Listed.model_validate(task) for id, task in drawn.items()}
        self.tracks: Mapping[str, str] = {"bare": INSTRUCTION}
        self.items: Sequence[Item] = [
            Item(id=id, question=t.prompt, templated=templated, excluded=t.fault, excluded_by=t.fault and "gradable")
            for id, t in self._tasks.items()
        ]

    def mark(self, item: Item, episode: Episode) -> Marking:
        return Marking(score=full_success(episode), measures={"reward": Measure(value=episode.reward or 0.0)})

    def references(self) -> dict[str, Policy]:
        solved = any(task.solved for task in self._tasks.values())
        return {"do nothing": do_nothing()} | ({"oracle": Scripted(self._solve)} if solved else {})

    def _solve(self, episode: Episode) -> Script:
        if not (task := self._tasks[episode.key]).solved:
            raise EnvironmentFault("Other tasks have a reference solution, and this one has none.")
        return (yield from recite(task.calls or (), task.answer or ""))


class OutsideBenchmark(ListedBenchmark):
    """`drawn` is what `draw` returned. An item's id is its task's name in a fixed list, and otherwise its seed."""

    def __init__(self, name: str, outside: Outside, drawn: Mapping[str, Any]) -> None:
        self._outside, self._code = outside, drawn["version"]
        super().__init__(name, version_of(drawn), drawn["tasks"], templated=drawn["seeded"])

    def open(self, item: Item) -> Environment:
        return Rollout(lambda: self._runner.open(self._seed_of(item.id)))

    def _seed_of(self, id: str) -> int:
        return self._runner.tasks.index(id) if self._runner.tasks else int(id)

    @cached_property
    def _runner(self) -> OutsideRunner:
        if (runner := started(self._outside)).version != self._code:
            again = f"golden add {self.name} --from {self._outside}"
            python = f" --python {self._outside.python}" if self._outside.python else ""
            raise TeachbackError(
                f"{self._outside} has changed since {self.name} was added.", RunCommand(again + python)
            )
        return runner


class Rollout:
    """One item's episode. If its worker hangs or dies, it alone fails, and is played again when the run is resumed."""

    def __init__(self, start: Callable[[], OutsideEnvironment]) -> None:
        self._episode = _failing_alone(start)
        self.tools, self.task = self._episode.tools, self._episode.task
        self.done, self.close = self._episode.done, self._episode.close

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        return _failing_alone(lambda: self._episode.call(name, arguments))

    def grade(self, calls: Sequence[Call], answer: str) -> float:
        return _failing_alone(lambda: self._episode.grade(calls, answer))


def started(outside: Outside) -> OutsideRunner:
    try:
        return OutsideRunner(outside)
    except EnvironmentFault as fault:
        raise TeachbackError(f"{outside} cannot be loaded. {fault}") from fault


def draw(outside: Outside, size: int, seed: int) -> dict[str, Any]:
    """List the first `size` tasks of a fixed list, or draw as many seeds, and return what `OutsideBenchmark` needs."""
    runner = started(outside)
    ids = runner.tasks[:size] or tuple(map(str, seeds(f"golden {seed}", size)))
    tasks = {id: listed(runner, number if runner.tasks else int(id)) for number, id in enumerate(ids)}
    return {"version": runner.version, "seeded": not runner.tasks, "tasks": tasks}


def listed(runner: OutsideRunner, seed: int) -> dict[str, Any]:
    """Start a task, and return its `Listed` as JSON. A worker's failure is raised, since it must exclude no item."""
    task = Listed()
    try:
        task = validate(Listed, runner.solution(seed) or {}, f"{runner.outside}, a task's reference solution")
        with closing(runner.open(seed)) as episode:
            task.prompt = episode.task()
    except EnvironmentFault as fault:
        task.fault = str(fault)
    return task.model_dump(mode="json")


def _failing_alone(step: Callable[[], T]) -> T:
    try:
        return step()
    except WorkerFailure as failure:
        raise EnvironmentFault(str(failure)) from failure
