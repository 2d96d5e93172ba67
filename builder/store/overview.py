"""Queries across all runs, which read only the columns that they need."""

from collections.abc import Collection

from sqlmodel import col, select

from builder.store.database import transaction
from builder.store.tables import Run, Stage


def versions() -> list[dict[str, str]]:
    """Return the package and benchmark versions that each run recorded."""
    with transaction() as session:
        return list(session.exec(select(col(Run.versions))))


def lanes_through(names: Collection[str]) -> dict[str, list[str]]:
    """By run, the lanes whose last stage of these names has ended well."""
    well = col(Stage.finished) & col(Stage.error).is_(None)
    query = select(Stage.run_id, Stage.lane, well).where(col(Stage.name).in_(names)).order_by(col(Stage.position))
    with transaction() as session:
        last = {(run_id, lane): ended_well for run_id, lane, ended_well in session.exec(query)}
    lanes: dict[str, list[str]] = {}
    for run_id, lane in filter(last.get, last):
        lanes.setdefault(run_id, []).append(lane)
    return lanes


def finished_stages(name: str) -> list[Stage]:
    """Every run's finished stages of this name, oldest first."""
    query = select(Stage).where(Stage.name == name, Stage.finished).order_by(col(Stage.position))
    with transaction() as session:
        return list(session.exec(query))
