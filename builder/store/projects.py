"""Saved projects. Every save names the revision that it builds on, so none overwrites another unseen."""

import time

from sqlmodel import col, delete, select, update

from blocks.project import Project, dumps, new_id
from blocks.support.errors import TeachbackError
from builder.store.database import transaction
from builder.store.tables import SavedProject


class StaleRevision(TeachbackError):
    """The project has changed since it was read."""


def create(project: Project) -> SavedProject:
    saved = SavedProject(id=new_id(), name=project.name, body=dumps(project))
    with transaction() as session:
        session.add(saved)
    return saved


def get(project_id: str) -> SavedProject:
    with transaction() as session:
        saved = session.get(SavedProject, project_id)
    if saved is None:
        raise TeachbackError("There is no such project. It may have been deleted.")
    return saved


def every() -> list[SavedProject]:
    with transaction() as session:
        return list(session.exec(select(SavedProject).order_by(col(SavedProject.updated_at).desc())))


def save(project_id: str, project: Project, revision: int) -> int:
    """Replace `revision` with `project`, and return the new revision."""
    change = (
        update(SavedProject)
        .where(col(SavedProject.id) == project_id, col(SavedProject.revision) == revision)
        .values(name=project.name, body=dumps(project), revision=revision + 1, updated_at=time.time())
    )
    with transaction() as session:
        if session.exec(change).rowcount == 0:
            raise StaleRevision("This project was changed or deleted somewhere else.")
    return revision + 1


def remove(project_id: str) -> None:
    with transaction() as session:
        session.exec(delete(SavedProject).where(col(SavedProject.id) == project_id))
