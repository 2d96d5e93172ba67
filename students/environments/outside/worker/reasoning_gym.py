"""A Reasoning Gym generator. Seed `n` is the first item of the dataset that has that seed."""

from contextlib import ExitStack
from functools import lru_cache
from typing import Any

from reasoning_gym.factory import DATASETS, create_dataset

from .base import SEEDS, Episode, Source, require_known
from .gym_scoring import score

PACKAGE = "reasoning-gym"
REUSABLE = True


class Question(Episode):
    def __init__(self, dataset: Any, entry: dict[str, Any]) -> None:
        self._dataset, self._entry, self.task = dataset, entry, entry["question"]

    def grade(self, calls: list[dict[str, Any]], answer: str) -> Any:
        return score(self._dataset, self._entry, answer)


class Generator(Source):
    def __init__(self, name: str) -> None:
        require_known(name, names(), "Reasoning Gym generator")
        self.fingerprint = self._name = name
        self.has_reference = self.solve(0, None) is not None

    def open(self, key: int, level: int | None, stack: ExitStack) -> Question:
        return Question(*_drawn(self._name, key % SEEDS))

    def solve(self, key: int, level: int | None) -> dict[str, Any] | None:
        answer = _drawn(self._name, key % SEEDS)[1]["answer"]
        return None if answer is None else {"calls": [], "answer": str(answer)}


load = Generator


def names() -> list[str]:
    return sorted(DATASETS.keys() - {"composite"})


@lru_cache(128)
def _drawn(name: str, seed: int) -> tuple[Any, dict[str, Any]]:
    dataset = create_dataset(name, size=1, seed=seed)
    return dataset, dataset[0]
