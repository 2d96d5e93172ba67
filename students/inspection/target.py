"""What inspection needs of an environment, wherever it runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from students.types import Environment, Policy


@dataclass(frozen=True)
class Target:
    """An environment to inspect. Its episodes are opened one at a time, and their keys are their seeds."""

    open: Callable[[int], Environment]
    reference: Policy | None = None  # it raises `EnvironmentFault` on a task that has no reference solution
    tasks: Sequence[str] = ()  # the names of a fixed list of tasks, whose seeds are their places in it
    hint: str = ""
    episodes: int = 3000  # about the most that the search for hacks may play. A count, so that results repeat


@runtime_checkable
class Transparent(Protocol):
    """An environment that can show its whole world. Any other is known only by what its read calls return."""

    def state(self) -> Any:
        """Return all that a call can change, as a JSON value, or None if that is not known."""
