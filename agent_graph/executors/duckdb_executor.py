"""Runs probes in the DuckDB sandbox."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import duckdb

from agent_graph.executors.time_limit import time_limit
from guards.probes.executor import Cause, DescribedColumn, QueryError
from guards.probes.sandbox import Connection, identifier, literal, lock, open_sandbox, open_unlocked

_FILE_MEMORY_MIB: Final = 256
_CAUSES: Final[dict[type[Exception], Cause]] = {
    duckdb.InterruptException: "time",
    duckdb.OutOfMemoryException: "memory",
    duckdb.IOException: "storage",
    duckdb.BinderException: "statement",
    duckdb.CatalogException: "statement",
    duckdb.ParserException: "statement",
}


@dataclass
class DuckDbExecutor:
    connection: Connection
    engine: str = "DuckDB"

    def execute(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            return self.connection.execute(sql).fetchall()
        except duckdb.Error as error:
            message = str(error).partition("\n")[0][:200]
            cause = _CAUSES.get(type(error), "values")
            if cause == "statement" and "Type with name" in message:
                cause = "unsupported"
            kind = type(error).__name__.removesuffix("Exception")
            raise QueryError(message, cause, kind) from None

    def describe(self, rows: str) -> list[DescribedColumn]:
        found = self.execute(f"DESCRIBE FROM {rows}")
        return [DescribedColumn(name, kind, null == "YES") for name, kind, null, *_ in found]


@contextmanager
def open_duckdb(seconds: float, folder: Path | None = None) -> Iterator[DuckDbExecutor]:
    """An empty database. `seconds` is the limit for all that runs in it.

    Its SQL may read a scratch `folder`, and what does not fit in memory goes there.
    """
    folders, spill = ([str(folder)], str(folder / "spill")) if folder else ([], "")
    with open_sandbox(folders=folders, spill=spill) as connection, time_limit(connection, seconds):
        yield DuckDbExecutor(connection)


@contextmanager
def open_duckdb_file(path: Path, folders: Sequence[str] = ()) -> Iterator[DuckDbExecutor]:
    """A scratch database that dbt works on too. Its SQL reaches only `folders`."""
    with open_unlocked(memory_mib=_FILE_MEMORY_MIB) as connection:
        executor = DuckDbExecutor(connection)
        executor.execute(f"ATTACH {literal(str(path))}; USE {identifier(path.stem)}")
        lock(connection, folders)
        yield executor
