"""Playing an environment by hand. Each move replays the episode, so an open tab holds no sandbox."""

import json
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from blocks.support.errors import TeachbackError
from students.environments.authored import assignments, reference_episode, seed_in
from students.environments.contract import Module
from students.loop import Play
from students.types import Episode, Limits, Parameter, Turn


def play(module: Module, seed: int, turns: Sequence[Turn], limits: Limits) -> Episode:
    """Return the episode after these turns, which may not have ended it."""
    [assignment] = assignments(module, [seed])
    with closing(Play(assignment, limits)) as game:
        for turn in turns:
            if game.episode.ending is None:
                game.take(turn)
        return game.episode


def solve(module: Module, seed: int, limits: Limits) -> Episode:
    if not module.has_solve:
        raise TeachbackError("This environment has no reference solution.")
    return reference_episode(module, seed, limits)


def seed_of(episode: Episode) -> str:
    return str(seed_in(episode))


def argument(parameter: Parameter, typed: str) -> Any:
    """What the user typed, as the parameter's type if it can be. If not, the loop answers as it would a student."""
    if parameter.type == "string":
        return typed
    value = _literal(typed.strip().lower() if parameter.type == "boolean" else typed)
    if parameter.type == "array" and not isinstance(value, list):
        return [_literal(item.strip()) for item in typed.split(",") if item.strip()]
    return value


def _literal(typed: str) -> Any:
    try:
        return json.loads(typed, parse_constant=str)
    except (ValueError, RecursionError):
        return typed
