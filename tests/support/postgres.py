"""A real PostgreSQL that stands for the user's warehouse."""

from contextlib import contextmanager
from itertools import count

import psycopg
import pytest

from agent_graph.executors.postgres_executor import client_access
from agent_graph.executors.scratch_postgres import program_path, started_server

needs_postgres = pytest.mark.skipif(
    not program_path("initdb"), reason="PostgreSQL is not installed"
)
PASSWORD = "hunter2-of-the-warehouse"


@contextmanager
def databases():
    """Give a function that makes a database from DDL, and returns its address."""
    numbers = count()
    with started_server() as server:

        def create(ddl):
            name = f"shop{next(numbers)}"
            run(client_access(server)[0], f"CREATE DATABASE {name}")
            url = server.set(database=name, password=PASSWORD, drivername="postgresql")
            address = url.render_as_string(hide_password=False)
            run(address, ddl)
            return address

        yield create


def run(address, sql):
    with psycopg.connect(address, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None
