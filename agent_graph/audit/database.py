"""Where the ledger lives: what it needs from a database, and SQLite in the home folder."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Protocol

from sqlalchemy import URL, Engine, ExceptionContext, create_engine, event

from guards.core.errors import InputError

if TYPE_CHECKING:
    from filelock import FileLock
    from langgraph.checkpoint.base import BaseCheckpointSaver

_BUSY_SECONDS: Final = 60


class Database(Protocol):
    engine: Engine
    place: str
    """For messages. It holds no password."""

    def prepare(self) -> None:
        """Called under the ledger's lock, before any table is read."""

    def lock(self, name: str) -> AbstractContextManager[object]:
        """Keep out every other thread and process. It ends when its holder dies."""

    def is_locked(self, name: str) -> bool: ...

    def shrink(self) -> None:
        """Give the room of deleted rows back to the disk."""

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
    def __init__(self, home: Path) -> None:
        self._home = home
        self.place = str(home / "ledger.db")
        url = URL.create("sqlite", database=self.place)
        if os.access(self.place, os.R_OK) and not os.access(home, os.W_OK):
            # To read, SQLite would make its write-ahead log if that is not there.
            mode = {"mode": "ro"} if (home / "ledger.db-wal").exists() else {"immutable": "1"}
            url = url.set(database=Path(self.place).absolute().as_uri(), query=mode | {"uri": "1"})
        self.engine = create_engine(
            url,
            connect_args={"timeout": _BUSY_SECONDS},
            max_overflow=-1,
        )
        event.listen(self.engine, "handle_error", self._name_file)

    def _name_file(self, failure: ExceptionContext) -> None:
        """SQLite's errors name none."""
        failure.original_exception.add_note(self.place)

    def prepare(self) -> None:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")

    def lock(self, name: str) -> FileLock:
        from filelock import FileLock

        return FileLock(self._home / "locks" / f"{name}.lock")

    def is_locked(self, name: str) -> bool:
        from filelock import Timeout

        try:
            with self.lock(name).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def shrink(self) -> None:
        for name in ("ledger.db", "checkpoints.db"):
            with closing(sqlite3.connect(self._home / name, _BUSY_SECONDS)) as connection:
                connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def checkpoints(self) -> Iterator[BaseCheckpointSaver[Any]]:
        from agent_graph.audit.checkpoints import CheckpointFile

        with self.lock("ledger"):  # Switching to WAL does not wait for another process.
            saver = CheckpointFile(self._home / "checkpoints.db", _BUSY_SECONDS)
        try:
            yield saver
        finally:
            saver.conn.close()
