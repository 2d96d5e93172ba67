"""An exported environment, for frameworks that hand over one call at a time and then the answer."""

import threading
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Literal

from students.environments import contract
from students.environments.authored import assignments
from students.export.carried import restored
from students.loop import Play
from students.rendering.formats import call_from_json, to_json
from students.types import INSTRUCTION, EnvironmentFault, Limits, Tool, Turn

SOURCE, LIMITS = "environment.txt", "limits.json"  # not .py, so that nothing imports authored code
ENDED = {"error": "The episode has ended."}

Split = Literal["train", "test"]


class Session:
    """One episode. A fault of the environment is raised, and never becomes a reward of 0."""

    def __init__(self, module: contract.Module, seed: int, limits: Limits) -> None:
        [assignment] = assignments(module, [seed])
        self._play, self._one_at_a_time = Play(assignment, limits), threading.Lock()
        self._raise_failure()
        self.task = self._play.episode.task

    @property
    def over(self) -> bool:
        return self._play.episode.ending is not None

    def call(self, name: str, arguments: Any) -> str:
        """Call a tool and return its output as JSON.

        `arguments` is an object or its JSON. Late calls change nothing.
        """
        with self._one_at_a_time:
            if self.over:
                return to_json(ENDED)
            self._play.take(Turn(calls=[call_from_json(name, arguments)]))
            self._raise_failure()
            return to_json(self._play.episode.calls[-1].output)

    def finish(self, answer: str) -> float:
        """End the episode and return its reward. One that `done` or the call limit ended was graded with no answer."""
        with self._one_at_a_time:
            if not self.over:
                self._play.take(Turn(text=answer))
            self._raise_failure()
            assert self._play.episode.reward is not None
            return self._play.episode.reward

    def close(self) -> None:
        self._play.close()

    def _raise_failure(self) -> None:
        if self._play.episode.failure is not None:
            raise EnvironmentFault(self._play.episode.failure)


@dataclass(frozen=True)
class Exported:
    name: str
    module: contract.Module
    limits: Limits
    instruction: str = INSTRUCTION

    @classmethod
    def here(cls) -> "Exported":
        """The one in the package that this file was copied into."""
        package = __name__.partition(".")[0]
        source, limits = (files(package).joinpath(name).read_text(encoding="utf-8") for name in (SOURCE, LIMITS))
        return cls(package, contract.load(source, restored(files(package))), Limits.model_validate_json(limits))

    @property
    def tools(self) -> tuple[Tool, ...]:
        return self.module.tools

    def open(self, seed: int) -> Session:
        return Session(self.module, seed, self.limits)

    def task(self, seed: int) -> str:
        with closing(self.open(seed)) as session:
            return session.task

    def replay(self, seed: int, calls: Iterable[tuple[str, Any]]) -> Session:
        """A new episode after these calls. Grading a transcript so counts the calls that a framework kept from us."""
        session = self.open(seed)
        for name, arguments in calls:
            session.call(name, arguments)
        return session


def seeds(count: int, split: Split = "train") -> list[int]:
    """`test` has a contest's held-out seeds. The two never meet."""
    return contract.seeds({"train": "export", "test": "held out"}[split], count)


def parameters(tool: Tool) -> dict[str, Any]:
    """Return a tool's parameters as a JSON Schema."""
    return dict(tool.function_schema()["function"]["parameters"])
