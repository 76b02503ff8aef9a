"""One pass through the scripts and back, with writers in between, noting what goes wrong."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final

from guards.builders.migration.consumers import live_view
from guards.builders.migration.draft import UNDO_AT_ONCE, UNDO_CONTRACT, PackageDraft
from guards.builders.migration.postgres.target import Target
from guards.core.words import listed
from guards.jobs.change.proof.postgres.outline import Outline, differences, outline_of
from guards.jobs.change.proof.postgres.rows import ExpectedRows
from guards.jobs.change.proof.walkthrough import BUILDS, PARITY, ROLLBACK
from guards.probes import Executor, QueryError, count_rows
from guards.probes.sandbox import identifier, literal

CARRIED: Final = "nothing is lost"
IN_ORDER: Final = "wrong order is refused"
AT_ONCE: Final = "one statement"


class StoppedError(Exception):
    """A script failed, so that nothing after it can be tried."""


@dataclass
class Rehearsal:
    executor: Executor
    run_script: Callable[[str], None]
    """Raises QueryError."""
    draft: PackageDraft
    files: Mapping[str, str]
    faults: dict[str, str] = field(default_factory=dict)
    """The first fault under each check's name."""

    @cached_property
    def target(self) -> Target:
        return Target(self.draft.migration)

    @cached_property
    def rows(self) -> ExpectedRows:
        return ExpectedRows(self.executor, self.target)

    def staged(self) -> None:
        """Raises StoppedError. The table ends as it began, with the writers' rows added."""
        draft, old = self.draft, self.target.column.name
        self.rows.begin()
        before = outline_of(self.executor)
        if draft.at_once_path in self.files:
            self._run(AT_ONCE, draft.at_once_path)
            self._compare(AT_ONCE, "after it", *self._final)
            self._run(AT_ONCE, UNDO_AT_ONCE)
            self._restored(AT_ONCE, "after it is undone", before, old)
        self._refused(draft.contract_path, "before the first stage")
        self._refused(UNDO_CONTRACT, "before the first stage")
        self._run(BUILDS, draft.expand_path)
        self._run(ROLLBACK, draft.undo_path)
        self._restored(ROLLBACK, "after the first stage is undone", before, old)

        self._run(BUILDS, draft.expand_path)
        self._between_stages()
        self._migrate(BUILDS, undo=False)
        views = self._view_rows()
        self._run(BUILDS, draft.contract_path)
        self._after_contract(before, views)
        self._refused(draft.undo_path, "after the contract stage")

        self._run(ROLLBACK, UNDO_CONTRACT)
        has_values = bool(draft.migration.new or draft.migration.key)
        if has_values or not self.target.column.is_required:
            self._migrate(ROLLBACK, undo=True)
            self._run(ROLLBACK, draft.undo_path)
            self._restored(ROLLBACK, "after the rollback", before, old if has_values else "")

    def one_step(self) -> None:
        """Raises StoppedError."""
        migration, table = self.draft.migration, self.target.table
        if migration.operation == "require":
            column = identifier(self.target.column.name)
            self.executor.execute(f"DELETE FROM {table} WHERE {column} IS NULL")
        before, rows = outline_of(self.executor), self._digest(table)
        self._run(BUILDS, self.draft.expand_path)
        if outline_of(self.executor) == before:
            self._note(BUILDS, "the script changes nothing")
        self._run(ROLLBACK, self.draft.undo_path)
        if self._digest(table) != rows:
            self._note(ROLLBACK, "after the rollback, the rows differ")
        # A dropped table's script says that only its rows return.
        odd = [] if migration.change.drops_table else differences(before, outline_of(self.executor))
        if odd:
            self._note(ROLLBACK, f"after the rollback, {listed(odd)}")

    def finish(self) -> None:
        """Make the change for good, so that the next one of a set finds what it expects."""
        self.executor.execute(f"DROP TABLE IF EXISTS {self.target.backup}")
        self._run(BUILDS, self.draft.expand_path)
        if self.draft.migration.is_staged:
            self._migrate(BUILDS, undo=False)
            self._run(BUILDS, self.draft.contract_path)

    @property
    def _final(self) -> tuple[str, str]:
        """The name and the type that the column ends with."""
        migration = self.draft.migration
        if migration.operation == "retype":
            return self.target.column.name, migration.new_type
        return migration.new, ""

    def _between_stages(self) -> None:
        migration, old = self.draft.migration, self.target.column.name
        with self._noting(PARITY, "a writer between the stages"):
            self.rows.write(old)
            if migration.new:
                self.rows.write(migration.new, self._final[1])
            else:
                self._leave_out()
        self._compare(PARITY, "after the first stage", old)
        if migration.new:
            self._compare(PARITY, "in the new column", migration.new, self._final[1])

    def _leave_out(self) -> None:
        """Such a row could not be given NOT NULL back, so it is only tried."""
        written = self.rows.written
        with self._undone():
            self.rows.write("")
        self.rows.written = written

    def _after_contract(self, before: Outline, views: Mapping[str, str]) -> None:
        migration = self.draft.migration
        if migration.operation != "retype":
            for view, rows in self._view_rows().items():
                if rows != views.get(view):
                    self._note(CARRIED, f"the view {view} gives other rows after the contract")
        if migration.new:
            with self._noting(PARITY, "a writer after the contract"):
                self.rows.write(*self._final)
        self._compare(PARITY, "after the contract stage", *self._final)
        after, place = outline_of(self.executor), f".{self.target.column.name}"
        # Definitions change with the column, so only the names are compared.
        if migration.operation == "rename":
            after |= {name.removesuffix(f".{migration.new}") + place: "" for name in after}
        dropped = [f" {each.name}" for each in self.target.dependents() if each.name]
        dropped += [f".{each.name}" for each in self.target.dependents() if each.name]
        for name in before.keys() - after.keys():
            own = name.endswith(place) or any(f"{each} " in f"{name} " for each in dropped)
            if migration.new or not own:
                self._note(CARRIED, f"{name} is gone after the contract")
        if left := [n for n in outline_of(self.executor) if "warrant_" in n and n not in before]:
            self._note(CARRIED, f"{listed(left)} is left over after the contract")

    def _view_rows(self) -> dict[str, str]:
        """Only those that give the same rows twice can show a difference."""
        views = (v.table for v in self.target.dependents("view") if self._exists(v.table))
        digests = {view: self._digest(view) for view in views}
        return {view: rows for view, rows in digests.items() if rows == self._digest(view)}

    def _digest(self, relation: str) -> str:
        """Letters are sorted within a row, since a view may gather a list in any order."""
        letters = "SELECT string_agg(c, '' ORDER BY c) FROM regexp_split_to_table(t::text, '') c"
        rows = f"SELECT md5(({letters})) AS digest FROM {relation} t"
        [(digest,)] = self.executor.execute(
            f"SELECT md5(string_agg(digest, '' ORDER BY digest)) FROM ({rows}) digests"
        )
        return str(digest)

    def _migrate(self, check: str, *, undo: bool) -> None:
        for consumer in self.draft.rewritten:
            view = live_view(consumer.view, self.draft.migration) if consumer.view else None
            if view and self._exists(view.table):
                self._run(check, consumer.undo_path if undo else consumer.path)

    def _exists(self, relation: str) -> bool:
        return bool(
            count_rows(self.executor, f"pg_class WHERE oid = to_regclass({literal(relation)})")
        )

    def _restored(self, check: str, when: str, before: Outline, column: str) -> None:
        if odd := differences(before, outline_of(self.executor)):
            self._note(check, f"{when}, {listed(odd)}")
        self._compare(check, when, column)

    def _compare(self, check: str, when: str, column: str, column_type: str = "") -> None:
        with self._noting(check, f"{when}, reading the table"):
            if fault := self.rows.fault(column, column_type):
                self._note(check, f"{when}, {fault}")

    def _refused(self, path: str, when: str) -> None:
        before = outline_of(self.executor)
        try:
            self.run_script(self.files[path])
        except QueryError:
            if outline_of(self.executor) == before:
                return
        self._note(IN_ORDER, f"{path} changes the table, or does not stop, {when}")
        raise StoppedError

    def _run(self, check: str, path: str) -> None:
        try:
            self.run_script(self.files[path])
        except QueryError as error:
            if not error.is_of_sql:
                raise
            self._note(check, f"{path} fails: {error}")
            raise StoppedError from None

    @contextmanager
    def _undone(self) -> Iterator[None]:
        self.executor.execute("BEGIN")
        try:
            yield
        finally:
            self.executor.execute("ROLLBACK")

    @contextmanager
    def _noting(self, check: str, what: str) -> Iterator[None]:
        try:
            yield
        except QueryError as error:
            self._note(check, f"{what} fails: {error}")

    def _note(self, check: str, fault: str) -> None:
        self.faults.setdefault(check, fault)

    def misses(self) -> Iterator[str]:
        """Break the table on purpose, and yield each fault that the comparisons do not see."""
        table, before = self.target.table, outline_of(self.executor)
        with self._undone():
            self.executor.execute(f"ALTER TABLE {table} ADD CHECK (true)")
            if not differences(outline_of(self.executor), before):
                yield "a lost constraint"
        with self._undone():
            self.rows.forget_one()
            if not self.rows.fault(""):
                yield "a lost row"
