"""The changes that have no stages: an added or a required column, and a dropped table."""

from guards.builders.migration.postgres.rebuilt import drop_constraint, not_null_check, set_not_null
from guards.builders.migration.postgres.script import (
    PATIENT,
    QUICK,
    lock,
    name,
    script,
    stop_if,
    transaction,
)
from guards.builders.migration.postgres.target import Target
from guards.builders.migration.scripts import Stages
from guards.probes.sandbox import literal


def one_step_stages(target: Target) -> Stages:
    builders = {"add": _add, "require": _require, "drop": _drop_table}
    forward, back = builders[target.migration.operation](target)
    return Stages(expand=forward, contract="", undo_contract="", undo_expand=back)


def _add(target: Target) -> tuple[str, str]:
    column, locked = name(target.column.name), lock([target.table])
    return (
        script(
            f"Add {target.said} as the last column. It takes NULL, and has no default.",
            transaction(locked, target.alter(f"ADD COLUMN {column} {target.migration.old_type}")),
        ),
        script(
            f"Drop {target.said}, and all that was written to it.",
            transaction(locked, target.alter(f"DROP COLUMN {column}")),
        ),
    )


def _require(target: Target) -> tuple[str, str]:
    column = target.column.name
    nulls = stop_if(
        f"EXISTS (SELECT FROM {target.table} t WHERE num_nulls(t.{name(column)}) = 1)",
        f"Nothing was changed. Give {column} a value in each row that has none",
    )
    optional = transaction(
        lock([target.table]),
        drop_constraint(target.table, not_null_check(column)),
        target.alter(f"ALTER COLUMN {name(column)} DROP NOT NULL"),
    )
    return (
        script(f"Require {target.said}.", PATIENT, nulls, QUICK, set_not_null(target, column)),
        script(f"Let {target.said} take NULL again.", optional),
    )


def _drop_table(target: Target) -> tuple[str, str]:
    table, backup = target.table, target.backup
    purpose = (
        "Keep a copy of the rows, then drop the table. Run this only when nothing reads or writes "
        "it any more. Drop the copy once no rollback is wanted. A rollback brings back only the "
        "columns and the rows: no key, index, default, trigger, partition or grant."
    )
    copy = f"CREATE TABLE {backup} AS SELECT * FROM {table};"
    absent = stop_if(
        f"to_regclass({literal(backup)}) IS NULL", f"There is no {backup} to copy from"
    )
    return (
        script(purpose, transaction(lock([table]), copy, f"DROP TABLE {table};")),
        script(
            "Bring the rows back. Keys, indexes, defaults, NOT NULL and grants do not return.",
            transaction(absent, f"CREATE TABLE {table} AS SELECT * FROM {backup};"),
        ),
    )
