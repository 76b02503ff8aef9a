"""The ledger of runs and the evidence behind them."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, inspect
from sqlalchemy.exc import DatabaseError
from sqlmodel import Session, SQLModel, col, select

from agent_graph.adapters.compression import MAGIC, DamagedError, compressed, expanded
from agent_graph.audit.database import open_database
from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.tables import LEDGER_FORMAT, EvidenceUse, Format, Note, StoredEvidence
from agent_graph.audit.tables import Run as Run
from agent_graph.runtime.failures import as_warrant_error
from guards.core.errors import InputError


class Ledger:
    def __init__(self, home: Path, url: str | None = None) -> None:
        self.database = open_database(home, url)
        self.engine = self.database.engine
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self._stored_format() != LEDGER_FORMAT:
                with self.lock("ledger"):
                    self._create_or_upgrade()
        except OSError as error:
            raise InputError(
                f"cannot open `{home}` ({error.strerror}): check WARRANT_HOME"
            ) from None
        except DatabaseError as error:
            if url is None:
                raise as_warrant_error(error) from None
            cause, place = str(error.orig).partition("\n")[0], self.database.place
            raise InputError(
                f"cannot open `{place}` ({cause}): check WARRANT_DATABASE_URL"
            ) from None

    def close(self) -> None:
        self.engine.dispose()

    def lock(self, name: str) -> AbstractContextManager[object]:
        return self.database.lock(name)

    def evidence(self, run_id: str | None = None) -> EvidenceStore:
        """What is put there is kept for as long as the run is."""
        return _LedgerEvidence(self.engine, run_id)

    def save(self, row: SQLModel) -> None:
        with Session(self.engine) as session:
            session.merge(row)
            session.commit()

    def note(self, name: str, value: dict[str, Any] | None = None) -> dict[str, Any] | None:
        """Return the note, after saving it if a value is given."""
        if value is not None:
            self.save(Note(name=name, value=value))
            return value
        return next(iter(self.rows(select(Note.value).where(Note.name == name))), None)

    def recent(self, limit: int) -> Sequence[Run]:
        return self.rows(select(Run).order_by(col(Run.started).desc()).limit(limit))

    def find(self, reference: str) -> Run:
        """Accept an id, its start, or `last`, each also with a step's number after a dot."""
        reference = re.sub(r"\.[1-9]\d{0,5}$", "", reference)
        if reference == "last":
            found = self.recent(1)
        elif reference.isalnum():
            starts_with = col(Run.id).startswith(reference.lower())
            # An id in full is found through the index, which LIKE does not use.
            found = self.rows(select(Run).where(Run.id == reference)) or self.rows(
                select(Run).where(starts_with).limit(2)
            )
        else:
            found = []
        if len(found) != 1:
            problem = "several runs start with" if found else "there is no run"
            raise InputError(f"{problem} `{reference}`: see `warrant runs`", code="unknown_run")
        return found[0]

    def rows(self, statement: Any) -> Sequence[Any]:
        with Session(self.engine) as session:
            rows: Sequence[Any] = session.exec(statement).all()
            return rows

    def _stored_format(self) -> int | None:
        is_started = inspect(self.engine).has_table("format")
        return max(self.rows(select(Format.version)) if is_started else (), default=None)

    def _create_or_upgrade(self) -> None:
        self.database.prepare()
        stored = self._stored_format()
        if stored is None:
            SQLModel.metadata.create_all(self.engine)
            self.save(Format(version=LEDGER_FORMAT))
        elif stored < LEDGER_FORMAT:
            from agent_graph.audit.migrations import upgrade

            upgrade(self.engine, stored)
        elif stored > LEDGER_FORMAT:
            raise InputError(
                f"`{self.database.place}` was written by a newer Warrant: upgrade this one"
            )


class _LedgerEvidence(EvidenceStore):
    def __init__(self, engine: Engine, run_id: str | None) -> None:
        super().__init__()
        self._engine = engine
        self._run_id = run_id

    def _write(self, key: str, content: bytes) -> None:
        # The same digest is the same content, and PostgreSQL would log each repeat as an error.
        insert = import_module(f"sqlalchemy.dialects.{self._engine.name}").insert
        row = {"digest": key, "content": compressed(content)}
        with self._engine.begin() as connection:
            connection.execute(insert(StoredEvidence).on_conflict_do_nothing(), row)
            if self._run_id:
                use = {"digest": key, "run": self._run_id}
                connection.execute(insert(EvidenceUse).on_conflict_do_nothing(), use)

    def _read(self, key: str) -> bytes | None:
        stored = select(StoredEvidence.content).where(StoredEvidence.digest == key)
        with self._engine.connect() as connection:
            content: bytes | None = connection.scalar(stored)
        try:  # Earlier releases stored plain JSON.
            return expanded(content) if content and content.startswith(MAGIC) else content
        except DamagedError:
            return None
