"""Alembic migrations of the ledger. A revision is named after the format that it leads to."""

from alembic import command
from alembic.config import Config
from sqlalchemy import Engine, update

from agent_graph.audit.tables import LEDGER_FORMAT, Format


def upgrade(engine: Engine, stored_format: int) -> None:
    """Bring the ledger to today's format, wholly or not at all."""
    with engine.begin() as connection:
        # First, because SQLite's driver begins a transaction for an UPDATE and not for a CREATE.
        connection.execute(update(Format).values(version=LEDGER_FORMAT))
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "agent_graph.audit:migrations")
        command.stamp(config, str(stored_format))
        command.upgrade(config, str(LEDGER_FORMAT))
