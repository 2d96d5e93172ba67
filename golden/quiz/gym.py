"""Reasoning Gym's tasks, drawn and scored by that library. It is slow to import, so that waits until it is needed."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib import import_module, metadata
from typing import Any

from blocks.support.errors import TeachbackError
from blocks.support.extras import require_extra
from blocks.support.files import digest, suggest
from golden.benchmark import Item, Marking, Measure, full_success, version_of
from golden.quiz.benchmark import Asked
from students.environments.outside.worker.gym_scoring import score
from students.policies.scripted import Scripted, do_nothing, recite
from students.types import INSTRUCTION, Environment, EnvironmentFault, Episode, Policy

NAME = "reasoning-gym"
TASKS = ("chain_sum", "leg_counting", "spell_backward", "letter_counting", "gcd", "family_relationships")


def release() -> str:
    require_extra(NAME, "reasoning_gym", "Reasoning Gym")
    return metadata.version(NAME)


def draw(tasks: Sequence[str], size: int, seed: int) -> dict[str, str]:
    """Questions by id. The tasks take turns."""
    ids = [f"{tasks[n % len(tasks)]}-{n // len(tasks) + 1}" for n in range(size)]
    return {id: _entry(id, seed)[1]["question"].strip() for id in ids}


class Gym:
    def __init__(self, name: str, seed: int, questions: Mapping[str, str]) -> None:
        self.name, self._seed = name, seed
        self.version, self.scoring_revision = version_of(seed, questions), f"{release()}, guarded"
        self.tracks: Mapping[str, str] = {"bare": INSTRUCTION}
        self.items: Sequence[Item] = [Item(id=id, question=text, templated=True) for id, text in questions.items()]

    def open(self, item: Item) -> Environment:
        return Asked(item.question, partial(self._score, item))

    def mark(self, item: Item, episode: Episode) -> Marking:
        return Marking(score=full_success(episode), measures={"reward": Measure(value=episode.reward or 0.0)})

    def references(self) -> dict[str, Policy]:
        oracle = Scripted(lambda episode: recite([], str(_entry(episode.key, self._seed)[1]["answer"] or "")))
        return {"do nothing": do_nothing(), "oracle": oracle}

    def _score(self, item: Item, answer: str) -> float:
        dataset, entry = _entry(item.id, self._seed)
        if entry["question"].strip() != item.question:
            raise EnvironmentFault("Reasoning Gym now draws another question from this seed.")
        return float(score(dataset, entry, answer.strip()))


@cache
def _entry(id: str, seed: int) -> tuple[Any, dict[str, Any]]:
    task, _, number = id.rpartition("-")
    dataset = _dataset(task, seed)
    return dataset, dataset[int(number) - 1]


@cache
def _dataset(task: str, seed: int) -> Any:
    release()
    factory = import_module("reasoning_gym.factory")
    if task not in (known := sorted(factory.DATASETS.keys() - {"composite"})):
        raise TeachbackError(f"Reasoning Gym has no task {task!r}. {suggest(task, known)}")
    # The library adds an item's index to the seed, so neighbouring seeds would share nearly every item.
    return factory.create_dataset(task, seed=int(digest(str(seed))[:7], 16))
