"""The user's own database, in WARRANT_WAREHOUSE_URL. Every transaction on it is read-only."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from sqlalchemy import Connection, event

from agent_graph.executors.postgres_executor import PostgresExecutor, connected, postgres_url

WAREHOUSE_SETTING: Final = "WARRANT_WAREHOUSE_URL"


@contextmanager
def open_warehouse(address: str, seconds: float) -> Iterator[PostgresExecutor]:
    """`seconds` is the limit for each statement. Nothing is ever committed."""

    def limit(connection: Connection) -> None:
        # Set for each transaction, since a pooler may hand each to another session.
        connection.exec_driver_sql(
            f"SET LOCAL statement_timeout = {max(round(seconds * 1000), 1)};"
            "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO';"
            "SELECT 1"  # After its first query, a transaction cannot be made read-write.
        )

    url = postgres_url(address, WAREHOUSE_SETTING)
    with connected(url, WAREHOUSE_SETTING, postgresql_readonly=True) as connection:
        event.listen(connection, "begin", limit)
        yield PostgresExecutor(connection, "your PostgreSQL")
