"""What SQL analysis found, kept across runs under a digest of all that it depends on."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Final, TypeVar

import msgspec

from agent_graph.adapters.cache import cache_folder, code_version
from agent_graph.adapters.compression import DamagedError, compressed, expanded
from guards.core.canonical import digest
from guards.core.memory import remembering

ValueT = TypeVar("ValueT")
_TABLE: Final = "CREATE TABLE IF NOT EXISTS analysis (key BLOB PRIMARY KEY, content BLOB)"
_DAMAGED: Final = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def analyses_kept(home: Path) -> Iterator[None]:
    with closing(AnalysisCache(home)) as kept, remembering(kept):
        yield


class AnalysisCache:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._connection: sqlite3.Connection | None = None
        self._recalled: dict[bytes, Any] = {}
        self._new: dict[bytes, bytes] = {}

    def recall(self, question: object, kind: Any, work_out: Callable[[], ValueT]) -> ValueT:
        key = bytes.fromhex(digest([_version(), question]))
        if key not in self._recalled:
            if (value := self._read(key, kind)) is None:
                value = work_out()
                if not isinstance(value, Exception):
                    self._new[key] = compressed(key + msgspec.msgpack.encode(value))
            self._recalled[key] = value
        found: ValueT = self._recalled[key]
        return found

    def close(self) -> None:
        """What is new is written at once, so that no other process waits for the analysis."""
        if self._new:
            with self._optional(), self._open() as connection:
                insert = "INSERT OR REPLACE INTO analysis VALUES (?, ?)"
                connection.executemany(insert, self._new.items())
        self._disconnect()

    @property
    def _path(self) -> Path:
        """Each version has its own file, so that `prune` can remove an earlier one's."""
        return cache_folder(self._home) / f"sql-{_version()[:16]}.db"

    def _read(self, key: bytes, kind: Any) -> Any:
        with self._optional(), suppress(DamagedError, msgspec.DecodeError, TypeError):
            row = (
                self._open().execute("SELECT content FROM analysis WHERE key = ?", [key]).fetchone()
            )
            content = expanded(row[0]) if row else b""
            if content.startswith(key):  # Under the checksum, so no entry stands in for another.
                return _decoder(kind).decode(content[len(key) :])
        return None

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self._path)
            self._connection.execute(_TABLE)
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    @contextmanager
    def _optional(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self._disconnect()
            if getattr(error, "sqlite_errorcode", None) in _DAMAGED:
                with suppress(OSError):
                    self._path.unlink()


def _version() -> str:
    return code_version(("guards",), "sqlglot")


@cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind)
