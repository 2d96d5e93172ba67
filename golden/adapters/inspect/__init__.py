"""An Inspect task as a benchmark, with its own solver, tools and scorer.

It is the user's own trusted code, and runs in this interpreter with no sandbox. Inspect is slow to import, so that
waits until samples are drawn or played.
"""

from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blocks.support.errors import TeachbackError
from blocks.support.extras import require_extra
from blocks.support.hashing import content_hash
from golden.adapters import hud
from golden.benchmark import Item, Marking, Measure, full_success, version_of
from students.policies.scripted import Scripted, do_nothing, recite
from students.types import INSTRUCTION, Environment, Episode, Policy

NO_ORACLE = "Answering with a sample's target does not earn full marks, so nothing shows that the task can be solved."


class TaskChoice(BaseModel, frozen=True):
    """A task as `inspect eval` names it, its arguments as `-T` takes them, and the score that counts."""

    task: str
    arguments: tuple[str, ...] = ()
    score: str | None = None


class StoredSample(BaseModel):
    """A sample as it was when the task was added, since many tasks shuffle each time that they load."""

    question: str
    sample: dict[str, Any] | None  # None if JSON cannot hold it, and then the task's own of that id is played
    reference: str | None = None  # the oracle's answer
    fault: str | None = None


def located(task: str) -> str:
    """The task's name, with the whole path of its file if it has one."""
    file, at, name = task.partition("@")
    return f"{Path(file).resolve()}{at}{name}" if file.endswith(".py") else task


def fingerprint(choice: TaskChoice) -> str:
    """A hash of the choice, and of the task's file with those beside it or else of its package's release."""
    require_extra("inspect", "inspect_ai", "An Inspect task")
    file, (package, slash, _) = choice.task.partition("@")[0], choice.task.partition("/")
    if file.endswith(".py"):
        return content_hash((choice, hud.fingerprint(Path(file))))
    if not (slash and package):
        raise TeachbackError(f"Name an Inspect task as package/task, file.py or file.py@task, not {choice.task!r}.")
    try:
        return content_hash((choice, metadata.version(package)))
    except metadata.PackageNotFoundError:
        raise TeachbackError(f"{choice.task} is a task of the package {package}, which is not installed.") from None


def draw(choice: TaskChoice, size: int) -> dict[str, Any]:
    """Draw the task's samples, and return each one's `StoredSample` by its id."""
    from golden.adapters.inspect.samples import stored_samples

    return {id: stored.model_dump(mode="json") for id, stored in stored_samples(choice, size).items()}


class InspectTask:
    scoring_revision = 2

    def __init__(self, name: str, choice: TaskChoice, drawn: Mapping[str, Any]) -> None:
        self.name, self._choice, self._code = name, choice, fingerprint(choice)
        self._samples = {id: StoredSample.model_validate(stored) for id, stored in drawn.items()}
        self.version = version_of(self._code, drawn)
        self.tracks: Mapping[str, str] = {"bare": INSTRUCTION}
        self.items: Sequence[Item] = [
            Item(id=id, question=one.question, excluded=one.fault, excluded_by=one.fault and "gradable")
            for id, one in self._samples.items()
        ]

    def open(self, item: Item) -> Environment:
        from golden.adapters.inspect.samples import start

        return start(self._choice, self._code, item.id, self._samples[item.id])

    def mark(self, item: Item, episode: Episode) -> Marking:
        return Marking(score=full_success(episode), measures={"reward": Measure(value=episode.reward or 0.0)})

    def references(self) -> dict[str, Policy]:
        oracle = Scripted(lambda episode: recite([], self._samples[episode.key].reference or ""))
        solved = any(one.reference for one in self._samples.values())
        return {"do nothing": do_nothing()} | ({"oracle": oracle} if solved else {})
