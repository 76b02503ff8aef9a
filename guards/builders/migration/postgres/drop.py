"""A drop. The values are kept in a table beside it, from which a rollback takes them."""

from collections.abc import Iterator, Sequence
from typing import Final

from guards.builders.migration.postgres.blocks import backfill, comment_of, set_comment
from guards.builders.migration.postgres.rebuilt import (
    CONSTRAINTS,
    INDEXED,
    build_constraints,
    build_indexes,
    finishing,
    key_on_index,
    set_not_null,
)
from guards.builders.migration.postgres.script import (
    PATIENT,
    QUICK,
    lock,
    name,
    script,
    stop_if,
    transaction,
)
from guards.builders.migration.postgres.target import REBUILD, Target, declaration
from guards.builders.migration.scripts import NoScriptError, Stages
from guards.core.dependents import Dependent
from guards.probes.sandbox import literal

_NOTICE: Final = "Deprecated: this column will be dropped. "
_RESTORED: Final = "Its values were put back."


def drop_stages(target: Target) -> Stages:
    _require_droppable(target)
    carried = [
        each
        for each in target.dependents(*INDEXED, *CONSTRAINTS, "default", "sequence")
        if target.column.name not in each.held and not each.obstacle
    ]
    others = (each for each in target.dependents() if each not in carried)
    limits = " ".join(_limits(target))
    return Stages(
        expand=script(
            f"Deprecate: tell readers that {target.said} is going, and let writers leave it out.",
            _deprecate(target),
        ),
        contract=script(
            f"Contract: keep a copy of {target.said}, then drop it. Run this only when nothing "
            "uses it any more. Writers wait while it is copied, for a minute at most. Drop the "
            "copy once no rollback is wanted.",
            _contract(target, carried),
        ),
        undo_contract=script(
            f"Undo the contract stage: bring {target.said} back, as the last column. {limits}",
            *_restore(target, carried),
        ),
        undo_expand=script("Undo the deprecation.", *_reinstate(target)),
        blockers=tuple(dict.fromkeys([*others, *target.routines])),
        cautions=(f"A rollback brings {target.column.name} back as the last column. {limits}",),
    )


def _require_droppable(target: Target) -> None:
    for each in target.dependents():
        if each.kind == "partition key" or "primary" in each.traits:
            raise NoScriptError("the column is part of the table's primary or partition key")
        if each.kind == "sequence" and len(each.traits) > 1:
            raise NoScriptError("it is an identity column, which a rollback could not bring back")


def _needs_value(target: Target) -> bool:
    return target.column.is_required and not target.dependents("default")


def _limits(target: Target) -> Iterator[str]:
    if not target.migration.key:
        yield "The table has no key to join on, so it comes back without its values."
    if _needs_value(target):
        yield "Rows written without it have no value: fill those, or NOT NULL cannot return."
    else:
        yield "Rows written without it have no value, or its default if it is NOT NULL."
    if target.column.has_grants or not target.migration.live:
        yield "Grants on the column itself do not return."


def _is_deprecated(target: Target) -> str:
    comment = comment_of(target.table, target.column.name)
    return f"coalesce(starts_with({comment}, {literal(_NOTICE)}), false)"


def _without_notice(target: Target) -> str:
    comment = comment_of(target.table, target.column.name)
    return f"nullif(replace({comment}, {literal(_NOTICE)}, ''), '')"


def _deprecate(target: Target) -> str:
    column = target.column
    optional = target.alter(f"ALTER COLUMN {name(column.name)} DROP NOT NULL")
    return transaction(
        lock([target.table]),
        _require_type(target),
        target.require_known_nullability(),
        set_comment(
            target.table, column.name, f"concat({literal(_NOTICE)}, {_without_notice(target)})"
        ),
        optional if _needs_value(target) else "",
    )


def _require_type(target: Target) -> str:
    column = target.column
    message = f"There is no column {column.name} {column.type}. Out of order? If not: {REBUILD}"
    return target.require_type(column.name, declaration(column), message)


