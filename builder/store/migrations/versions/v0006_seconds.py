"""A stage counts its workers' time. For a stored one, the time from its start to its last update stands in."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("stage", sa.Column("seconds", sa.Float(), nullable=False, server_default="0"))
    op.execute("UPDATE stage SET seconds = updated_at - started_at WHERE started_at IS NOT NULL")
