"""A table for adapters, and what PostgreSQL needs to behave as SQLite does."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "adapter",
        sa.Column("run_id", sa.String(), sa.ForeignKey("run.id"), primary_key=True),
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("file", sa.String(), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        for table, column in (("run", "tokens"), ("stage", "done"), ("stage", "total")):
            op.alter_column(table, column, type_=sa.BigInteger())
        for table, column in (("episode", "key"), ("attempt", "lane"), ("model", "name")):
            op.alter_column(table, column, type_=sa.String(collation="C"))