def _contract(target: Target, carried: Sequence[Dependent]) -> str:
    column, key, backup = target.column.name, target.migration.key, target.backup
    kept = ", ".join(map(name, (*key, column))) if key else "*"
    parents = [each.parent for each in carried if each.parent]
    remedy = f"Take {column} out of them. For its own default, indexes and constraints: {REBUILD}"
    counts = (f"(SELECT count(*) FROM {table})" for table in (backup, target.table))
    return transaction(
        stop_if(
            f"NOT {_is_deprecated(target)}", f"{column} is not deprecated: run that stage first"
        ),
        stop_if(
            f"to_regclass({literal(backup)}) IS NOT NULL",
            f"{backup} is there from an earlier run: drop it or rename it",
        ),
        target.require_no_routine(column, target.cleared_functions),
        lock([target.table], " IN SHARE ROW EXCLUSIVE MODE"),
        target.require_no_other_dependent(column, (each.identity for each in carried), remedy),
        f"CREATE TABLE {backup} AS SELECT {kept} FROM {target.table};",
        stop_if(" <> ".join(counts), "The copy is not whole"),
        set_comment(backup, column, comment_of(target.table, column)),
        lock([target.table, *parents]),
        *(f"ALTER SEQUENCE {s.table} OWNED BY NONE;" for s in carried if s.kind == "sequence"),
        target.alter(f"DROP COLUMN {name(column)}"),
    )


def _restore(target: Target, carried: Sequence[Dependent]) -> Iterator[str]:
    column, backup, key = name(target.column.name), target.backup, target.migration.key
    own = {kind: [c for c in carried if c.kind == kind] for kind in ("default", "sequence", "key")}
    is_restored = f"obj_description(to_regclass({literal(backup)}), 'pg_class') IS NOT NULL"
    yield stop_if(
        f"to_regclass({literal(backup)}) IS NULL OR {is_restored}",
        f"{backup} is gone or was put back already: has the contract stage run?",
    )
    yield transaction(
        lock([target.table]),
        target.alter(f"ADD COLUMN IF NOT EXISTS {column} {declaration(target.column)}"),
        set_comment(target.table, target.column.name, comment_of(backup, target.column.name)),
    )
    if key:
        yield from _values(target)
    yield QUICK
    yield transaction(
        lock([target.table]),
        *(
            f"ALTER TABLE ONLY {each.table} ALTER COLUMN {column} SET DEFAULT {each.definition};"
            for each in own["default"]
        ),
        *(f"ALTER SEQUENCE {s.table} OWNED BY {target.table}.{column};" for s in own["sequence"]),
    )
    if key and own["default"] and target.column.is_required:
        yield backfill(target, f"SET {column} = DEFAULT WHERE num_nulls(t.{column}) = 1")
    yield build_indexes([each for each in carried if each.kind in INDEXED])
    yield build_constraints([each for each in carried if each.kind in CONSTRAINTS])
    yield QUICK
    yield transaction(
        lock([target.table]),
        *(key_on_index(each, each.name) for each in own["key"]),
        *(s for each in carried if each.kind in (*INDEXED, *CONSTRAINTS) for s in finishing(each)),
        f"COMMENT ON TABLE {backup} IS {literal(_RESTORED)};",
    )


def _values(target: Target) -> Iterator[str]:
    column, key = name(target.column.name), [name(each) for each in target.migration.key]
    same_row = " AND ".join(f"saved.{each} = t.{each}" for each in key)
    lacking = f"{same_row} AND num_nulls(t.{column}) > num_nulls(saved.{column})"
    index = name(target.backup_index)
    yield PATIENT
    yield f"CREATE INDEX CONCURRENTLY IF NOT EXISTS {index} ON {target.backup} ({', '.join(key)});"
    yield backfill(
        target, f"SET {column} = saved.{column} FROM {target.backup} saved WHERE {lacking}"
    )
    yield stop_if(
        f"EXISTS (SELECT FROM {target.table} t, {target.backup} saved WHERE {lacking})",
        "Some rows moved while they were filled: run this script again",
    )


def _reinstate(target: Target) -> Iterator[str]:
    column = target.column
    yield _require_type(target)
    if column.is_required:
        yield PATIENT
        yield stop_if(
            f"EXISTS (SELECT FROM {target.table} t WHERE num_nulls(t.{name(column.name)}) = 1)",
            f"Nothing was changed. Give {column.name} a value in each row that has none, and "
            "have every writer give one. Then run this script again",
        )
        yield QUICK
        yield set_not_null(target, column.name)
    yield set_comment(target.table, column.name, _without_notice(target))
