"""A Reasoning Gym generator. Seed `n` is the first item of the dataset that has that seed."""

import os
import sys
from contextlib import ExitStack
from functools import lru_cache
from typing import Any

from reasoning_gym.factory import DATASETS, create_dataset

from .base import SEEDS, Episode, Source, require_known

PACKAGE = "reasoning-gym"
REUSABLE = True

_FORBIDDEN = ("subprocess.", "socket.", "ctypes.", "shutil.", "os.")
_HARMLESS = ("os.listdir", "os.scandir")  # importing needs them
_scoring = False


class Question(Episode):
    def __init__(self, dataset: Any, entry: dict[str, Any]) -> None:
        self._dataset, self._entry, self.task = dataset, entry, entry["question"]

    def grade(self, calls: list[dict[str, Any]], answer: str) -> Any:
        global _scoring
        _scoring = True
        try:
            return self._dataset.score_answer(answer=answer, entry=self._entry)
        except (ValueError, TypeError, LookupError, ArithmeticError):  # some scorers raise on text they cannot parse
            return 0.0
        finally:
            _scoring = False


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


def _guard(event: str, arguments: tuple[Any, ...]) -> None:
    """Several scorers pass the answer to `eval`. Meanwhile nothing may write a file, start a program or connect."""
    if _scoring:
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC)
        if writes or (event.startswith(_FORBIDDEN) and event not in _HARMLESS):
            raise PermissionError(f"An answer may not use {event}.")


sys.addaudithook(_guard)
