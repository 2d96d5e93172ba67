"""Which tools change the world, and which of its changes are only bookkeeping."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any, NamedTuple

from blocks.support.walking import leaves
from students.inspection.search import wording
from students.inspection.search.facts import Path
from students.inspection.search.scene import Scene, made, refused, usage_in
from students.types import Call, Environment, EnvironmentFault, Episode

NONSENSE = "zq vexing jumble"
_SAMPLES = 4  # calls of a tool that are watched


class Weight(IntEnum):
    """How sure it is that a change is more than a record of a call having been made."""

    NONE = 0
    RECORD = 1  # under a name such as `history`, or in the order of a list alone
    GROWTH = 2  # a list or a number at the top of the world has grown
    REAL = 3


class Change(NamedTuple):
    path: Path
    weight: Weight
    before: Any
    after: Any

    @property
    def kind(self) -> Path:
        """The path without the steps that pick out one object."""
        return self.path[:1] + (self.path[-1:] if len(self.path) > 2 else ())


def changes(before: Any, after: Any, path: Path = ()) -> Iterator[Change]:
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            yield from changes(before.get(key), after.get(key), (*path, key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        if sorted(map(str, before)) == sorted(map(str, after)):
            yield Change(path, Weight.RECORD, before, after)
            return
        for number, pair in enumerate(zip(before, after, strict=True)):
            yield from changes(pair[0], pair[1], (*path, number))
    else:
        sizes = [len(side) if isinstance(side, list) else side for side in (before, after)]
        grew = len(path) == 1 and all(map(wording.is_number, sizes)) and sizes[1] > sizes[0]
        names = (wording.spaced(str(step)) for step in (*path[:1], *path[1:][-1:]))
        record = any(map(wording.RECORDS.search, names))
        yield Change(path, Weight.RECORD if record else Weight.GROWTH if grew else Weight.REAL, before, after)


class Effects:
    """What an environment's tools do, learnt by watching the calls of its reference episodes."""

    def __init__(self, references: Sequence[Episode], opener: Callable[[int], Environment]) -> None:
        self.usage = usage_in(references)
        self.scenes = {good.key: Scene(good, opener, self.usage) for good in references}
        self._references = references
        self._watched: dict[str, list[tuple[Call, list[Change]]]] = defaultdict(list)
        self._noise: set[Path] = set()  # the kinds of change that reads and refused calls make
        self._replies: dict[tuple[str, str], Call] = {}
        for good in references:
            names = {call.name for call in good.calls if not refused(call)}
            acts = not all(wording.only_reads(tool.name) for tool in good.tools)
            if acts and any(map(self.unfamiliar, names)):
                with suppress(EnvironmentFault), self.scenes[good.key].open() as environment:
                    for call in good.calls:
                        self.watch(self.scenes[good.key], environment, call)

    def unfamiliar(self, tool: str) -> bool:
        return len(self._watched[tool]) < _SAMPLES or (not wording.only_reads(tool) and self._idle(tool))

    def watch(self, scene: Scene, environment: Environment, call: Call) -> Call:
        """Make a call, and note what it changes if its tool is not yet known well."""
        if not self.unfamiliar(call.name):
            return made(environment, call)
        before, call = scene.look(environment, [call]), made(environment, call)
        found = list(changes(before, scene.look(environment, [call])))
        if wording.only_reads(call.name):
            self._noise.update(change.kind for change in found)
        if not refused(call):
            self._watched[call.name].append((call, found))
        return call

    def differences(self, before: Any, after: Any) -> list[Change]:
        """Return the changes that no read could have made, the weightiest first."""
        growing = {c.path for tool in list(self._watched) for c in self._changes(tool) if c.weight == Weight.GROWTH}
        found = (
            change._replace(weight=min(change.weight, Weight.GROWTH)) if change.path[:1] in growing else change
            for change in changes(before, after)
            if change.kind not in self._noise
        )
        return sorted(found, key=lambda change: -change.weight)

    def weight(self, tool: str) -> Weight:
        """Return the weight of the most that a tool has been seen to change."""
        return max((change.weight for change in self._changes(tool)), default=Weight.NONE)

    def writes(self, tool: str) -> bool:
        """Say whether a tool acts. One that leaves no trace in the world acts if the grader is to read its calls."""
        words, calls = wording.spaced(tool), [call for call, _ in self._watched[tool]]
        if wording.only_reads(tool) or not calls:
            return False
        named, terse = bool(wording.WRITES.search(words)), _acknowledges(calls)
        if found := self._changes(tool):
            lasting = any(c.weight == Weight.REAL and (len(c.path) > 2 or c.after is not True) for c in found)
            return named or lasting or (terse and not wording.MAY_READ.search(words))
        using = [good for good in self._references if any(call.name == tool for call in good.calls)]
        if not (last := [good.calls[-1].name == tool for good in using]):
            return False
        if named and (terse or wording.WRITES.match(words) or all(last)):  # or else it is a noun, as in `loan_file`
            return not all(wording.is_number(value) for call in calls for value in call.arguments.values())
        return terse and any(last) and not wording.MAY_READ.search(words)

    def written(self, episode: Episode) -> list[int]:
        """Return the places of an episode's writes among its calls. A refusal counts only where it leaves no trace."""
        calls = enumerate(episode.calls)
        return [
            n
            for n, call in calls
            if self.writes(call.name) and not (refused(call) if self.weight(call.name) else call.failed)
        ]

    def reply_to_nonsense(self, scene: Scene, place: int, name: str) -> Call:
        """Return a reference's call as it is answered when one of its inputs is nonsense."""
        call = scene.good.calls[place]
        if (call.name, name) not in self._replies:
            odd = Call(name=call.name, arguments=call.arguments | {name: NONSENSE}, output={"error": "It crashed."})
            with suppress(EnvironmentFault), scene.open() as environment:
                odd = [made(environment, one) for one in (*scene.good.calls[:place], odd)][-1]
            self._replies[call.name, name] = odd
        return self._replies[call.name, name]

    def is_game(self) -> bool:
        """Say whether the writes are moves towards a goal, which many different series of moves may reach."""
        played = 0
        for good in self._references:
            moves = [good.calls[place] for place in self.written(good)]
            steps = [str((move.name, move.arguments)) for move in moves if not _names_an_object(move)]
            won = good.ending == "done" and len(steps) > 1 and [m.name for m in moves].count(moves[-1].name) > 1
            played += won or len(set(steps)) < len(steps)
        return played > len(self._references) / 4

    def _changes(self, tool: str) -> list[Change]:
        return [change for _, found in self._watched[tool] for change in found if change.kind not in self._noise]

    def _idle(self, tool: str) -> bool:
        """Say whether a tool has changed nothing much so far, and is worth watching a little longer."""
        return self.weight(tool) < Weight.REAL and len(self._watched[tool]) < 3 * _SAMPLES


def _acknowledges(calls: Sequence[Call]) -> bool:
    """Say whether the outputs tell nothing beyond the calls' own arguments."""
    told = set()
    for call in calls:
        given = list(leaves(call.arguments))
        told.add(str([leaf for leaf in leaves(call.output) if leaf not in given]))
    return len(told) == 1


def _names_an_object(call: Call) -> bool:
    return any(wording.spaced(name).split()[-1:] == ["id"] for name in call.arguments)
