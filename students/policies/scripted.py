"""Policies written as generators: yield a call, receive its output, return the answer."""

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any

from students.types import Call, EnvironmentFault, Episode, Turn

Script = Generator[Call, Any, str]


class Scripted:
    width = 1

    def __init__(self, script: Callable[[Episode], Script]) -> None:
        self._script = script
        self._running: Script | None = None

    def advance(self, episodes: Sequence[Episode]) -> list[tuple[Episode, Turn]]:
        [episode] = episodes
        self._running = self._running or self._script(episode)
        try:
            turn = Turn(calls=[self._running.send(episode.turns[-1].calls[0].output if episode.turns else None)])
        except StopIteration as end:
            turn = Turn(text=end.value)
        except EnvironmentFault as fault:
            turn = Turn(failure=str(fault))
        return [(episode, turn)]

    def release(self, episode: Episode) -> None:
        if self._running:
            self._running.close()
        self._running = None


def recite(calls: Iterable[Call], answer: str = "") -> Script:
    """Make these calls whatever they return, then give this answer."""
    for call in calls:  # noqa: UP028 - `yield from` would try to send outputs into a list
        yield call
    return answer


def answering(script: Script, answer: str) -> Script:
    """The calls of `script`, and then this answer in place of its own."""
    yield from script
    return answer


def replay(episode: Episode) -> Scripted:
    return Scripted(lambda _: recite(episode.calls, episode.answer))


def do_nothing() -> Scripted:
    return Scripted(lambda _: recite([]))
