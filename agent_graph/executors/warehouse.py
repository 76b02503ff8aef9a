"""The user's own database, in WARRANT_WAREHOUSE_URL. Every transaction on it is read-only."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from sqlalchemy import URL, Connection, event, make_url
from sqlalchemy.exc import ArgumentError

from agent_graph.executors.postgres_executor import PostgresExecutor, connected, postgres_url
from guards.sql.dialects import dialect_of

WAREHOUSE_SETTING: Final = "WARRANT_WAREHOUSE_URL"


def other_engine(address: str) -> URL | None:
    """Return the address if it is one of a database other than PostgreSQL."""
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        return None  # `open_warehouse` says what is wrong with it.
    return url if dialect_of(url.get_backend_name()) not in ("", "postgres") else None


@contextmanager
def open_warehouse(address: str, seconds: float) -> Iterator[PostgresExecutor]:
    """`seconds` is the limit for each statement. Nothing is ever committed."""

    def limit(connection: Connection) -> None:
        # Set for each transaction, since a pooler may hand each to another session.
        connection.exec_driver_sql(
            f"SET LOCAL statement_timeout = {max(round(seconds * 1000), 1)};"
            "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO';"
            "SET LOCAL row_security = off;"  # A count that a policy would cut short fails.
            "SET LOCAL standard_conforming_strings = on;"
            "SELECT 1"  # After its first query, a transaction cannot be made read-write.
        )

    url = postgres_url(address, WAREHOUSE_SETTING)
    with connected(url, WAREHOUSE_SETTING, postgresql_readonly=True) as connection:
        event.listen(connection, "begin", limit)
        yield PostgresExecutor(connection, "your PostgreSQL")
