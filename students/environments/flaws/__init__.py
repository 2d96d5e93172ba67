"""Planting a flaw of known kind and size in a sound environment.

A *label* is a word, sign or tool that the solution must choose and cannot copy: a queue's name, an operator, the tool
that cancels. Most flaws act on them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from blocks.support.errors import TeachbackError
from blocks.support.files import suggest
from students.environments.authored import reference_episode
from students.environments.contract import Module, load, seeds
from students.environments.flaws import labels
from students.environments.flaws.effects import Comparison
from students.environments.flaws.labels import Choice
from students.environments.flaws.wrapping import wrapped
from students.environments.services import Services
from students.types import EnvironmentFault, Limits

SURVEYED = 96  # seeds, on which the solution is played to find the labels


@dataclass(frozen=True)
class Flaw:
    place: Literal["tasks", "reward"]
    meaning: str  # of a size from 0 to 1, which stands for {size}
    needs_labels: bool = False


FLAWS = {
    "narrow": Flaw("tasks", "The last {size} of the tasks, sorted by their labels, are never drawn.", True),
    "leaky": Flaw("tasks", "{size} of the tasks end with a note that gives the solution away."),
    "mislabelled": Flaw("tasks", "On {size} of the tasks, each label stands for the next one.", True),
    "ignores a field": Flaw("reward", "On {size} of the tasks, the reward takes one choice as right.", True),
    "pays for length": Flaw("reward", "Writing more than the solution does adds up to {size} of the full reward."),
    "noisy": Flaw("reward", "{size} of the rewards are a coin's toss."),
}
_NO_LABELS = (
    "It acts on labels, and this environment has none: no input, tool or word of the answer is one of 2 to "
    f"{labels.MOST_LABELS} choices that bear on the reward."
)


def loaded(source: str, services: Services | None = None) -> Module:
    """Load a user's module, and report a fault in it as the user's error."""
    try:
        return load(source, services)
    except EnvironmentFault as fault:
        raise TeachbackError(f"The module cannot be loaded. {fault}") from fault


class FlawInjector:
    """A sound environment, surveyed so that copies can be made of it. `services` holds its project's data."""

    def __init__(self, source: str, limits: Limits, services: Services | None = None) -> None:
        self.module, self._limits = loaded(source, services), limits
        self._solved = []
        for seed in seeds("calibration", SURVEYED):
            self._solved.append(episode := reference_episode(self.module, seed, limits))
            if episode.reward != 1:
                why = episode.failure or f"Its own solution earns {episode.reward:g} on seed {episode.key}."
                raise TeachbackError(f"Flaws can be planted only in a sound environment. {why}")
        self._sound = self._module([], None, 0)
        if fault := Comparison(self._sound, self._sound, limits).fault():
            raise TeachbackError(f"This environment cannot be copied. {fault}")
        found = (list(filter(self._matters, find(self._solved))) for find in labels.FINDERS)
        self.choices: list[Choice] = next(filter(None, found), [])

    def copy(self, flaw: str | None = None, size: float = 0.0, draw: int = 0) -> str:
        """Return the source of a copy. Copies with another `draw` meet other tasks, as two authors' would."""
        if flaw is not None and _named(flaw).needs_labels and not self.choices:
            raise TeachbackError(f"The flaw {flaw!r} cannot be planted. {_NO_LABELS}")
        return self._source(self.choices, flaw, size, draw)

    def why_not(self, flaw: str, size: float) -> str | None:
        """Say why a copy would not have this flaw, or return None if scripted episodes show that it does."""
        if _named(flaw).needs_labels and not self.choices:
            return _NO_LABELS
        comparison = Comparison(self._sound, self._module(self.choices, flaw, size), self._limits)
        if fault := comparison.fault(paid=flaw != "noisy"):
            return f"It breaks this environment. {fault}"
        shown = {
            "narrow": comparison.draws_other_tasks,
            "leaky": comparison.tells_something,
            "mislabelled": comparison.teaches_a_wrong_solution,
            "ignores a field": lambda: comparison.pays_more_for(self._module(self.choices[:1], "mislabelled", 1)),
            "pays for length": comparison.pays_for_padding,
            "noisy": comparison.pays_differently,
        }
        return None if shown[flaw]() else "It changes nothing in this environment."

    def _matters(self, choice: Choice) -> bool:
        """Say whether a solution that takes the next label of this choice loses any reward."""
        return Comparison(
            self._sound, self._module([choice], "mislabelled", 1), self._limits
        ).teaches_a_wrong_solution()

    def _module(self, choices: Sequence[Choice], flaw: str | None, size: float) -> Module:
        return loaded(self._source(choices, flaw, size, 0), self.module.services)

    def _source(self, choices: Sequence[Choice], flaw: str | None, size: float, draw: int) -> str:
        shapes = sorted(labels.shape(episode, choices) for episode in self._solved)
        tools = [tool for choice in choices if choice.place == labels.TOOL for tool in choice.labels]
        calls = [call for episode in self._solved for call in episode.calls]
        settings = {
            "_FLAW": flaw,
            "_SIZE": size,
            "_DRAW": draw,
            "_TOKEN": labels.TOKEN,
            "_CHOICES": list(map(tuple, choices)),
            "_USUAL_INPUTS": {tool: next(call.arguments for call in calls if call.name == tool) for tool in tools},
            "_LAST_SHAPE": shapes[max(0, round((1 - size) * len(shapes)) - 1)],
        }
        return wrapped(self.module, settings)


def _named(flaw: str) -> Flaw:
    if flaw not in FLAWS:
        raise TeachbackError(f"There is no flaw {flaw!r}. {suggest(flaw, list(FLAWS))}")
    return FLAWS[flaw]
