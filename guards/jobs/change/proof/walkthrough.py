"""One pass through the stages and back, which notes what went wrong under each promise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final

import duckdb

from guards.builders.migration.migration import Migration
from guards.builders.migration.sql.alter import restores_not_null
from guards.core.words import counted, listed
from guards.jobs.change.proof.scripts import BACKUP, STAGED
from guards.probes.sandbox import Connection, identifier

ORIGINAL: Final = "original"
"""The table as it is today. No stage touches it."""
BUILDS: Final = "migration builds"
PARITY: Final = "parity"
ROLLBACK: Final = "rollback"


@dataclass(frozen=True, slots=True)
class RewrittenReader:
    """A rewritten consumer. The table `expected` holds what it returned before."""

    check: str
    sql: str
    expected: str
    emptied: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Script:
    """DuckDB's statements for each part of a package."""

    expand: Sequence[str]
    contract: Sequence[str]
    undo_contract: Sequence[str]
    undo_expand: Sequence[str]
    model: str
    parity_test: str
    readers: Sequence[RewrittenReader] = ()
    is_stored: bool = True
    """A model or a view has no NOT NULL, and its rollback computes every value again."""


@dataclass(slots=True)
class Walkthrough:
    connection: Connection
    migration: Migration
    script: Script
    faults: dict[str, str] = field(default_factory=dict)
    """The first fault under each check's name."""

    def run(self) -> Mapping[str, str]:
        migration, script = self.migration, self.script
        today = columns_of(self.connection, ORIGINAL)
        expanded = [*today, *filter(None, [migration.new.lower()])]
        self._reset()
        if not self._stage(BUILDS, "the first stage", script.expand, expanded):
            return self.faults
        self._read("after the first stage")
        if failing := self._count(PARITY, "the parity test", script.parity_test):
            self._note(PARITY, f"the parity test fails for {counted(failing, 'generated row')}")
        contracted = [name for name in expanded if name != migration.old.lower()]
        if not self._stage(BUILDS, "the contract stage", script.contract, contracted):
            return self.faults
        self._read("after the contract stage")
        self._stage(ROLLBACK, "the rollback", [*script.undo_contract, *script.undo_expand])
        has_values = not script.is_stored or migration.operation != "drop" or bool(migration.key)
        self._compare_with_today("after the rollback", has_values=has_values)
        self._reset()
        self._stage(ROLLBACK, "undoing the first stage", [*script.expand, *script.undo_expand])
        self._compare_with_today("after the first stage is undone", has_values=True)
        return self.faults

    def parity_test_fails(self) -> bool:
        self._reset()
        self._stage(BUILDS, "the first stage", self.script.expand)
        return bool(self._count(PARITY, "the parity test", self.script.parity_test))

    def _reset(self) -> None:
        self.connection.execute(
            f"DROP TABLE IF EXISTS {BACKUP}; CREATE OR REPLACE TABLE {STAGED} AS FROM {ORIGINAL}"
        )
        if self._is_required():
            old = identifier(self.migration.old)
            self.connection.execute(f"ALTER TABLE {STAGED} ALTER COLUMN {old} SET NOT NULL")

    def _stage(
        self, check: str, what: str, statements: Sequence[str], columns: Sequence[str] = ()
    ) -> bool:
        try:
            for statement in statements:
                self.connection.execute(statement)
        except duckdb.Error as error:
            if isinstance(error, duckdb.InterruptException) or "Type with name" in str(error):
                raise  # The sandbox falls short here, and the package may not.
            return self._note(check, f"{what} fails: {cause_of(error)}")
        odd = sorted(set(columns) ^ set(columns_of(self.connection, STAGED))) if columns else []
        return not odd or self._note(check, f"after {what}, {listed(odd)} is not as it should be")

    def _read(self, when: str) -> None:
        """The model gives today's columns from the new one, so it shows that no value is lost."""
        if self._keep(BUILDS, f"the dbt model {when}", self.script.model, "compat"):
            kept = [n for n in columns_of(self.connection, ORIGINAL) if n != self._dropped()]
            self._compare(PARITY, f"the table {when}", ORIGINAL, "compat", kept)
        for reader in self.script.readers:
            if self._keep(reader.check, f"{when}, it", reader.sql, "actual"):
                self._compare_reader(reader, when)

    def _compare_reader(self, reader: RewrittenReader, when: str) -> None:
        expected = list(columns_of(self.connection, reader.expected))
        actual = list(columns_of(self.connection, "actual"))
        if actual != expected:
            odd = listed(sorted(set(actual) ^ set(expected))) or "their order"
            self._note(reader.check, f"{when}, its output columns differ in {odd}")
        else:
            kept = [name for name in expected if name not in reader.emptied]
            self._compare(reader.check, f"its output {when}", reader.expected, "actual", kept)

    def _compare_with_today(self, when: str, *, has_values: bool) -> None:
        today, now = (columns_of(self.connection, table) for table in (ORIGINAL, STAGED))
        old = self.migration.old.lower()
        if odd := sorted({name for name, _ in today.items() ^ now.items()}):
            self._note(ROLLBACK, f"{when}, the schema differs in {listed(odd)}")
        elif self._is_required() and old in self._nullable():
            self._note(ROLLBACK, f"{when}, {old} has lost its NOT NULL")
        else:
            kept = [name for name in today if has_values or name != old]
            self._compare(ROLLBACK, f"the table {when}", ORIGINAL, STAGED, kept)

    def _compare(self, check: str, what: str, one: str, other: str, names: Sequence[str]) -> None:
        listing = ", ".join(map(identifier, names)) or "1"  # With no column, rows still count.
        a, b = (f"SELECT {listing} FROM {table}" for table in (one, other))
        counts = (self._count(check, what, f"{x} EXCEPT ALL {y}") for x, y in ((a, b), (b, a)))
        if differing := max(counts):
            self._note(check, f"{what} differs in {counted(differing, 'row')}")

    def _count(self, check: str, what: str, sql: str) -> int:
        return row_count(self.connection, "found") if self._keep(check, what, sql, "found") else 0

    def _keep(self, check: str, what: str, sql: str, table: str) -> bool:
        return self._stage(check, what, [f"CREATE OR REPLACE TABLE {table} AS {sql}"])

    def _note(self, check: str, fault: str) -> bool:
        self.faults.setdefault(check, fault)
        return False

    def _nullable(self) -> set[str]:
        described = self.connection.execute(f"DESCRIBE {STAGED}").fetchall()
        return {name.lower() for name, _, nullable, *_ in described if nullable == "YES"}

    def _is_required(self) -> bool:
        return self.script.is_stored and restores_not_null(self.migration)

    def _dropped(self) -> str:
        return self.migration.old.lower() if self.migration.operation == "drop" else ""


def columns_of(connection: Connection, table: str) -> dict[str, str]:
    """Return each column's type, by its name in lower case."""
    described = connection.execute(f"DESCRIBE {table}").fetchall()
    return {name.lower(): kind for name, kind, *_ in described}


def row_count(connection: Connection, table: str) -> int:
    return int(connection.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0])


def cause_of(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
