"""One pass through the stages and back, which notes what went wrong under each promise."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Final

from guards.builders.migration.migration import Migration
from guards.builders.migration.sample.scripts import BACKUP, STAGED
from guards.builders.migration.sql.alter import restores_not_null
from guards.core.words import counted, listed
from guards.probes import (
    Executor,
    QueryError,
    count_rows,
    diff_rows,
)
from guards.probes.sandbox import identifier

ORIGINAL: Final = "original"
"""The table as it is today. No stage touches it."""
BUILDS: Final = "migration builds"
PARITY: Final = "parity"
ROLLBACK: Final = "rollback"
UNSEEN: Final = "DuckDB cannot see defaults, indexes, constraints, triggers or grants"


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
    executor: Executor
    migration: Migration
    script: Script
    faults: dict[str, str] = field(default_factory=dict)
    """The first fault under each check's name."""

    def run(self) -> Mapping[str, str]:
        migration, script = self.migration, self.script
        today = columns_of(self.executor, ORIGINAL)
        expanded = [*today, *filter(None, [migration.new.lower()])]
        self._reset()
        if not self._stage(BUILDS, "the first stage", script.expand, expanded):
            return self.faults
        self._read("after the first stage")
        if failures := self._parity_failures():
            self._note(PARITY, f"the parity test fails for {counted(failures, 'generated row')}")
        gone = migration.new if migration.keeps_name else migration.old
        contracted = [name for name in expanded if name != gone.lower()]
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
        return bool(self._parity_failures())

    def _reset(self) -> None:
        self.executor.execute(
            f"DROP TABLE IF EXISTS {BACKUP}; CREATE OR REPLACE TABLE {STAGED} AS FROM {ORIGINAL}"
        )
        if self._is_required():
            old = identifier(self.migration.old)
            self.executor.execute(f"ALTER TABLE {STAGED} ALTER COLUMN {old} SET NOT NULL")

    def _stage(
        self, check: str, what: str, statements: Sequence[str], columns: Sequence[str] = ()
    ) -> bool:
        with self._noting(check, what):
            for statement in statements:
                self.executor.execute(statement)
            odd = sorted(set(columns) ^ set(columns_of(self.executor, STAGED))) if columns else []
            if odd:
                self._note(check, f"after {what}, {listed(odd)} is not as it should be")
            return not odd
        return False

    def _read(self, when: str) -> None:
        """The model gives today's columns from the new one, so it shows that no value is lost."""
        if self._keep(BUILDS, f"the dbt model {when}", self.script.model, "compat"):
            kept = [n for n in columns_of(self.executor, ORIGINAL) if n != self._dropped()]
            self._compare(PARITY, f"the table {when}", ORIGINAL, "compat", kept)
        for reader in self.script.readers:
            if self._keep(reader.check, f"{when}, it", reader.sql, "actual"):
                self._compare_reader(reader, when)

    def _compare_reader(self, reader: RewrittenReader, when: str) -> None:
        expected = list(columns_of(self.executor, reader.expected))
        actual = list(columns_of(self.executor, "actual"))
        if actual != expected:
            odd = listed(sorted(set(actual) ^ set(expected))) or "their order"
            self._note(reader.check, f"{when}, its output columns differ in {odd}")
        else:
            kept = [name for name in expected if name not in reader.emptied]
            self._compare(reader.check, f"its output {when}", reader.expected, "actual", kept)

    def _compare_with_today(self, when: str, *, has_values: bool) -> None:
        today, now = (columns_of(self.executor, table) for table in (ORIGINAL, STAGED))
        old = self.migration.old.lower()
        if odd := sorted({name for name, _ in today.items() ^ now.items()}):
            self._note(ROLLBACK, f"{when}, the schema differs in {listed(odd)}")
        elif self._is_required() and old in self._nullable():
            self._note(ROLLBACK, f"{when}, {old} has lost its NOT NULL")
        else:
            kept = [name for name in today if has_values or name != old]
            self._compare(ROLLBACK, f"the table {when}", ORIGINAL, STAGED, kept)

    def _compare(self, check: str, what: str, one: str, other: str, names: Sequence[str]) -> None:
        with self._noting(check, what):
            if differing := diff_rows(self.executor, one, other, names).differing:
                self._note(check, f"{what} differs in {counted(differing, 'row')}")

    def _parity_failures(self) -> int:
        with self._noting(PARITY, "the parity test"):
            return count_rows(self.executor, f"({self.script.parity_test}) AS failures")
        return 0

    @contextmanager
    def _noting(self, check: str, what: str) -> Iterator[None]:
        try:
            yield
        except QueryError as error:
            if not error.is_of_sql:
                raise
            self._note(check, f"{what} fails: {error}")

    def _keep(self, check: str, what: str, sql: str, table: str) -> bool:
        return self._stage(check, what, [f"CREATE OR REPLACE TABLE {table} AS {sql}"])

    def _note(self, check: str, fault: str) -> None:
        self.faults.setdefault(check, fault)

    def _nullable(self) -> set[str]:
        return {c.name.lower() for c in self.executor.describe(STAGED) if c.nullable}

    def _is_required(self) -> bool:
        return self.script.is_stored and restores_not_null(self.migration)

    def _dropped(self) -> str:
        return self.migration.old.lower() if self.migration.operation == "drop" else ""


def columns_of(executor: Executor, table: str) -> dict[str, str]:
    """Return each column's type, by its name in lower case."""
    return {column.name.lower(): column.type for column in executor.describe(table)}
