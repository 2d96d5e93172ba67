"""Stored episodes."""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlmodel import Session, Text, bindparam, cast, col, delete, exists, func, insert, literal, select

from builder.store.database import transaction
from builder.store.keys import BASELINE, StageKind
from builder.store.runs import put
from builder.store.tables import Played, Stage
from students.types import Episode

_FAILED = col(Played.score).is_(None)
_MOST_KEYS = 10_000  # in one query, since databases limit their parameters


class Outcome(NamedTuple):
    """An episode without its transcript."""

    key: str
    score: float | None
    measures: dict[str, dict[str, float]]
    calls: int
    valid_calls: int
    ending: str


def add(stage: Stage, episode: Episode, marking: dict[str, Any] | None = None) -> None:
    put(as_row(stage, episode, marking))


def as_row(stage: Stage, episode: Episode, marking: dict[str, Any] | None = None) -> Played:
    """A benchmark's `marking` has the score, the measures and the facts. Without one, the score is the reward."""
    body = episode.model_dump(mode="json", exclude_defaults=True)
    if stage.kind == StageKind.GOLDEN and stage.lane == BASELINE:  # so the run keeps its items, whatever befalls them
        body["tools"] = [tool.model_dump(mode="json", exclude_defaults=True) for tool in episode.tools]
    return Played(
        run_id=stage.run_id,
        player=stage.lane,
        suite=stage.name,
        key=episode.key,
        ending=str(episode.ending),
        calls=len(episode.calls),
        valid_calls=sum(not call.failed for call in episode.calls),
        body=body,
        **(marking if marking and episode.reward is not None else {"score": episode.reward}),
    )


def outcomes(stage: Stage) -> list[Outcome]:
    return outcomes_of([stage])[0]


def outcomes_of(stages: Sequence[Stage]) -> list[list[Outcome]]:
    """Each stage's, by key. Few measures differ, so equal ones are parsed once and shared."""
    parse = cache(json.loads)
    columns = [cast(Played.measures, Text) if name == "measures" else getattr(Played, name) for name in Outcome._fields]
    query = select(*columns).where(*_ANY_STAGE).order_by(Played.key)
    with transaction() as session:
        return [
            [
                Outcome(key, score, parse(measures), calls, valid_calls, ending)
                for key, score, measures, calls, valid_calls, ending in _rows(session, query, stage)
            ]
            for stage in stages
        ]


def scores_of(stages: Sequence[Stage]) -> list[dict[str, float | None]]:
    """Each stage's, by key."""
    query = select(Played.key, Played.score).where(*_ANY_STAGE)
    with transaction() as session:
        return [dict(_rows(session, query, stage)) for stage in stages]


def facts_of(stages: Sequence[Stage], keys: Collection[str]) -> list[dict[str, list[dict[str, Any]]]]:
    """Each stage's, for those of `keys` that it has played."""
    query = select(Played.key, Played.facts).where(*_ANY_STAGE, col(Played.key).in_(keys))
    with transaction() as session:
        return [dict(_rows(session, query, stage)) for stage in stages]


def ungraded(run_id: str) -> list[tuple[str, str]]:
    """The lane and name of each stage that has episodes, all of which failed. It reads about one episode a stage."""
    own = exists().where(*_at(Stage.run_id, Stage.lane, Stage.name))
    found = select(Stage.lane, Stage.name).where(
        Stage.run_id == run_id, own, ~own.where(col(Played.score).is_not(None))
    )
    with transaction() as session:
        return [(lane, name) for lane, name in session.exec(found)]


def get(run_id: str, player: str, suite: str, key: str) -> Played | None:
    with transaction() as session:
        return session.get(Played, (run_id, player, suite, key))


def of_stage(stage: Stage, keys: Collection[str] | None = None) -> Iterator[Played]:
    query = select(Played).where(*_of(stage)).order_by(Played.key).execution_options(yield_per=200)
    with transaction() as session:
        yield from session.exec(query if keys is None else query.where(col(Played.key).in_(keys)))


def clear(stage: Stage) -> None:
    with transaction() as session:
        session.exec(delete(Played).where(*_of(stage)))


def count_failed(stage: Stage) -> int:
    """How many of its episodes got no score."""
    with transaction() as session:
        return session.exec(select(func.count()).select_from(Played).where(*_of(stage), _FAILED)).one()


def drop_failed(stage: Stage) -> None:
    with transaction() as session:
        session.exec(delete(Played).where(*_of(stage), _FAILED))


def stored_keys(stage: Stage, keys: Sequence[str]) -> set[str]:
    """Those of `keys` under which it has an episode."""
    pieces = (keys[start : start + _MOST_KEYS] for start in range(0, len(keys), _MOST_KEYS))
    queries = (select(Played.key).where(*_of(stage), col(Played.key).in_(piece)) for piece in pieces)
    with transaction() as session:
        return {key for query in queries for key in session.exec(query)}


def copy(source: Stage, target: Stage) -> None:
    """Within the database. An episode that the target has under the same key is replaced."""
    place = {"run_id": target.run_id, "player": target.lane, "suite": target.name}
    columns = [literal(place[name]) if name in place else getattr(Played, name) for name in Played.model_fields]
    keys = select(Played.key).where(*_of(source)).correlate(None)
    if place != {"run_id": source.run_id, "player": source.lane, "suite": source.name}:
        with transaction() as session:
            session.exec(delete(Played).where(*_of(target), col(Played.key).in_(keys)))
            session.exec(insert(Played).from_select(list(Played.model_fields), select(*columns).where(*_of(source))))


def _rows(session: Session, query: Any, stage: Stage) -> Any:
    return session.connection().execute(query, {"run": stage.run_id, "lane": stage.lane, "name": stage.name}).all()


def _of(stage: Stage) -> list[Any]:
    return _at(stage.run_id, stage.lane, stage.name)


def _at(run_id: Any, lane: Any, name: Any) -> list[Any]:
    return [col(Played.run_id) == run_id, col(Played.player) == lane, col(Played.suite) == name]


_ANY_STAGE = _at(bindparam("run"), bindparam("lane"), bindparam("name"))  # `_rows` fills them in
