"""Runs probes in PostgreSQL, through SQLAlchemy."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Final

from sqlalchemy import URL, Connection, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from guards.core.errors import InputError, UnavailableError
from guards.probes.executor import Cause, DescribedColumn, QueryError

_CONNECT_SECONDS: Final = "10"
# By the class of the SQLSTATE.
_CAUSES: Final[dict[str, Cause]] = {
    "22": "values",
    "23": "values",
    "25": "statement",
    "42": "statement",
    "53": "memory",
    "55": "time",
    "57": "time",
}


@dataclass
class PostgresExecutor:
    connection: Connection
    engine: str

    def execute(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            result = self.connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
        except DBAPIError as error:
            self.connection.rollback()
            cause = _CAUSES.get((getattr(error.orig, "sqlstate", "") or "")[:2], "unsupported")
            raise QueryError(_first_line(error), cause, type(error.orig).__name__) from None
        return [tuple(row) for row in result] if result.returns_rows else []

    def describe(self, rows: str) -> list[DescribedColumn]:
        """PostgreSQL does not say whether a query's column can be null."""
        self.execute(f"SELECT FROM {rows} LIMIT 0")  # So that a failure is a QueryError.
        result = self.connection.exec_driver_sql(
            f"SELECT * FROM {rows} LIMIT 0", execution_options={"no_parameters": True}
        )
        columns = [(each[0], each[1]) for each in result.cursor.description or ()]
        return [
            DescribedColumn(name, self.execute(f"SELECT {code}::regtype::text")[0][0], True)
            for name, code in columns
        ]


def postgres_url(address: str, setting: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError(
            f"{setting} is not an address of PostgreSQL: give postgresql://USER@HOST:PORT/DATABASE"
        )
    return url.set(drivername="postgresql+psycopg")


@contextmanager
def connected(url: URL, setting: str, **options: Any) -> Iterator[Connection]:
    """`options` are SQLAlchemy's for execution. `setting` names the address in an error."""
    url = url.set(query={"connect_timeout": _CONNECT_SECONDS, **url.query})
    try:
        connection = create_engine(url, poolclass=NullPool).connect()
    except ImportError:
        raise InputError(f"{setting} needs a driver: install `datahub-warrant[postgres]`") from None
    except DBAPIError as error:
        raise UnavailableError(
            f"cannot reach the database in {setting} ({_first_line(error)}): check it, or unset it"
        ) from None
    with connection:
        yield connection.execution_options(**options)


def client_access(url: URL) -> tuple[str, Mapping[str, str]]:
    """Return the address and the environment for `psql` or `pg_dump`.

    Anyone on the machine can read a command line, so the password goes in the environment.
    """
    password = url.password or url.query.get("password")
    query = {name: value for name, value in url.query.items() if name != "password"}
    bare = URL.create("postgresql", url.username, None, url.host, url.port, url.database, query)
    environment = {k: v for k, v in os.environ.items() if k.startswith("PG") or k == "HOME"}
    environment |= {"PGCONNECT_TIMEOUT": _CONNECT_SECONDS, "PGCLIENTENCODING": "UTF8"}
    if password:
        environment["PGPASSWORD"] = str(password)
    # libpq does not take `+` for a space.
    return bare.render_as_string().replace("+", "%20"), environment


def _first_line(error: DBAPIError) -> str:
    return str(error.orig).partition("\n")[0][:200]
