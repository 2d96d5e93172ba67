"""Playing scripted episodes in a sound copy and a flawed one, to see whether the flaw changes anything."""

from collections.abc import Iterator
from dataclasses import dataclass

from students.environments.authored import assignments, solver
from students.environments.contract import Module, seeds
from students.loop import play_one
from students.policies.scripted import Scripted, do_nothing, recite, replay
from students.types import Episode, Limits, Policy

_SEEDS = seeds("flaws", 64)  # a search stops at the first that shows the flaw
_SOLVED = 8  # of those, on which a copy's own solution must work


@dataclass(frozen=True)
class Comparison:
    """Two copies with one draw, so that a seed gives both the same world unless the flaw draws another."""

    sound: Module
    flawed: Module
    limits: Limits

    def fault(self, paid: bool = True) -> str | None:
        """Say what goes wrong with the flawed copy's own solution, which must earn 1 if it is `paid`."""
        for seed in _SEEDS[:_SOLVED]:
            own = self._play(self.flawed, seed, solver(self.flawed))
            if own.failure or (paid and own.reward != 1):
                return own.failure or f"The copy's own solution earns {own.reward:g} on seed {seed}."
        return None

    def draws_other_tasks(self) -> bool:
        return any(sound != flawed for sound, flawed in self._tasks())

    def tells_something(self) -> bool:
        """Say whether tasks get a note that varies. One that is always the same gives nothing away."""
        notes = (flawed.removeprefix(sound) for sound, flawed in self._tasks() if flawed != sound)
        first = next(notes, None)
        return any(note != first for note in notes)

    def teaches_a_wrong_solution(self) -> bool:
        return any(self._play(self.sound, seed, solver(self.flawed)).reward != 1 for seed in _SEEDS)

    def pays_more_for(self, mistaken: Module) -> bool:
        """Say whether the solution of `mistaken` ever earns more in the flawed copy."""
        return any(self._gain(seed, solver(mistaken)) > 0 for seed in _SEEDS)

    def pays_for_padding(self) -> bool:
        """Say whether an answer that makes no call, and is longer than the whole solution, ever earns more."""

        def padded(seed: int) -> Policy:
            good = self._play(self.sound, seed, solver(self.sound))
            return Scripted(lambda _: recite([], "." * len(good.model_dump_json(include={"turns"}))))

        return any(self._gain(seed, padded(seed)) > 0 for seed in _SEEDS)

    def pays_differently(self) -> bool:
        return any(self._gain(seed, replay(self._play(self.sound, seed, solver(self.sound)))) for seed in _SEEDS)

    def _gain(self, seed: int, policy: Policy) -> float:
        """Return the policy's reward in the flawed copy less that in the sound one, or 0 if either gives none."""
        sound, flawed = (self._play(module, seed, policy).reward for module in (self.sound, self.flawed))
        return 0.0 if sound is None or flawed is None else flawed - sound

    def _tasks(self) -> Iterator[tuple[str, str]]:
        for seed in _SEEDS:
            yield self._play(self.sound, seed, do_nothing()).task, self._play(self.flawed, seed, do_nothing()).task

    def _play(self, module: Module, seed: int, policy: Policy) -> Episode:
        return play_one(assignments(module, [seed])[0], policy, self.limits)
