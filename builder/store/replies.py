"""What a run's judge and simulated user have replied, so that no request is paid for twice."""

from contextlib import suppress

from sqlalchemy.exc import IntegrityError

from builder.store.database import transaction
from builder.store.tables import Reply


def get(run_id: str, key: str) -> str | None:
    with transaction() as session:
        return stored.text if (stored := session.get(Reply, (run_id, key))) else None


def keep(run_id: str, key: str, text: str) -> str:
    """Returns the reply that stands, which is another worker's if it was first."""
    with suppress(IntegrityError), transaction() as session:
        session.add(Reply(run_id=run_id, key=key, text=text))
    return get(run_id, key) or text
