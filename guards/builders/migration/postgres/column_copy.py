"""A second column that holds the same values as the first, whichever of the two is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from guards.builders.migration.postgres.blocks import backfill, copy_grants
from guards.builders.migration.postgres.rebuilt import (
    CONSTRAINTS,
    TWIN,
    add_unchecked,
    build_constraints,
    build_indexes,
    drop_constraint,
)
from guards.builders.migration.postgres.script import (
    PATIENT,
    QUICK,
    lock,
    name,
    own_object,
    short,
    stop_if,
    transaction,
)
from guards.builders.migration.postgres.target import Target, declaration
from guards.core.canonical import sha256
from guards.core.dependents import Dependent, LiveColumn
from guards.probes.sandbox import literal
from guards.sql.column_types import parse_type
from guards.sql.postgres_values import converted, differ, dollar_quoted, is_lost

IS_OWN: Final = f"""identity ~ '^(index .+[.]|table constraint )"?{TWIN}'"""
"""Of a dependent: the scripts made it."""

_SYNC: Final = """\
BEGIN
  IF TG_ARGV[0] = 'first' THEN
    IF {copy_is_written} AND {copy_differs} THEN
      NEW.{source} := {backward};
    END IF;
    PERFORM set_config({seen}, quote_nullable(NEW.{source}::text), true);
  ELSIF quote_nullable(NEW.{source}::text) = current_setting({seen}) AND {copy_differs} THEN
    NEW.{source} := {backward};
  END IF;
{settle}
  RETURN NEW;
