"""Where the ledger lives: what it needs from a database, and SQLite in the home folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, Final, Protocol

from filelock import FileLock, Timeout
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from sqlalchemy import URL, Engine, create_engine

from guards.core.errors import InputError

# State is plain JSON, so a checkpoint has no reason to name a class.
CHECKPOINT_SERIALIZER: Final = JsonPlusSerializer(allowed_msgpack_modules=None)
_BUSY_SECONDS: Final = 60


class Database(Protocol):
    engine: Engine
    place: str
    """For messages. It holds no password."""
    setting: str

    def prepare(self) -> None:
        """Called under the ledger's lock, before any table is read."""

    def lock(self, name: str) -> AbstractContextManager[object]:
        """Keep out every other thread and process. It ends when its holder dies."""

    def is_locked(self, name: str) -> bool: ...

    def checkpoints(self) -> AbstractContextManager[BaseCheckpointSaver[Any]]: ...


def open_database(home: Path, url: str | None) -> Database:
    if url is None:
        return Sqlite(home)
    try:
        from agent_graph.audit.postgres import Postgres
    except ImportError:
        raise InputError(
            "WARRANT_DATABASE_URL needs PostgreSQL's libraries: install Warrant's `postgres` extra"
        ) from None
    return Postgres(url)


class Sqlite:
    setting = "WARRANT_HOME"

    def __init__(self, home: Path) -> None:
        self._home = home
        self.place = str(home / "ledger.db")
        self.engine = create_engine(
            URL.create("sqlite", database=self.place),
            connect_args={"timeout": _BUSY_SECONDS},
            max_overflow=-1,
        )

    def prepare(self) -> None:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")

    def lock(self, name: str) -> FileLock:
        return FileLock(self._home / "locks" / f"{name}.lock")

    def is_locked(self, name: str) -> bool:
        try:
            with self.lock(name).acquire(blocking=False):
                return False
        except Timeout:
            return True

    @contextmanager
    def checkpoints(self) -> Iterator[SqliteSaver]:
        path = self._home / "checkpoints.db"
        with closing(sqlite3.connect(path, _BUSY_SECONDS, check_same_thread=False)) as connection:
            saver = SqliteSaver(connection, serde=CHECKPOINT_SERIALIZER)
            with self.lock("ledger"):  # Switching to WAL does not wait for another process.
                saver.setup()
            yield saver
