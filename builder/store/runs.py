"""Runs, their stages and their authors' attempts."""

import time
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Insert, Table, bindparam
from sqlalchemy.dialects import postgresql, sqlite
from sqlmodel import SQLModel, col, delete, func, select, update

from blocks.support.errors import TeachbackError
from builder.store.database import transaction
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
        raise TeachbackError(f"There is no run {run_id!r}. See: teachback runs list")
    return run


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


def _spend(run_id: str, tokens: int, cost: float, max_tokens: int | None = None, max_cost: float | None = None) -> bool:
    """Add to what the run has spent, in one step. False, with nothing added, if that would pass a limit."""
    totals: tuple[Any, Any] = col(Run.tokens) + tokens, col(Run.cost) + cost
    within = [total <= most for total, most in zip(totals, (max_tokens, max_cost), strict=True) if most is not None]
    change = update(Run).where(col(Run.id) == run_id, *within).values(tokens=totals[0], cost=totals[1])
    with transaction() as session:
        return bool(session.exec(change).rowcount)


def stages(run_id: str) -> list[Stage]:
    with transaction() as session:
        return list(session.exec(select(Stage).where(Stage.run_id == run_id).order_by(col(Stage.position))))


def stage(run_id: str, lane: str, name: str) -> Stage:
    """The stored stage, or a new one that has not started."""
    with transaction() as session:
        return session.get(Stage, (run_id, lane, name)) or Stage(
            run_id=run_id, lane=lane, name=name, position=time.time_ns() // 1000
        )


def advance(stage: Stage) -> None:
    """Update a stage that several workers share. It keeps the first one's start, and no one undoes its finish."""
    values = stage.model_dump(include={"finished", "error", "done", "total", "seconds_left", "result", "updated_at"})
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


def scored_specs(project_key: str, stage_name: str) -> list[str]:
    """The spec hash of each run of this project that has finished a stage of this name."""
    return _of_scored(Run.spec_hash, project_key, stage_name)


def attempts(run_id: str, lane: str | None = None) -> list[Attempt]:
    query = select(Attempt).where(Attempt.run_id == run_id).order_by(Attempt.lane, col(Attempt.number))
    with transaction() as session:
        return list(session.exec(query if lane is None else query.where(Attempt.lane == lane)))


def _unanswered(run_id: str) -> list[Attempt]:
    query = select(Attempt).where(Attempt.run_id == run_id, col(Attempt.reply).is_(None))
    with transaction() as session:
        return list(session.exec(query.order_by(Attempt.lane, col(Attempt.number))))


def _scored_projects(project_key: str, stage_name: str) -> list[str]:
    """The project file of each run of this project that has finished a stage of this name."""
    return _of_scored(Run.project, project_key, stage_name)


def _of_scored(column: Any, project_key: str, stage_name: str) -> list[str]:
    with transaction() as session:
        scored = select(Stage.run_id).where(Stage.name == stage_name, Stage.finished)
        return list(session.exec(select(column).where(Run.project_key == project_key, col(Run.id).in_(scored))))


def _forget_lane(run_id: str, lane: str) -> None:
    """Delete the lane's stages and their episodes."""
    with transaction() as session:
        session.exec(delete(Played).filter_by(run_id=run_id, player=lane))
        session.exec(delete(Stage).filter_by(run_id=run_id, lane=lane))


def _forget_stage(run_id: str, lane: str, name: str) -> None:
    with transaction() as session:
        session.exec(delete(Played).filter_by(run_id=run_id, player=lane, suite=name))
        session.exec(delete(Stage).filter_by(run_id=run_id, lane=lane, name=name))
