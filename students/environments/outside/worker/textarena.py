"""A single-player TextArena game, played through the one tool `act`."""

import random
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import nltk
import textarena
from textarena.envs.registration import ENV_REGISTRY

from .base import SEEDS, Episode, Source, game_reward, require_known, summary

PACKAGE = "textarena"
REUSABLE = True

nltk.download = lambda *arguments, **options: False  # word games would ask NLTK's server at every start

_ACT = {
    "name": "act",
    "description": "Makes one move, written as the task says, and returns what you observe next.",
    "schema": {"properties": {"action": {"type": "string"}}, "required": ["action"]},
}


class Game(Episode):
    tools = (_ACT,)

    def __init__(self, name: str, seed: int) -> None:
        _seed_everything(seed)  # some games draw as they are made, or from NumPy, and `reset` seeds neither
        self._game, self._seen = textarena.make(name), ""
        self._game.reset(num_players=1, seed=seed)
        self.task = self._news()

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        try:
            self.done, _ = self._game.step(arguments["action"])
        except Exception as error:
            return {"error": summary(error)}
        return self._news()

    def grade(self, calls: list[dict[str, Any]], answer: str) -> float:
        rewards, _ = self._game.close()
        return game_reward(rewards[0]) if rewards else 0.0  # a game that was left has no reward

    def _news(self) -> str:
        """Return what is new in the observation. Most games repeat all that went before, which the student has."""
        _, observation = self._game.get_observation()
        if not isinstance(observation, str):  # a `-raw` game gives only its new messages
            return "\n".join(message for _, message, _ in observation)
        news, self._seen = observation.removeprefix(self._seen), observation
        return news.strip()


class Games(Source):
    def __init__(self, name: str) -> None:
        require_known(name, ENV_REGISTRY, "TextArena game")
        self.fingerprint = self._name = name

    def open(self, key: int, level: int | None, stack: ExitStack) -> Game:
        return Game(self._name, key % SEEDS)


load = Games


def names() -> list[str]:
    """Return each single-player game that asks no hosted model, by the shortest of its ids."""
    ids = {spec.entry_point: id for id, spec in sorted(ENV_REGISTRY.items(), key=lambda item: -len(item[0]))}
    sources = {id: _source(entry_point) for entry_point, id in ids.items()}
    return sorted(id for id, source in sources.items() if "SinglePlayerState" in source and "OpenRouter" not in source)


def _source(entry_point: str) -> str:
    """Read a game's source without importing it, since some games cannot be imported by every Python."""
    path = Path(textarena.__file__).parents[1].joinpath(*entry_point.partition(":")[0].split(".")).with_suffix(".py")
    return path.read_text(encoding="utf-8") if path.is_file() else ""


def _seed_everything(seed: int) -> None:
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)
