"""The ledger and the checkpoints in PostgreSQL, which any number of machines share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, Final

from langgraph.checkpoint.postgres import PostgresSaver
from psycopg import Connection
from psycopg.rows import DictRow, dict_row
from psycopg_pool import ConnectionPool
from sqlalchemy import create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError, OperationalError

from agent_graph.audit.checkpoints import CHECKPOINT_SERIALIZER
from guards.core.errors import InputError

_CONNECT: Final = {"connect_timeout": "10"}
# The server then ends a vanished machine's session, and with it its locks, within 30 seconds.
_KEEPALIVE: Final = {"idle": "15", "interval": "5", "count": "3"}
_LOCK_POLL_SECONDS: Final = 0.05


class Postgres:
    def __init__(self, address: str) -> None:
        try:
            url = make_url(address)
        except (ArgumentError, ValueError):
            raise InputError(
                "WARRANT_DATABASE_URL is not an address: give postgresql://USER@HOST:PORT/DATABASE"
            ) from None
        url = url.set(drivername="postgresql", query=_CONNECT | dict(url.query))
        self._address = url.render_as_string(hide_password=False)
        self.place = url.set(query={}).render_as_string()
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, max_overflow=-1
        )

    def prepare(self) -> None:
        pass

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        settings = [func.set_config(f"tcp_keepalives_{k}", v, False) for k, v in _KEEPALIVE.items()]
        take = select(func.pg_try_advisory_lock(_key(name)), *settings)
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            # A blocked statement would stall the holder's CREATE INDEX CONCURRENTLY for ever.
            while not connection.scalar(take):
                time.sleep(_LOCK_POLL_SECONDS)
            try:
                yield
            finally:
                try:
                    connection.execute(select(func.pg_advisory_unlock(_key(name))))
                except OperationalError:  # The lock ends with the session, and the work stands.
                    connection.invalidate()

    def is_locked(self, name: str) -> bool:
        with self.engine.begin() as connection:
            return not connection.scalar(select(func.pg_try_advisory_xact_lock(_key(name))))

    def shrink(self) -> None:
        """The server's own vacuuming does that."""

    @contextmanager
    def checkpoints(self) -> Iterator[PostgresSaver]:
        options: dict[str, Any] = {"autocommit": True, "row_factory": dict_row}
        pool: ConnectionPool[Connection[DictRow]] = ConnectionPool(
            self._address,
            kwargs=options,
            min_size=1,
            max_size=2,
            open=False,
            check=ConnectionPool.check_connection,
        )
        with pool:
            saver = PostgresSaver(pool, serde=CHECKPOINT_SERIALIZER)
            with self.lock("ledger"):
                saver.setup()
            yield saver


def _key(name: str) -> int:
    return int.from_bytes(sha256(f"warrant {name}".encode()).digest()[:8], signed=True)
