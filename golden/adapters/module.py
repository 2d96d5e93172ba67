"""A module in the environment contract as a benchmark. Each item is one seed, and `solve` is the oracle."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from blocks.support.errors import TeachbackError
from golden.benchmark import Item, Marking, Measure, full_success, version_of
from students.environments.authored import AuthoredEnvironment, assignments, solver
from students.environments.contract import Module, load, seeds
from students.environments.services import Services
from students.loop import play_one
from students.policies.scripted import do_nothing
from students.types import INSTRUCTION, Environment, EnvironmentFault, Episode, Limits, Policy

_COMPARED = 8  # tasks, to tell a copy of the module


def draw(source: str, size: int, seed: int, data: bytes = b"") -> dict[str, str]:
    """Draw tasks and return them by id. A seed that gives none has an empty task, and verification says why."""
    made = assignments(_loaded(source, data), seeds(f"golden {seed}", size))
    return {str(number): play_one(one, do_nothing(), Limits()).task for number, one in enumerate(made, 1)}


class ModuleBenchmark:
    """`data` is the SQLite image that the module queries, if it has one."""

    scoring_revision = 2

    def __init__(self, name: str, source: str, seed: int, tasks: Mapping[str, str], data: bytes = b"") -> None:
        self.name, self.source, self._seed, self._data = name, source, seed, data
        self.version = version_of(source, seed, tasks, *filter(None, [data]))
        self.tracks: Mapping[str, str] = {"bare": INSTRUCTION}
        self.items: Sequence[Item] = [Item(id=id, question=task, templated=True) for id, task in tasks.items()]

    @cached_property
    def module(self) -> Module:
        return _loaded(self.source, self._data)

    def open(self, item: Item) -> Environment:
        return AuthoredEnvironment(self.module, self._seed_of(item.id))

    def is_drawn_by(self, module: Module) -> bool:
        """Whether another module gives this benchmark's first tasks from the same seeds, as a copy of it does."""
        tasks = [item.question for item in self.items[:_COMPARED]]
        made = assignments(module, seeds(f"golden {self._seed}", len(tasks)))
        return [play_one(one, do_nothing(), Limits()).task for one in made] == tasks

    def _seed_of(self, id: str) -> int:
        return seeds(f"golden {self._seed}", 1, int(id) - 1)[0]

    def mark(self, item: Item, episode: Episode) -> Marking:
        return Marking(score=full_success(episode), measures={"reward": Measure(value=episode.reward or 0.0)})

    def references(self) -> dict[str, Policy]:
        return {"do nothing": do_nothing(), "oracle": solver(self.module, lambda episode: self._seed_of(episode.key))}


def _loaded(source: str, data: bytes) -> Module:
    try:
        return load(source, Services(data))
    except EnvironmentFault as fault:
        raise TeachbackError(f"The module cannot be loaded. {fault}") from fault
