"""Several environments as one, mixed by weight, each at the hardest level at which its rewards still spread."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from students.environments.authored import seed_in
from students.environments.contract import Module
from students.types import Episode

WINDOW = 3  # groups of episodes on which each change of level is decided
PATIENCE = 3  # windows to stay at a level after the next one has proved too hard
SOLVED = 0.9


@dataclass
class _Climb:
    """One environment's level. It tries the next while rewards spread or are full, and falls back where they do not."""

    top: int
    level: int = 1
    resting: int = 0
    groups: list[list[float]] = field(default_factory=list)

    def observe(self, rewards: list[float]) -> None:
        self.groups.append(rewards)
        if len(self.groups) < WINDOW:
            return
        solved = fmean(map(fmean, self.groups)) >= SOLVED
        spread = any(len(set(group)) > 1 for group in self.groups)
        self.groups, self.resting = [], max(0, self.resting - 1)
        if solved or (spread and not self.resting):
            self.level = min(self.top, self.level + 1)
        elif not spread and self.level > 1:
            self.level, self.resting = self.level - 1, PATIENCE


class Curriculum:
    """`module` stands for the mixture wherever a module is played. The seed decides which environment serves it.

    Unless it is `climbing`, every level is played, as a warm start and held-out play need.
    """

    def __init__(self, parts: Sequence[tuple[Module, float]], climbing: bool = False) -> None:
        self._modules, self._weights = [module for module, _ in parts], [weight for _, weight in parts]
        self._climbs = {n: _Climb(m.levels) for n, m in enumerate(self._modules) if climbing and m.levels > 1}
        first = self._modules[0]
        self.module = replace(first, choose=self._choose) if len(parts) > 1 or self._climbs else first

    def observe(self, episodes: Sequence[Episode]) -> dict[str, float]:
        """Take in one training step. Returns the mean level that it was played at, if there are levels."""
        played = {"level": fmean(climb.level for climb in self._climbs.values())} if self._climbs else {}
        groups = defaultdict(list)
        for episode in episodes if self._climbs else ():
            if episode.reward is not None:
                groups[seed_in(episode)].append(episode.reward)
        levels = {part: climb.level for part, climb in self._climbs.items()}
        for seed, rewards in groups.items():
            if (climb := self._climbs.get(part := self._part(seed))) and climb.level == levels[part]:
                climb.observe(rewards)
        return played

    def _part(self, seed: int) -> int:
        return random.Random(f"curriculum {seed}").choices(range(len(self._modules)), self._weights)[0]

    def _choose(self, seed: int) -> Module:
        module = self._modules[part := self._part(seed)]
        return replace(module, level=self._climbs[part].level) if part in self._climbs else module
