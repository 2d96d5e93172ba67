"""Runs, their stages and their authors' attempts."""

import time
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Insert, Table, bindparam
from sqlalchemy.dialects import postgresql, sqlite
from sqlmodel import SQLModel, col, delete, func, select, update

from blocks.support.errors import RunCommand, TeachbackError
from builder.store.database import transaction
from builder.store.keys import StageKey, StageKind
from builder.store.tables import Attempt, Played, Run, Stage

Row = TypeVar("Row", bound=SQLModel)

_CANCEL_REQUESTED = select(Run.cancel_requested).where(Run.id == bindparam("run_id"))


def put(row: Row) -> Row:
    """Insert the row, or replace the one with its key."""
    table = SQLModel.metadata.tables[str(row.__tablename__)]
    with transaction() as session:
        connection = session.connection()
        connection.execute(_upsert(table, connection.dialect.name), {c.name: getattr(row, c.name) for c in table.c})
    return row


@cache
def _upsert(table: Table, dialect: str) -> Insert:
    new = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    rest = {column.name: new.excluded[column.name] for column in table.c if not column.primary_key}
    return new.on_conflict_do_update(index_elements=table.primary_key, set_=rest)


def cancel_requested(run_id: str) -> bool:
    with transaction() as session:
        return bool(session.connection().scalar(_CANCEL_REQUESTED, {"run_id": run_id}))


def get(run_id: str) -> Run:
    with transaction() as session:
        run = session.get(Run, run_id)
    if run is None:
        raise TeachbackError(f"There is no run {run_id!r}.", RunCommand("runs list"))
    return run


def whole(run_id: str) -> Run:
    """The study or calibration that the run is a part of, or else the run itself."""
    return get(run.parent) if (run := get(run_id)).parent else run


def children(run_id: str) -> list[Run]:
    with transaction() as session:
        return list(session.exec(select(Run).where(Run.parent == run_id).order_by(col(Run.created_at))))


def exists(run_id: str) -> bool:
    with transaction() as session:
        return session.get(Run, run_id) is not None


def every() -> list[Run]:
    with transaction() as session:
        return list(session.exec(select(Run).order_by(col(Run.created_at).desc())))


def change(run_id: str, **values: Any) -> None:
    """Update only the named columns, since the worker and the user both write to a run."""
    with transaction() as session:
        session.exec(update(Run).where(col(Run.id) == run_id).values(updated_at=time.time(), **values))


def spend(run_id: str, amounts: Mapping[str, float], limits: Mapping[str, float] | None = None) -> bool:
    """Add to the run's counts, by column, in one step. False, with nothing added, if one would pass its limit."""
    totals = {name: getattr(Run, name) + amount for name, amount in amounts.items()}
    within = [totals[name] <= most for name, most in (limits or {}).items()]
    with transaction() as session:
        return bool(session.exec(update(Run).where(col(Run.id) == run_id, *within).values(**totals)).rowcount)


def stages(run_id: str, *kinds: StageKind) -> list[Stage]:
    """The run's stages in the order in which they were planned: those of these kinds, or else all."""
    query = select(Stage).where(Stage.run_id == run_id).order_by(col(Stage.position))
    with transaction() as session:
        return list(session.exec(query.where(col(Stage.kind).in_([kind.value for kind in kinds])) if kinds else query))


def stage(run_id: str, lane: str, name: str) -> Stage | None:
    """The stored stage that is shown under these names."""
    with transaction() as session:
        return session.get(Stage, (run_id, lane, str(name)))


def stage_at(run_id: str, key: StageKey) -> Stage:
    """The stored stage, or a new one that has not started."""
    found = stage(run_id, key.lane.name, key.name)
    return found or Stage(**Stage.identity(run_id, key), position=time.time_ns() // 1000)


def advance(stage: Stage, seconds: float) -> None:
    """Update a stage that several workers share, and add one's `seconds` to its time.

    It keeps the first one's start, and no one undoes its finish.
    """
    values = stage.model_dump(include={"finished", "error", "done", "total", "seconds_left", "result", "updated_at"})
    values["seconds"] = Stage.seconds + seconds
    unfinished = update(Stage).filter_by(run_id=stage.run_id, lane=stage.lane, name=stage.name, finished=False)
    with transaction() as session:
        session.exec(unfinished.values(started_at=func.coalesce(Stage.started_at, stage.started_at), **values))


def played(stage: Stage) -> int:
    """How many episodes it has stored."""
    count = select(func.count()).select_from(Played).filter_by(run_id=stage.run_id, player=stage.lane, suite=stage.name)
    with transaction() as session:
        return session.exec(count).one()


def finished_alike(fingerprint: str) -> list[Stage]:
    """Stages of any run that ended well and had this fingerprint."""
    with transaction() as session:
        found = select(Stage).where(Stage.fingerprint == fingerprint, Stage.finished, col(Stage.error).is_(None))
        return list(session.exec(found))


def attempts(run_id: str, lane: str | None = None) -> list[Attempt]:
    query = select(Attempt).where(Attempt.run_id == run_id).order_by(Attempt.lane, col(Attempt.number))
    with transaction() as session:
        return list(session.exec(query if lane is None else query.where(Attempt.lane == lane)))


def attempts_on(run_id: str, environment: str) -> list[Attempt]:
    """The attempts of every step of one environment's dialogue."""
    query = select(Attempt).filter_by(run_id=run_id, environment=environment)
    with transaction() as session:
        return list(session.exec(query.order_by(Attempt.lane, col(Attempt.number))))


def unanswered_attempts(run_id: str) -> list[Attempt]:
    query = select(Attempt).where(Attempt.run_id == run_id, col(Attempt.reply).is_(None))
    with transaction() as session:
        return list(session.exec(query.order_by(Attempt.lane, col(Attempt.number))))


def scored_projects(project_key: str, stage_name: str) -> list[str]:
    """The project file of each run of this project that has finished a stage of this name."""
    with transaction() as session:
        scored = select(Stage.run_id).where(Stage.name == stage_name, Stage.finished)
        return list(session.exec(select(Run.project).where(Run.project_key == project_key, col(Run.id).in_(scored))))


def forget_lane(run_id: str, lane: str) -> None:
    """Delete the lane's stages and their episodes."""
    with transaction() as session:
        session.exec(delete(Played).filter_by(run_id=run_id, player=lane))
        session.exec(delete(Stage).filter_by(run_id=run_id, lane=lane))


def forget_stage(run_id: str, lane: str, name: str) -> None:
    with transaction() as session:
        session.exec(delete(Played).filter_by(run_id=run_id, player=lane, suite=name))
        session.exec(delete(Stage).filter_by(run_id=run_id, lane=lane, name=name))
