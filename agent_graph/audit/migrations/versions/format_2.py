"""Received events, and the history of each."""

from alembic import op
from sqlalchemy import JSON, Column, Integer, String

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "event",
        Column("id", String, primary_key=True),
        Column("body_sha256", String, nullable=False),
        Column("run", String, nullable=False, unique=True),
        Column("request", JSON, nullable=False),
        Column("state", String, nullable=False, index=True),
        Column("attempt", Integer, nullable=False),
        Column("first_attempt", Integer, nullable=False),
    )
    op.create_table(
        "stage",
        Column("number", Integer, primary_key=True),
        Column("run", String, nullable=False, index=True),
        Column("attempt", Integer, nullable=False),
        Column("at", String, nullable=False),
        Column("name", String, nullable=False),
        Column("detail", String, nullable=False),
    )
