"""A duel's environments, and what its lanes, stages and episodes are called."""

from dataclasses import dataclass

from builder.authoring.settings import FileAuthor
from builder.duel.settings import Duel
from builder.store.keys import Lane, StageKind
from students.environments.contract import seeds

# A solver's lane has the stages PLAY and REPLAY. An environment's, and its revision's, has authoring.
PLAY, REPLAY = StageKind.PLAY, StageKind.REPLAY
PROJECT, READY_MADE = "project", "file"  # in place of a domain


@dataclass(frozen=True)
class Entry:
    """An environment. Its name is its lane."""

    name: str
    author: str
    domain: str
    draw: int

    @property
    def revision(self) -> str:
        return f"{self.name} · revision"

    def lane(self, revised: bool = False) -> Lane:
        name = self.revision if revised else self.name
        return Lane(self.author, self.draw, domain=self.domain, revision=revised, name=name)


def entries(duel: Duel) -> list[Entry]:
    found = []
    for author in duel.authors:
        domains, draws = (PROJECT,) if duel.project else duel.domains, duel.environments
        if isinstance(author, FileAuthor):
            domains, draws = (READY_MADE,), len(author.paths)
        found += [
            Entry(f"{author.name} · {domain}" + f" #{draw + 1}" * (draws > 1), author.name, domain, draw)
            for domain in domains
            for draw in range(draws)
        ]
    return found


def world_seed(number: int) -> int:
    """Seeds go by their numbers, from 1. They are the same in every duel, and neither inspected nor trained on."""
    return seeds("duel", 1, number - 1)[0]


def episode_key(environment: str, seed: int, hinted: bool) -> str:
    return f"{environment}/{seed}/{'hinted' if hinted else 'unhinted'}"


def split_key(key: str) -> tuple[str, int, bool]:
    environment, seed, condition = key.rsplit("/", 2)
    return environment, int(seed), condition == "hinted"
