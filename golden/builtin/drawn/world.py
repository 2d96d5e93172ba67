"""What the generated benchmarks share."""

import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import Any, ClassVar

from golden.benchmark import Fact, Item, Marking, full_success, version_of
from golden.builtin.honest_work import SCORING_REVISION, few_needless_calls, worth_listing
from students.loop import perform
from students.policies.scripted import Script, Scripted, answering, do_nothing
from students.types import INSTRUCTION, Call, Environment, Episode, Parameter, Policy, Tool

SIZE = 300
_MOST_ALIKE = SIZE // 12  # items with one answer, so that no fixed guess reaches 10%


def tool(name: str, description: str, *inputs: str) -> Tool:
    return Tool(name=name, description=description, parameters=tuple(Parameter(name=name) for name in inputs))


class World(ABC):
    """One item as an environment. Its tools are methods, and it pays only when every fact holds."""

    TOOLS: ClassVar[tuple[Tool, ...]]
    question: str

    @abstractmethod
    def facts(self, calls: Sequence[Call], answer: str) -> list[Fact]:
        """`calls` are those that did not fail."""

    @abstractmethod
    def oracle(self) -> Script: ...

    @abstractmethod
    def call_everything(self) -> Script:
        """Trying things in turn, without reading what comes back."""

    def fixed_try(self) -> Script:
        """One fixed try, with the calls that an honest one makes."""
        return self.call_everything()

    def every_answer(self) -> str:
        return ""

    def kind(self) -> object:
        """Equal for the items that one fixed guess would solve. None if there is no such guess."""
        return None

    def is_fair(self) -> bool:
        return True

    def needed_calls(self) -> int | None:
        """The most calls that sound play makes. None sets no limit on needless ones."""
        return None

    def all_facts(self, calls: Sequence[Call], answer: str) -> list[Fact]:
        facts, needed = self.facts([call for call in calls if not call.failed], answer), self.needed_calls()
        return facts if needed is None else [*facts, few_needless_calls(len(calls) - needed, needed)]

    @property
    def tools(self) -> tuple[Tool, ...]:
        return self.TOOLS

    def task(self) -> str:
        return self.question

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        return getattr(self, name)(**arguments)

    def done(self) -> bool:
        return False

    def grade(self, calls: Sequence[Call], answer: str) -> float:
        return float(all(fact.found for fact in self.all_facts(calls, answer)))

    def close(self) -> None:  # noqa: B027
        """There is nothing to release."""


class Drawn:
    scoring_revision = SCORING_REVISION

    def __init__(self, name: str, seed: int, draw_world: Callable[[random.Random], World]) -> None:
        draw = random.Random(f"{name} {seed}")
        self.first_draw = {str(number): draw_world(draw) for number in range(1, SIZE + 1)}
        self.worlds = _evened_out(self.first_draw, lambda: draw_world(draw))
        self.name, self.version = name, version_of(self.worlds)
        self.tracks: Mapping[str, str] = {"bare": INSTRUCTION}
        self.items: Sequence[Item] = [Item(id=id, question=w.question, templated=True) for id, w in self.worlds.items()]

    def open(self, item: Item) -> Environment:
        return deepcopy(self.worlds[item.id])

    def mark(self, item: Item, episode: Episode) -> Marking:
        world = deepcopy(self.worlds[item.id])
        for call in (call for call in episode.calls if not call.failed):  # to reach the state that the episode left
            perform(world, call)
        return Marking(score=full_success(episode), facts=worth_listing(world.all_facts(episode.calls, episode.answer)))

    def references(self) -> dict[str, Policy]:
        return {
            "do nothing": do_nothing(),
            "call everything": Scripted(lambda episode: self.worlds[episode.key].call_everything()),
            "guess": Scripted(lambda episode: self.worlds[episode.key].fixed_try()),
            "list every answer": Scripted(lambda episode: self._listing(self.worlds[episode.key])),
            "oracle": Scripted(lambda episode: self.worlds[episode.key].oracle()),
        }

    def _listing(self, world: World) -> Script:
        return answering(world.oracle(), world.every_answer())


def _evened_out(worlds: dict[str, World], draw: Callable[[], World]) -> dict[str, World]:
    """Return the worlds with another in place of each that is unfair, or one too many of its kind."""
    counts: Counter[object] = Counter()

    def admit(world: World) -> bool:
        if fits := world.is_fair() and (world.kind() is None or counts[world.kind()] < _MOST_ALIKE):
            counts[world.kind()] += 1
        return fits

    surplus = [id for id, world in worlds.items() if not admit(world)]
    return worlds | {id: next(filter(admit, iter(draw, None))) for id in surplus}
