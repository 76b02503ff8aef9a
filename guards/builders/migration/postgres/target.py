"""The table and the column that the scripts change, and the questions that they ask about them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Final

from guards.builders.migration.migration import Migration
from guards.builders.migration.postgres.script import block, name, note, short, stop_for, stop_if
from guards.core.dependents import Dependent, LiveColumn
from guards.jobs.change.database.routines import inserts_by_position, names_column
from guards.probes.sandbox import literal
from guards.sql.postgres_catalog import DEPENDENCIES, OWN_FUNCTIONS
from guards.sql.spelling import in_comment

REBUILD: Final = "Build the package again with WARRANT_WAREHOUSE_URL set"
_ROUTINES: Final = """\
SELECT identity FROM (
{functions}
) p WHERE prosrc ~* {column} AND proname NOT LIKE 'warrant\\_%'
  AND (prosrc ~* {table} OR oid IN (SELECT tgfoid FROM pg_trigger WHERE tgrelid = {oid}))
UNION SELECT tgname FROM pg_trigger WHERE tgrelid = {oid}
  AND position('\\x00'::bytea || convert_to({argument}, getdatabaseencoding()) || '\\x00'::bytea
    IN '\\x00'::bytea || tgargs) > 0"""


@dataclass(frozen=True)
class Target:
    migration: Migration

    @cached_property
    def parts(self) -> tuple[str, ...]:
        """The database is never named, so a script changes the one that it is run in."""
        live = self.migration.live
        return (live.schema, live.name) if live else self.migration.relation_parts[-2:]

    @property
    def table(self) -> str:
        return self.beside(self.parts[-1])

    @property
    def oid(self) -> str:
        return f"{literal(self.table)}::regclass"

    @cached_property
    def column(self) -> LiveColumn:
        migration = self.migration
        known = migration.live.column(migration.old) if migration.live else None
        stated = LiveColumn(migration.old, migration.old_type, is_required=migration.is_required)
        return known or stated

    @property
    def said(self) -> str:
        return in_comment(self.column.name)

    @property
    def backup(self) -> str:
        column = f"_{self.column.name}" if self.column.name else ""
        return self.beside(f"{self.parts[-1]}_before_drop{column}")

    @property
    def backup_index(self) -> str:
        return short(f"{self.parts[-1]}_before_drop_{self.column.name}_key")

    def beside(self, other: str) -> str:
        """Return SQL for a name in the table's schema."""
        return ".".join(map(name, (*self.parts[:-1], short(other))))

    def dependents(self, *kinds: str) -> list[Dependent]:
        using = self.migration.live.using(self.column.name) if self.migration.live else []
        return [each for each in using if not kinds or each.kind in kinds]

    @cached_property
    def routines(self) -> list[Dependent]:
        """The triggers and functions that name the column."""
        live, is_drop = self.migration.live, self.migration.operation == "drop"
        return [
            each
            for each in (live.dependents if live else ())
            if names_column(each, self.parts[-1], self.column.name)
            or (is_drop and inserts_by_position(each, self.parts[-1]))
        ]

    @property
    def functions(self) -> list[Dependent]:
        live = self.migration.live
        return [each for each in live.dependents if each.kind == "function"] if live else []

    def alter(self, action: str) -> str:
        return f"ALTER TABLE {self.table} {action};"

    def attribute(self, column: str) -> str:
        """Return what may follow FROM, for the column's row in the catalog."""
        return f"pg_attribute WHERE attrelid = {self.oid} AND attname = {literal(column)}"

    def has(self, column: str) -> str:
        return f"EXISTS (SELECT FROM {self.attribute(column)})"

    def require_type(self, column: str, declaration: str, message: str) -> str:
        """Only PostgreSQL can say whether two spellings are one type."""
        wanted = "pg_attribute WHERE attrelid = 'warrant_type'::regclass AND attnum = 1"
        traits = "SELECT atttypid, atttypmod, attcollation FROM"
        said = note(f"Stops unless {in_comment(column)} is there, with the type that is expected.")
        return f"{said}\n" + block(
            f"CREATE TEMPORARY TABLE warrant_type (wanted {declaration});\n"
            f"IF NOT EXISTS (\n  {traits} {self.attribute(column)}\n"
            f"  INTERSECT {traits} {wanted}\n) THEN\n"
            f"  RAISE USING MESSAGE = {literal(message)};\nEND IF;\nDROP TABLE warrant_type;"
        )

    def require_known_nullability(self) -> str:
        if self.column.is_required:
            return ""
        condition = f"(SELECT attnotnull FROM {self.attribute(self.column.name)})"
        return stop_if(condition, f"{self.column.name} is NOT NULL, which would be lost. {REBUILD}")

    def require_no_other_dependent(
        self, column: str, allowed: Iterable[str], remedy: str, *, apart_from: str = ""
    ) -> str:
        """`apart_from` is a condition on a dependent's `identity`."""
        found = DEPENDENCIES.format(table=self.oid)
        objects = f"SELECT * FROM (\n{found}\n) d WHERE attname = {literal(column)}"
        if apart_from:
            objects += f"\n  AND NOT ({apart_from})"
        said = note(f"Stops if something needs {in_comment(column)} that is not provided for.")
        message = f"Nothing was dropped. {remedy}. These need {column}"
        return f"{said}\n{stop_for(objects, message, allowed)}"

    def require_no_routine(self, column: str, allowed: Iterable[Dependent]) -> str:
        query = _ROUTINES.format(
            functions=OWN_FUNCTIONS,
            column=_word(column),
            table=_word(self.parts[-1]),
            oid=self.oid,
            argument=literal(column),
        )
        message = (
            f"Edit each function or trigger that uses {column}, or add it to `allowed` in this "
            "script if it means another column. These name it"
        )
        names = (each.name if each.kind == "trigger" else each.identity for each in allowed)
        said = note(f"Stops if a function or a trigger still names {in_comment(column)}.")
        return f"{said}\n{stop_for(query, message, names)}"

    @property
    def cleared_functions(self) -> list[Dependent]:
        """Those that have the column's name in them, and mean something else by it."""
        word = self.column.name.lower()
        naming = (each for each in self.functions if word in each.definition.lower())
        return [each for each in naming if each not in self.routines]


def declaration(column: LiveColumn) -> str:
    return f"{column.type} COLLATE {column.collation}" if column.collation else column.type


def _word(text: str) -> str:
    escaped = re.sub(r"[^\w\x80-\U0010ffff]", lambda mark: f"\\{mark[0]}", text)
    return literal(rf"(?<!\w){escaped}(?!\w)")
