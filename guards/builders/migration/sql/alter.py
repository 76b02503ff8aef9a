"""The stages of a stored table, as scripts in its warehouse's dialect."""

import re
from typing import Final

from guards.builders.migration.migration import Migration
from guards.builders.migration.scripts import Stages
from guards.builders.migration.sql.frames import framed, stop_for_rows
from guards.sql.spelling import in_comment, sql_text

_COLLATION: Final = re.compile(r'\b(CHARACTER SET|COLLATE)\s+"?(\w+)', re.IGNORECASE)


def alter_stages(migration: Migration) -> Stages:
    table = _Table(migration)
    if not migration.is_staged:
        script, undo = _one_step(migration, table)
        return Stages(expand=script, contract="", undo_contract="", undo_expand=undo)
    return _drop(migration, table) if migration.operation == "drop" else _replace(migration, table)


def _parts(migration: Migration) -> tuple[str, ...]:
    """In MySQL the first part is the database, and a script changes the one that it is run in."""
    return migration.relation_parts[-1 if migration.dialect == "mysql" else 0 :]


def backup_parts(migration: Migration) -> tuple[str, ...]:
    *namespace, name = _parts(migration)
    column = f"_{in_comment(migration.old).lower()}" if migration.old else ""
    return (*namespace, f"{name}_before_drop{column}")


def restores_not_null(migration: Migration) -> bool:
    has_values = migration.operation != "drop" or bool(migration.key)
    return migration.is_required and has_values and migration.facts.has_set_not_null


def _one_step(migration: Migration, table: "_Table") -> tuple[str, str]:
    """Return the script, and the one that undoes it."""
    name, column, said = table.name, migration.old, in_comment(migration.old)
    if migration.operation == "add":
        purpose = f"Add {said} as the last column. It takes NULL, and has no default."
        return (
            table.script(purpose, table.add(column, migration.old_type)),
            table.script(f"Drop {said}, and all that was written to it.", table.drop(column)),
        )
    if migration.operation == "require":
        alter = f"ALTER TABLE {name} ALTER COLUMN {migration.spelt(column)}"
        return (
            table.script(
                f"Require {said}. This fails if a row holds NULL.", f"{alter} SET NOT NULL"
            ),
            table.script(f"Let {said} take NULL again.", f"{alter} DROP NOT NULL"),
        )
    backup = ".".join(map(migration.spelt, backup_parts(migration)))
    purpose = (
        "Keep a copy of the rows, then drop the table. Run this only when nothing reads or writes "
        "it any more. Drop the copy once no rollback is wanted."
    )
    undo = "Bring the rows back. Keys, indexes, defaults, NOT NULL and grants do not return."
    return (
        table.script(
            purpose,
            table.copy("*", name, backup),
            table.stop_unless_copied(backup),
            f"DROP TABLE {name}",
        ),
        table.script(undo, table.copy("*", backup, name)),
    )


def _replace(migration: Migration, table: "_Table") -> Stages:
    old, new = migration.old, migration.new
    said_old, said_new = in_comment(old), in_comment(new)
    forward, backward = migration.spelt(old), migration.spelt(new)
    if migration.operation == "retype":
        forward = f"CAST({forward} AS {migration.cast_type(migration.new_type)})"
        backward = f"CAST({backward} AS {migration.cast_type(migration.old_type)})"
    description = migration.column.description
    return Stages(
        expand=table.script(
            f"Expand: add {said_new} beside {said_old}, and fill it. Then have whatever writes "
            "the table fill both, and run the UPDATE again for the rows written in between.",
            table.add(new, migration.new_type),
            table.fill(new, forward),
            table.describe(new, description) if description else "",
        ),
        contract=table.script(
            f"Contract: drop {said_old}. Run this only when nothing reads or writes it any more.",
            table.stop_if_lost(old, backward),
            table.require(new),
            table.drop(old),
        ),
        undo_contract=table.script(
            f"Undo the contract stage: bring {said_old} back, as the last column, from {said_new}.",
            table.add(old, migration.old_type),
            table.fill(old, backward),
            table.require(old),
            table.describe(old, description) if description else "",
        ),
        undo_expand=table.script(
            f"Undo the expand stage, once the consumers read {said_old} again. It stops if "
            f"{said_old} is gone, since {said_new} then holds the only copy.",
            table.stop_if_lost(new, forward),
            table.drop(new),
        ),
    )


