"""Replaying a module's own solution, as it is and with one thing changed. No model is asked."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

from pydantic import BaseModel

from students.environments.authored import Worlds, solver
from students.environments.contract import Module, seeds
from students.loop import Play, play_one
from students.policies.scripted import Scripted, recite
from students.types import Assignment, Call, Episode, Limits

SURVEYED = 40  # tasks that `solve` plays
PROBED = 12  # of those, on which each change is tried
MOST_VALUES = 12  # of a choice. With more, they are ids or free text
SIGN = r"(?<=[\d)\s])(?:[<>!]=|[-+*/%<>=])(?=[\d(\s])"  # an operator between two operands


class Flaw(BaseModel):
    kind: Literal["never_drawn", "shortcut", "unstable", "noisy", "pays_for_length", "ignores_a_choice"]
    evidence: str
    advice: str
    example: str = ""


@dataclass(frozen=True)
class Choice:
    """An input of the solutions' last calls that takes few values, or whose operators do."""

    tool: str
    name: str
    counts: Counter[str]  # of each value as JSON, or of each operator
    of_signs: bool

    def __str__(self) -> str:
        return f"the {'operator in ' * self.of_signs}{self.name} of {self.tool}"


class Replays:
    def __init__(self, module: Module, limits: Limits) -> None:
        self.module, self._limits, self._worlds = module.without_models(), limits, Worlds()

    @cached_property
    def solutions(self) -> list[Episode]:
        """The solution's episodes on newly drawn tasks, less those in which the module broke."""
        return [episode for episode in map(self.solve, seeds("diagnosis", SURVEYED)) if not episode.failure]

    @cached_property
    def choices(self) -> list[Choice]:
        values: dict[tuple[str, str], list[Any]] = defaultdict(list)
        for call in (episode.calls[-1] for episode in self.solutions if episode.calls):
            for name, value in call.arguments.items():
                values[call.name, name].append(value)
        found = []
        for place, own in values.items():
            whole = Counter(json.dumps(value, ensure_ascii=False) for value in own)
            signs = [re.findall(SIGN, value) if isinstance(value, str) else [] for value in own]
            if len(whole) <= min(MOST_VALUES, len(own) / 3):
                found.append(Choice(*place, whole, of_signs=False))
            elif all(signs) and not any(re.search("[A-Za-z]|^\\d+(-\\d+){2}", value) for value in own):
                found.append(Choice(*place, Counter(sign for each in signs for sign in each), of_signs=True))
        return found

    def solve(
        self,
        seed: int,
        task: str | None = None,
        change: Callable[[Call], Call] | None = None,
        reply: Callable[[str], str] = str,
    ) -> Episode:
        """Play the solution. It is told `task` for the real one, and its calls and its answer can be changed."""
        policy = solver(self.module)
        with closing(Play(self._assignment(seed), self._limits)) as play:
            play.episode.task = task or play.episode.task
            try:
                while not play.episode.ending:
                    [(_, turn)] = policy.advance([play.episode])
                    calls = list(map(change, turn.calls)) if change else turn.calls
                    play.take(turn.model_copy(update={"calls": calls, "text": reply(turn.text)}))
            finally:
                policy.release(play.episode)
        return play.episode

    def earns(self, episode: Episode, calls: Iterable[Call], answer: str) -> float:
        """Return the reward for these calls and this answer on the episode's task, or 0 if the module breaks."""
        policy = Scripted(lambda _: recite(calls, answer))
        return play_one(self._assignment(int(episode.key)), policy, self._limits).reward or 0.0

    def _assignment(self, seed: int) -> Assignment:
        return Assignment(str(seed), partial(self._worlds.open, self.module, seed))


def written(call: Call) -> str:
    return clipped(
        f"{call.name}({', '.join(f'{k}={json.dumps(v, ensure_ascii=False)}' for k, v in call.arguments.items())})"
    )


def quoted(text: str) -> str:
    return f"“{clipped(text)}”"


def clipped(text: str, most: int = 160) -> str:
    """Put text on one line, and leave out its middle if it is long."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 :]}"


def ending(episode: Episode) -> str:
    """Write an episode's last call and its answer."""
    return (
        ", then ".join([*map(written, episode.calls[-1:]), *[quoted(episode.answer)] * bool(episode.answer)])
        or "nothing"
    )