END"""
_IN_STEP: Final = "  NEW.{copy} := {forward};"
# The old type may hold less than was written. The copy keeps that, for as long as it agrees.
_KEEPING_MORE: Final = """\
  IF {source_differs} THEN
    NEW.{copy} := {forward};
  END IF;"""


@dataclass(frozen=True)
class ColumnCopy:
    target: Target
    source: LiveColumn
    copy: LiveColumn
    twins: Sequence[Dependent] = ()

    @property
    def parity(self) -> str:
        return short(f"{TWIN}{self.target.column.name}_parity")

    @property
    def function(self) -> str:
        return self.target.beside(f"{TWIN}{self.target.parts[-1]}_{self.target.column.name}")

    @property
    def triggers(self) -> dict[str, str]:
        marks = {"first": "!", "last": "~"}
        return {turn: short(f"{mark}{TWIN}{self.copy.name}") for turn, mark in marks.items()}

    @property
    def is_begun(self) -> str:
        first = literal(self.triggers["first"])
        place = f"(tgrelid, tgname) = ({self.target.oid}, {first})"
        return f"EXISTS (SELECT FROM pg_trigger WHERE {place})"

    @property
    def is_whole(self) -> str:
        """The database itself has then checked every row, and checks each that is written."""
        return (
            f"{self.is_begun} AND EXISTS (\n  SELECT FROM pg_constraint WHERE convalidated\n"
            f"    AND (conrelid, conname) = ({self.target.oid}, {literal(self.parity)})\n)"
        )

    @property
    def may_be_domain(self) -> bool:
        """A domain's own default would pass for a writer's value."""
        return "." in self.copy.type or parse_type(self.copy.type, "postgres") is None

    @property
    def tables(self) -> list[str]:
        """Those to lock, in the order in which an insert locks them."""
        keys = [each for each in self.twins if each.kind == "foreign key"]
        return [*(key.table for key in keys), self.target.table, *(key.parent for key in keys)]

    def expand(self, *checks: str) -> list[str]:
        """Return the steps that add it. `checks` may stop them before the first."""
        target, source, copy = self.target, name(self.source.name), name(self.copy.name)
        back = converted(copy, self.copy.type, self.source.type)
        parity = f"NOT ({differ(source, back, self.source.type)})"
        if self.copy.is_required:
            parity = f"{copy} IS NOT NULL AND {parity}"
        value = converted(f"t.{source}", self.source.type, self.copy.type)
        is_empty = f"num_nulls(t.{copy}) > num_nulls(t.{source})"
        default = " DEFAULT NULL" if self.may_be_domain else ""
        adding = transaction(
            lock([target.table]),
            target.alter(f"ADD COLUMN IF NOT EXISTS {copy} {declaration(self.copy)}{default}"),
            copy_grants(target, self.source.name, self.copy.name),
            self.start_sync(),
            add_unchecked(target.table, self.parity, f"CHECK ({parity})"),
        )
        return [
            *checks,
            self._require_own_copy(),
            stop_if(
                f"EXISTS (\n  SELECT FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid\n"
                f"  WHERE inhparent = {target.oid} AND NOT c.relispartition\n)",
                "Other tables inherit from this one, and no trigger would keep them in step",
            ),
            self._require_survival(),
            adding,
            backfill(target, f"SET {copy} = {value} WHERE {is_empty}"),
            build_indexes([each for each in self.twins if each.kind == "index"]),
            build_constraints([each for each in self.twins if each.kind in CONSTRAINTS]),
            f"{PATIENT}\n-- This comes last, and marks the stage as finished.",
            transaction(
                target.alter(f"VALIDATE CONSTRAINT {name(self.parity)}"),
                QUICK,
                *(self._not_null() if self.copy.is_required else ()),
            ),
        ]

    def require_whole(self) -> str:
        message = (
            f"{self.copy.name} is not known to hold every value: finish the expand stage first"
        )
        return stop_if(f"NOT ({self.is_whole})", message)

    def removal(self, *checks: str) -> list[str]:
        """Return the steps that take it away again, however far it has come."""
        target, copy = self.target, self.copy.name
        incoming = (t for t in self.twins if t.kind == "foreign key" and self.source.name in t.held)
        dropping = transaction(
            lock(self.tables),
            self._require_own_copy(),
            *checks,
            target.require_no_other_dependent(
                copy, ["its default"], "Put its readers back first", apart_from=IS_OWN
            ),
            self.stop_sync(),
            *(drop_constraint(each.table, each.name) for each in incoming),
            target.alter(f"DROP COLUMN IF EXISTS {name(copy)}"),
        )
        back = f"The contract stage has run, or {self.source.name} has changed: undo that first"
        return [
            target.require_type(self.source.name, declaration(self.source), back),
            self._require_nothing_only_in_copy(),
            dropping,
        ]

    def start_sync(self) -> str:
        table = self.target.table
        statements = [
            "-- Whichever column is written, the other follows. Triggers fire in the order of\n"
            "-- their names, so one runs before the table's own, and one after them.",
            f"CREATE OR REPLACE FUNCTION {self.function}() RETURNS trigger LANGUAGE plpgsql AS "
            f"{dollar_quoted(self._sync_body())};",
        ]
        for turn, trigger in self.triggers.items():
            statements += [
                f"DROP TRIGGER IF EXISTS {name(trigger)} ON {table};",
                f"CREATE TRIGGER {name(trigger)} BEFORE INSERT OR UPDATE ON {table}\n"
                f"  FOR EACH ROW EXECUTE FUNCTION {self.function}('{turn}');",
                f"ALTER TABLE {table} ENABLE ALWAYS TRIGGER {name(trigger)};",
            ]
        return "\n".join(statements)

    def stop_sync(self) -> str:
        table, triggers = self.target.table, self.triggers.values()
        statements = [f"DROP TRIGGER IF EXISTS {name(each)} ON {table};" for each in triggers]
        function = f"DROP FUNCTION IF EXISTS {self.function}();"
        return "\n".join([*statements, own_object("ban-drop-function", function)])

    def _not_null(self) -> list[str]:
        """The parity check has shown it, so this needs no scan."""
        required = f"ALTER COLUMN {name(self.copy.name)} SET NOT NULL"
        return [lock([self.target.table]), self.target.alter(required)]

    def _require_own_copy(self) -> str:
        return stop_if(
            f"{self.target.has(self.copy.name)}\n  AND NOT {self.is_begun}",
            f"{self.copy.name} is no copy that this step made: is the script run out of order?",
        )

    def _require_nothing_only_in_copy(self) -> str:
        """While the parity check stands, only a wider type can hold what the source does not."""
        if self.source.type == self.copy.type:
            return ""
        value = converted(f"t.{name(self.source.name)}", self.source.type, self.copy.type)
        copy = f"t.{name(self.copy.name)}"
        rows = f"num_nulls({copy}) = 0 AND {differ(copy, value, self.copy.type)}"
        check = stop_if(
            f"EXISTS (\n  SELECT FROM {self.target.table} t WHERE {rows}\n)",
            f"{self.copy.name} holds values that {self.source.name} cannot. Mend those first",
            when=self.target.has(self.copy.name),
        )
        return f"{PATIENT}\n{check}\n{QUICK}"

    def _require_survival(self) -> str:
        """Once the parity check stands, a row with such a value could not be updated."""
        if self.source.type == self.copy.type:
            return ""
        lost = is_lost(f"t.{name(self.source.name)}", self.source.type, self.copy.type)
        check = stop_if(
            f"EXISTS (\n  SELECT FROM {self.target.table} t WHERE {lost}\n)",
            f"Values of {self.source.name} would not survive {self.copy.type}. Mend those first",
        )
        return f"{PATIENT}\n{check}\n{QUICK}"

    def _sync_body(self) -> str:
        source, copy = name(self.source.name), name(self.copy.name)
        forward = converted(f"NEW.{source}", self.source.type, self.copy.type)
        backward = converted(f"NEW.{copy}", self.copy.type, self.source.type)
        parts = {
            "source": source,
            "copy": copy,
            "forward": forward,
            "backward": backward,
            # OLD is all null in an insert.
            "copy_is_written": differ(f"NEW.{copy}", f"OLD.{copy}", self.copy.type),
            "copy_differs": differ(f"NEW.{copy}", forward, self.copy.type),
            "source_differs": differ(f"NEW.{source}", backward, self.source.type),
            "seen": f"'warrant.seen_{sha256(self.function.encode())[:8]}_' || pg_trigger_depth()",
        }
        settle = _IN_STEP if self.source.type == self.copy.type else _KEEPING_MORE
        return _SYNC.format(**parts, settle=settle.format(**parts))
