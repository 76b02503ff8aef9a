"""The writes made to one catalog, in order, in a SQLite file that many processes may share."""

import heapq
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from agent_graph.local_catalog.catalog import RUN_EVENT
from agent_graph.local_catalog.proposals import AspectProposal
from guards.core.canonical import digest
from guards.core.errors import InputError, UnavailableError

FORMAT = 1

_LOCK_SECONDS = 60
_SCHEMA = (
    # AUTOINCREMENT never reuses the number of a superseded row, which a reader may have seen.
    """CREATE TABLE IF NOT EXISTS writes (
        sequence INTEGER PRIMARY KEY AUTOINCREMENT,
        urn TEXT NOT NULL,
        aspect TEXT NOT NULL,
        change TEXT NOT NULL,
        value BLOB NOT NULL,
        observed INTEGER NOT NULL,
        version INTEGER NOT NULL
    )""",
    "CREATE INDEX IF NOT EXISTS writes_by_aspect ON writes (urn, aspect)",
    f"PRAGMA user_version = {FORMAT}",
)


class Entry(NamedTuple):
    sequence: int
    proposal: AspectProposal
    version: int


class Journal:
    """One connection, for one thread at a time."""

    def __init__(self, home: Path, catalog_name: str, *, former_name: str | None = None) -> None:
        """Writes that an earlier release kept under `former_name` are moved here."""
        self.path = _path_of(home, catalog_name)
        with self._explained():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._db = sqlite3.connect(
                self.path, timeout=_LOCK_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare()
            if former_name and (former := _path_of(home, former_name)).exists():
                self._take_over(former)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def since(self, sequence: int) -> list[Entry]:
        with self._explained():
            rows = self._db.execute(
                "SELECT sequence, urn, aspect, change, value, observed, version FROM writes"
                " WHERE sequence > ? ORDER BY sequence",
                (sequence,),
            )
            return [_entry(row) for row in rows]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep every other writer out, and keep all that is appended or none of it."""
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def append(self, proposal: AspectProposal, version: int) -> None:
        urn, aspect, change, value, observed = proposal[:5]
        if change == "UPSERT" and aspect != RUN_EVENT:
            # Nightly ingestion would otherwise grow the file, and every start, without bound.
            self._db.execute("DELETE FROM writes WHERE urn = ? AND aspect = ?", (urn, aspect))
        self._db.execute(
            "INSERT INTO writes (urn, aspect, change, value, observed, version)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (urn, aspect, change, orjson.dumps(value), observed, version),
        )

    def _prepare(self) -> None:
        with self._explained():
            (found,) = self._db.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise InputError(
                f"`{self.path}` has format {found}, newer than {FORMAT}: upgrade Warrant"
            )
        if found < FORMAT:
            with self.transaction():
                for statement in _SCHEMA:
                    self._db.execute(statement)

    def _take_over(self, former: Path) -> None:
        """One transaction covers both files, so no write is lost or moved twice."""
        with self._explained():
            self._db.execute("ATTACH DATABASE ? AS former", (str(former),))
            with self.transaction():
                if moved := self._db.execute("SELECT * FROM former.writes ORDER BY 1").fetchall():
                    own = self.since(0)
                    self._db.execute("DELETE FROM main.writes")
                    self._db.execute("DELETE FROM former.writes")
                    # Each keeps its order, and where both wrote an aspect the later write holds.
                    for entry in heapq.merge(own, map(_entry, moved), key=_observed):
                        self.append(entry.proposal, entry.version)
            self._db.execute("DETACH DATABASE former")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, orjson.JSONDecodeError) as error:
            raise UnavailableError(
                f"cannot use the catalog's writes in `{self.path}` ({str(error).lower()}):"
                " move the file away, or set WARRANT_HOME to a folder you can write to"
            ) from None


def _path_of(home: Path, catalog_name: str) -> Path:
    return home / "catalogs" / f"{digest(catalog_name)[:16]}.sqlite"


def _entry(row: tuple[Any, ...]) -> Entry:
    number, urn, aspect, change, value, observed, version = row
    proposal = AspectProposal(urn, aspect, change, orjson.loads(value), observed)
    return Entry(number, proposal, version)


def _observed(entry: Entry) -> int:
    return entry.proposal.observed
