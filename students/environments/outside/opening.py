"""Opening an outside environment as a module, which training, evaluation and play by hand then take like any other."""

from contextlib import closing
from typing import Any, Literal

from blocks.support.errors import TeachbackError
from blocks.support.files import suggest
from blocks.support.hashing import content_hash
from students.environments.contract import Module
from students.environments.outside import Outside
from students.environments.outside.playing import OutsideEnvironment
from students.environments.outside.process import worker_for
from students.policies.scripted import Script, recite
from students.types import Call, EnvironmentFault, Tool

Part = Literal["training", "held out", "all"]
HELD_OUT = 5  # one task of a fixed list in so many
NO_REFERENCE = "This task has no reference solution."


def open_outside(outside: Outside, part: Part = "training") -> Module:
    """Start the user's code, and return it as a module. Raises `EnvironmentFault` if it does not load.

    Of a fixed list of tasks, the module plays only `part`. Its `source` is a comment with the name and the version.
    """
    runner = OutsideRunner(outside, part)
    return Module(
        source=f"# {str(outside)!r}, {runner.release or 'Python'}, version {runner.version or 'unknown'}\n",
        solver_source="",
        tools=runner.first_tools(),
        hint=runner.hint,
        has_done=True,
        has_solve=runner.has_reference,
        sees_world=runner.sees_world,
        levels=runner.levels,
        runner=runner,
    )


class OutsideRunner:
    """Plays an outside environment by seed. In a fixed list, seed `n` is `tasks[n % len(tasks)]`."""

    def __init__(self, outside: Outside, part: Part = "all") -> None:
        self.outside, self._worker = outside, worker_for(outside)
        about = self._ask("describe")
        self.release: str = about["release"]  # the framework and its version
        self._fingerprint: str = about["fingerprint"]
        self.hint: str = about["hint"]
        self.levels: int = about["levels"]
        self.has_reference: bool = about["has_reference"]
        self.sees_world: bool = about["sees_world"]
        self.tasks = () if about["tasks"] is None else _part_of(about["tasks"], outside, part)
        # A hash of all that decides its episodes, the same for each part. It is empty if that cannot be known.
        facts = [outside.framework, self.release, about["fingerprint"], about["tasks"], sorted(outside.skip)]
        self.version = content_hash(facts)[:12] if about["fingerprint"] else ""
        self._solutions: dict[tuple[int | str, int | None], dict[str, Any] | None] = {}

    def open(self, seed: int, level: int | None = None) -> OutsideEnvironment:
        episode = OutsideEnvironment(self._worker, self.outside.name, self._key(seed), level)
        if episode.fingerprint != self._fingerprint:
            episode.close()
            raise TeachbackError(f"{self.outside} was changed while it was being played.")
        return episode

    def solve(self, seed: int, level: int | None = None) -> Script:
        """Play the reference solution."""
        if (solution := self.solution(seed, level)) is None:
            raise EnvironmentFault(NO_REFERENCE)
        return (yield from recite([Call(**call) for call in solution["calls"] or ()], solution["answer"] or ""))

    def solution(self, seed: int, level: int | None = None) -> dict[str, Any] | None:
        """Return the reference solution's `calls` and `answer`, as worked out in another episode of the same task."""
        if (asked := (self._key(seed), level)) not in self._solutions and self.has_reference:
            self._solutions[asked] = self._ask("solve", key=asked[0], level=level)
        return self._solutions.get(asked)

    def first_tools(self) -> tuple[Tool, ...]:
        """Return the tools of the first task that opens, since one broken task does not spoil a list."""
        *earlier, last = range(len(self.tasks[:20]) or 1)
        for seed in earlier:
            try:
                return self._tools(seed)
            except EnvironmentFault:
                continue
        return self._tools(last)

    def _tools(self, seed: int) -> tuple[Tool, ...]:
        with closing(self.open(seed)) as episode:
            return episode.tools

    def _key(self, seed: int) -> int | str:
        return self.tasks[seed % len(self.tasks)] if self.tasks else seed

    def _ask(self, do: str, **request: Any) -> Any:
        with self._worker.line() as line:
            return line.ask(do, name=self.outside.name, **request)


def _part_of(listed: list[str], outside: Outside, part: Part) -> tuple[str, ...]:
    """The held-out tasks are chosen by a hash of their names, before any is skipped, so no order or skip moves one."""
    if not listed:
        raise EnvironmentFault("It has no tasks.")
    if len(set(listed)) < len(listed):
        raise EnvironmentFault("Two of its tasks have the same name.")
    if unknown := [task for task in outside.skip if task not in listed]:
        raise TeachbackError(f"{outside} has no task {unknown[0]!r} to skip. {suggest(unknown[0], listed)}")
    held = set(sorted(listed, key=content_hash)[: -(-len(listed) // HELD_OUT)])
    kept = [task for task in listed if task not in outside.skip]
    if not (tasks := tuple(task for task in kept if part == "all" or (task in held) == (part == "held out"))):
        raise EnvironmentFault(f"It has too few tasks ({len(kept)}) to train on some and hold others out.")
    return tasks
