"""A table for the replies of judges and simulated users, and a column for the evidence of workbench rounds."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "reply",
        sa.Column("run_id", sa.String(), sa.ForeignKey("run.id"), primary_key=True),
        sa.Column("key", sa.String(), primary_key=True),
        sa.Column("text", sa.String(), nullable=False),
    )
    op.add_column("attempt", sa.Column("evidence", sa.JSON(), nullable=True))
