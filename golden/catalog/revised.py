"""A benchmark with other items than its source's own: fewer of them, or reworded."""

from collections.abc import Sequence
from typing import Any

from golden.benchmark import Benchmark, Item, Marking, scoring_revision
from students.types import Call, Environment, Episode, Policy


class Revised:
    def __init__(self, source: Benchmark, items: Sequence[Item], version: str) -> None:
        self.source, self.items, self.version = source, items, version
        self.name, self.tracks, self.scoring_revision = source.name, source.tracks, scoring_revision(source)
        self._originals = {item.id: item for item in source.items}

    def open(self, item: Item) -> Environment:
        original = self._originals[item.id]
        environment = self.source.open(original)
        if item.question == original.question:
            return environment
        task = environment.task()  # it may hold more than the question, such as the tables of a database
        within = original.question and original.question in task
        return _Reworded(environment, task.replace(original.question, item.question) if within else item.question)

    def mark(self, item: Item, episode: Episode) -> Marking:
        return self.source.mark(item, episode)

    def references(self) -> dict[str, Policy]:
        return self.source.references()


def unrevised(benchmark: Benchmark) -> Benchmark:
    """Return the benchmark as it was loaded, before verification and review."""
    return unrevised(benchmark.source) if isinstance(benchmark, Revised) else benchmark


class _Reworded:
    def __init__(self, environment: Environment, question: str) -> None:
        self._environment, self._question, self.tools = environment, question, environment.tools

    def task(self) -> str:
        return self._question

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        return self._environment.call(name, arguments)

    def done(self) -> bool:
        return self._environment.done()

    def grade(self, calls: Sequence[Call], answer: str) -> float:
        return self._environment.grade(calls, answer)

    def close(self) -> None:
        self._environment.close()
