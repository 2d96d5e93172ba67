"""The endpoints that a user has set up in the app."""

from sqlmodel import col, delete, select

from builder.store.database import transaction
from builder.store.tables import SavedModel
from students.policies.hosted.settings import Endpoint


def every() -> dict[str, Endpoint]:
    with transaction() as session:
        saved = session.exec(select(SavedModel).order_by(SavedModel.name))
        return {model.name: Endpoint.model_validate(model.endpoint) for model in saved}


def save(name: str, endpoint: Endpoint) -> None:
    endpoint.refuse_stored_secrets()
    with transaction() as session:
        session.merge(SavedModel(name=name, endpoint=endpoint.model_dump(mode="json")))


def remove(name: str) -> None:
    with transaction() as session:
        session.exec(delete(SavedModel).where(col(SavedModel.name) == name))
