"""The stages of a stored table, as scripts in its warehouse's dialect."""

from collections.abc import Iterable
from textwrap import wrap

from guards.builders.migration.migration import Migration, Stages
from guards.sql.spelling import in_comment, sql_text


def alter_stages(migration: Migration) -> Stages:
    table = _Table(migration)
    if not migration.is_staged:
        script, undo = _one_step(migration, table)
        return Stages(expand=script, contract="", undo_contract="", undo_expand=undo)
    return _drop(migration, table) if migration.operation == "drop" else _replace(migration, table)


def backup_parts(migration: Migration) -> tuple[str, ...]:
    *namespace, name = migration.relation_parts
    column = f"_{in_comment(migration.old).lower()}" if migration.old else ""
    return (*namespace, f"{name}_before_drop{column}")


def restores_not_null(migration: Migration) -> bool:
    has_values = migration.operation != "drop" or bool(migration.key)
    return migration.is_required and has_values and migration.facts.has_set_not_null


def _one_step(migration: Migration, table: "_Table") -> tuple[str, str]:
    """Return the script, and the one that undoes it."""
    name, column, said = migration.relation, migration.old, in_comment(migration.old)
    if migration.operation == "add":
        purpose = f"Add {said} as the last column. It takes NULL, and has no default."
        return (
            _script(purpose, table.add(column, migration.old_type)),
            _script(f"Drop {said}, and all that was written to it.", table.drop(column)),
        )
    if migration.operation == "require":
        alter = f"ALTER TABLE {name} ALTER COLUMN {migration.spelt(column)}"
        return (
            _script(f"Require {said}. This fails if a row holds NULL.", f"{alter} SET NOT NULL"),
            _script(f"Let {said} take NULL again.", f"{alter} DROP NOT NULL"),
        )
    backup = ".".join(map(migration.spelt, backup_parts(migration)))
    purpose = (
        "Keep a copy of the rows, then drop the table. Run this only when nothing reads or writes "
        "it any more. Stop if the copy fails. Drop the copy once no rollback is wanted."
    )
    undo = "Bring the rows back. Keys, indexes, defaults, NOT NULL and grants do not return."
    return (
        _script(purpose, table.copy("*", name, backup), f"DROP TABLE {name}"),
        _script(undo, table.copy("*", backup, name)),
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
        expand=_script(
            f"Expand: add {said_new} beside {said_old}, and fill it. Then have whatever writes "
            "the table fill both, and run the UPDATE again for the rows written in between.",
            table.add(new, migration.new_type),
            table.fill(new, forward),
            table.describe(new, description) if description else "",
        ),
        contract=_script(
            f"Contract: drop {said_old}. Run this only when the parity test passes, and nothing "
            f"reads or writes {said_old} any more.",
            table.require(new),
            table.drop(old),
        ),
        undo_contract=_script(
            f"Undo the contract stage: bring {said_old} back, as the last column, from {said_new}.",
            table.add(old, migration.old_type),
            table.fill(old, backward),
            table.require(old),
            table.describe(old, description) if description else "",
        ),
        undo_expand=_script(
            f"Undo the expand stage, once the consumers read {said_old} again. The SELECT fails if "
            f"{said_old} is gone. Stop there: {said_new} then holds the only copy.",
            f"SELECT {migration.spelt(old)} FROM {migration.relation} WHERE 1 = 0",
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
        expand=_script(
            f"Deprecate: tell readers that {said} is going. Mark it deprecated in DataHub too.",
            table.describe(old, f"Deprecated: this column will be dropped. {description}"),
        ),
        contract=_script(
            f"Contract: keep a copy of {said}, then drop it. Run this only when nothing reads or "
            "writes it any more. Stop if the copy fails. Drop it once no rollback is wanted.",
            table.copy(kept, migration.relation, backup),
            table.drop(old),
        ),
        undo_contract=_script(
            f"Undo the contract stage: bring {said} back, as the last column. {values}",
            table.add(old, migration.old_type),
            table.restore(old, backup) if migration.key else "",
            table.require(old) if migration.key else "",
        ),
        undo_expand=_script(
            "Undo the deprecation: put back the description that the catalog has.",
            table.describe(old, description),
        ),
    )


class _Table:
    """Each method returns one statement, or a comment where the dialect has none."""

    def __init__(self, migration: Migration) -> None:
        self._migration = migration
        self._name = migration.relation
        self._facts = migration.facts
        self._spelt = migration.spelt

    def add(self, column: str, kind: str) -> str:
        return f"ALTER TABLE {self._name} {self._facts.add_column} {self._spelt(column)} {kind}"

    def drop(self, column: str) -> str:
        return f"ALTER TABLE {self._name} DROP COLUMN {self._spelt(column)}"

    def copy(self, columns: str, source: str, target: str) -> str:
        if self._facts.copies_with_select_into:
            return f"SELECT {columns} INTO {target} FROM {source}"
        return f"CREATE TABLE {target} AS\nSELECT {columns} FROM {source}"

    def fill(self, column: str, value: str) -> str:
        everywhere = " WHERE TRUE" if self._facts.update_needs_where else ""
        return f"UPDATE {self._name} SET {self._spelt(column)} = {value}{everywhere}"

    def restore(self, column: str, backup: str) -> str:
        table, name = self._spelt(self._migration.relation_parts[-1]), self._spelt(column)
        keys = map(self._spelt, self._migration.key)
        same_row = " AND ".join(f"saved.{key} = {table}.{key}" for key in keys)
        saved = f"saved.{name}\nFROM {backup} saved\nWHERE {same_row}"
        value = saved if self._facts.has_update_from else f"(SELECT {saved})"
        return f"UPDATE {self._name} SET {name} = {value}"

    def require(self, column: str) -> str:
        if restores_not_null(self._migration):
            return f"ALTER TABLE {self._name} ALTER COLUMN {self._spelt(column)} SET NOT NULL"
        reminder = f"-- The catalog has it as NOT NULL: declare {in_comment(column)} so by hand."
        return reminder if self._migration.is_required else ""

    def describe(self, column: str, text: str) -> str:
        if not self._facts.has_comment_on:
            return ""
        comment = sql_text(text, self._migration.dialect)
        return f"COMMENT ON COLUMN {self._name}.{self._spelt(column)} IS {comment}"


def _script(purpose: str, *statements: str) -> str:
    heading = "\n".join(f"-- {line}" for line in wrap(purpose, 96))
    ended: Iterable[str] = (s if s.startswith("--") else f"{s};" for s in statements if s)
    return "\n\n".join([heading, *ended]) + "\n"