def _drop(migration: Migration, table: "_Table") -> Stages:
    old, said = migration.old, in_comment(migration.old)
    backup = ".".join(map(migration.spelt, backup_parts(migration)))
    kept = ", ".join(map(migration.spelt, (*migration.key, old))) if migration.key else "*"
    description = migration.column.description
    values = (
        "Rows written since then have no value."
        if migration.key
        else "The catalog declares no key to join on, so it comes back empty: its values are in "
        f"{in_comment(backup_parts(migration)[-1])}."
    )
    return Stages(
        expand=table.script(
            f"Deprecate: tell readers that {said} is going. Mark it deprecated in DataHub too.",
            table.describe(old, f"Deprecated: this column will be dropped. {description}"),
        ),
        contract=table.script(
            f"Contract: keep a copy of {said}, then drop it. Run this only when nothing reads or "
            "writes it any more. Drop the copy once no rollback is wanted.",
            table.copy(kept, table.name, backup),
            table.stop_unless_copied(backup),
            table.drop(old),
        ),
        undo_contract=table.script(
            f"Undo the contract stage: bring {said} back, as the last column. {values}",
            table.add(old, migration.old_type),
            table.restore(old, backup) if migration.key else "",
            table.require(old) if migration.key else "",
        ),
        undo_expand=table.script(
            "Undo the deprecation: put back the description that the catalog has.",
            table.describe(old, description),
        ),
    )


class _Table:
    """Each method returns one statement, or a comment where the dialect has none."""

    def __init__(self, migration: Migration) -> None:
        self._migration = migration
        self.name = ".".join(map(migration.spelt, _parts(migration)))
        self._facts = migration.facts
        self._spelt = migration.spelt

    def script(self, purpose: str, *statements: str) -> str:
        return framed(self._migration.dialect, purpose, statements)

    def stop_if_lost(self, column: str, other: str) -> str:
        """`other` is SQL for what the column that stays holds."""
        own = self._spelt(column)
        differs = f"{other} IS NULL OR {self._differ(own, other)}"
        rows = f"{self.name} WHERE {own} IS NOT NULL AND ({differs})"
        reason = f"{in_comment(column)} holds a value that the other column lacks"
        return stop_for_rows(rows, reason, self._migration.dialect)

    def _differ(self, one: str, other: str) -> str:
        """MySQL compares text without regard to case, unless it is taken as bytes."""
        if self._migration.dialect == "mysql":
            return f"CAST({one} AS BINARY) <> CAST({other} AS BINARY)"
        return f"{one} <> {other}"

    def stop_unless_copied(self, backup: str) -> str:
        rows = (
            f"(SELECT count(*) AS n FROM {self.name}) whole, "
            f"(SELECT count(*) AS n FROM {backup}) saved WHERE whole.n <> saved.n"
        )
        return stop_for_rows(rows, "the copy is not whole", self._migration.dialect)

    def add(self, column: str, kind: str) -> str:
        migration = self._migration
        is_text = kind == migration.old_type or migration.new_length
        if is_text and migration.dialect in ("mysql", "tsql"):
            found = _COLLATION.findall(migration.column.native_type)
            kind = " ".join([kind.partition(" COLLATE")[0], *map(" ".join, found)])
        return f"ALTER TABLE {self.name} {self._facts.add_column} {self._spelt(column)} {kind}"

    def drop(self, column: str) -> str:
        return f"ALTER TABLE {self.name} DROP COLUMN {self._spelt(column)}"

    def copy(self, columns: str, source: str, target: str) -> str:
        if self._facts.copies_with_select_into:
            return f"SELECT {columns} INTO {target} FROM {source}"
        return f"CREATE TABLE {target} AS\nSELECT {columns} FROM {source}"

    def fill(self, column: str, value: str) -> str:
        everywhere = " WHERE TRUE" if self._facts.update_needs_where else ""
        return f"UPDATE {self.name} SET {self._spelt(column)} = {value}{everywhere}"

    def restore(self, column: str, backup: str) -> str:
        table, name = self._spelt(self._migration.relation_parts[-1]), self._spelt(column)
        keys = map(self._spelt, self._migration.key)
        same_row = " AND ".join(f"saved.{key} = {table}.{key}" for key in keys)
        saved = f"saved.{name}\nFROM {backup} saved\nWHERE {same_row}"
        value = saved if self._facts.has_update_from else f"(SELECT {saved})"
        return f"UPDATE {self.name} SET {name} = {value}"

    def require(self, column: str) -> str:
        if restores_not_null(self._migration):
            return f"ALTER TABLE {self.name} ALTER COLUMN {self._spelt(column)} SET NOT NULL"
        reminder = f"-- The catalog has it as NOT NULL: declare {in_comment(column)} so by hand."
        return reminder if self._migration.is_required else ""

    def describe(self, column: str, text: str) -> str:
        if not self._facts.has_comment_on:
            return ""
        comment = sql_text(text, self._migration.dialect)
        if self._migration.dialect == "snowflake":  # The whole script stands between `$$`.
            comment = comment.replace("$", r"\x24")
        return f"COMMENT ON COLUMN {self.name}.{self._spelt(column)} IS {comment}"
