"""A retype. A copy of the new type takes the column's place, under its name."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from guards.builders.fixtures.names import safe_name
from guards.builders.migration.postgres.blocks import (
    IS_VIEW,
    comment_of,
    copy_grants,
    set_comment,
    views_down,
    views_up,
)
from guards.builders.migration.postgres.column_copy import IS_OWN, ColumnCopy
from guards.builders.migration.postgres.rebuilt import (
    CONSTRAINTS,
    INDEXED,
    TWIN,
    create_trigger,
    drop_constraint,
    drop_trigger,
    finishing,
    key_on_index,
    twin_name,
    twin_of,
)
from guards.builders.migration.postgres.script import (
    block,
    lock,
    name,
    own_object,
    script,
    short,
    transaction,
)
from guards.builders.migration.postgres.target import REBUILD, Target, declaration
from guards.builders.migration.scripts import NoScriptError, Stages
from guards.core.dependents import VIEWS, Dependent, LiveColumn
from guards.jobs.change.queries import is_safe_at_once
from guards.jobs.change.widening import is_widening, may_be_used_alike
from guards.probes.sandbox import literal
from guards.sql.column_types import parse_type
from guards.sql.postgres_values import converted
from guards.sql.spelling import in_comment

_CARRIED: Final = (*INDEXED, *CONSTRAINTS, "default", "sequence", "trigger")
_OLD_SEQUENCE: Final = "warrant_sequence_set_aside"


def retype_stages(target: Target) -> Stages:
    old, new_type = target.column, target.migration.new_type
    _require_carried(target)
    collation = old.collation if _is_text(new_type) else ""
    new = replace(old, type=new_type, collation=collation)
    forward = _copy(target, old, replace(new, name=target.migration.new))
    back_name = short(f"{TWIN}{safe_name(old.name, 'column')}_before")
    backward = _copy(target, new, replace(old, name=back_name))
    said, said_new, said_type = target.said, in_comment(forward.copy.name), in_comment(new_type)
    stages = Stages(
        expand=script(
            f"Expand: add {said_new}, a copy of {said} as {said_type}, with the same indexes and "
            f"constraints. From then on, {said} refuses a value that {said_type} would lose.",
            *_expand(forward),
        ),
        contract=script(
            f"Contract: {said_new} takes the place and the name of {said}, as the last column. "
            f"Run this only when whatever uses {said} can take {said_type}.",
            _swap(forward),
        ),
        undo_contract=script(
            f"Undo the contract stage, and the expand stage with it: {said} gets its old type "
            "again, and stays the last column. This stops if a value no longer fits that type.",
            *_expand(backward),
            _swap(backward),
        ),
        undo_expand=script(f"Undo the expand stage: drop {said_new}.", *forward.removal()),
        cautions=tuple(_cautions(target)),
    )
    return _with_one_statement(stages, target, new)


def _require_carried(target: Target) -> None:
    if parse_type(target.column.type, "postgres") == parse_type(
        target.migration.new_type, "postgres"
    ):
        raise NoScriptError("the column has that type already")
    for each in target.dependents():
        if each.kind not in (*_CARRIED, *VIEWS):
            raise NoScriptError(f"{each.title} needs the column, and no script carries that over")
        if each.obstacle and each.kind not in VIEWS:
            raise NoScriptError(f"{each.title} {each.obstacle}, and no script carries that over")


def _copy(target: Target, source: LiveColumn, copy: LiveColumn) -> ColumnCopy:
    originals = target.dependents(*INDEXED, *CONSTRAINTS)
    twins = [twin_of(each, target, source.name, copy.name) for each in originals]
    return ColumnCopy(target, source, copy, twins)


def _expand(copy: ColumnCopy) -> list[str]:
    source = copy.source
    message = f"{source.name} is not {source.type}. Out of order? If not: {REBUILD}"
    typed = copy.target.require_type(source.name, declaration(source), message)
    return copy.expand(typed, *_require_known(copy.target))


def _require_known(target: Target) -> list[str]:
    known = (each.identity for each in target.dependents(*_CARRIED))
    own = f"{IS_OWN} OR {IS_VIEW}"
    return [
        target.require_no_other_dependent(target.column.name, known, REBUILD, apart_from=own),
        target.require_known_nullability(),
    ]


def _swap(copy: ColumnCopy) -> str:
    target, column, spare = copy.target, copy.source.name, copy.copy.name
    triggers = target.dependents("trigger")
    incoming = (each for each in target.dependents("foreign key") if column in each.held)
    return transaction(
        lock(copy.tables),
        copy.require_whole(),
        *_require_known(target),
        views_down(target, column),
        *map(drop_trigger, triggers),
        copy.stop_sync(),
        set_comment(target.table, spare, comment_of(target.table, column)),
        copy_grants(target, column, spare),
        *_defaults(copy),
        *(step for each in target.dependents("sequence") for step in _sequence(copy, each)),
        *(drop_constraint(each.table, each.name) for each in incoming),
        target.alter(f"DROP COLUMN {name(column)}"),
        target.alter(f"RENAME COLUMN {name(spare)} TO {name(column)}"),
        *(
            step
            for each in target.dependents(*INDEXED, *CONSTRAINTS)
            for step in _named(each, column)
        ),
        *map(create_trigger, triggers),
        views_up(),
    )


def _defaults(copy: ColumnCopy) -> Iterator[str]:
    """A default is written for the column's first type."""
    first, spare = copy.target.column.type, copy.copy
    if copy.may_be_domain:
        yield copy.target.alter(f"ALTER COLUMN {name(spare.name)} DROP DEFAULT")
    is_taken = may_be_used_alike(first, spare.type, "postgres") or _is_text(spare.type)
    for each in copy.target.dependents("default"):
        value = each.definition if is_taken else converted(each.definition, first, spare.type)
        yield f"ALTER TABLE ONLY {each.table} ALTER COLUMN {name(spare.name)} SET DEFAULT {value};"


def _sequence(copy: ColumnCopy, sequence: Dependent) -> Iterator[str]:
    target, spare = copy.target, name(copy.copy.name)
    own_type, *identity = sequence.traits
    if not identity:
        grows = parse_type(copy.copy.type, "postgres") == parse_type("bigint", "postgres")
        kind = "bigint" if grows else own_type
        yield f"ALTER SEQUENCE {sequence.table} AS {kind} OWNED BY {target.table}.{spare};"
        return
    # An identity's sequence cannot move to another column, so a new one goes on where it stands.
    aside = f"ALTER SEQUENCE {sequence.table} RENAME TO {_OLD_SEQUENCE};"
    yield own_object("renaming-object", aside)
    generated = (
        f"ALTER COLUMN {spare} ADD GENERATED {identity[0]} AS IDENTITY\n"
        f"  (SEQUENCE NAME {sequence.table} {sequence.definition})"
    )
    yield own_object("ban-alter-identity", target.alter(generated))
    moved = f"setval({literal(sequence.table)}, last_value, is_called)"
    yield block(f"PERFORM {moved} FROM {target.beside(_OLD_SEQUENCE)};")


def _named(original: Dependent, column: str) -> Iterator[str]:
    """The twin takes the name that the original has left free."""
    twin, own = twin_name(original, column), name(original.name)
    if original.kind == "key":
        yield key_on_index(original, twin)
    elif original.kind == "index":
        renaming = f"ALTER INDEX {name(original.schema)}.{name(twin)} RENAME TO {own};"
        yield own_object("renaming-object", renaming)
    else:
        renaming = f"ALTER TABLE {original.table} RENAME CONSTRAINT {name(twin)} TO {own};"
        yield own_object("renaming-object", renaming)
    yield from finishing(original)


def _is_text(column_type: str) -> bool:
    parsed = parse_type(column_type, "postgres")
    return bool(parsed and parsed.is_type(*parsed.TEXT_TYPES))


def _cautions(target: Target) -> Iterator[str]:
    column = target.column
    yield (
        f"{column.name} ends as the last column, also after a rollback, so check whatever inserts "
        "by position. Its storage and statistics settings are not carried over."
    )
    if "UTC" in converted("x", column.type, target.migration.new_type):
        yield "A time with no zone is taken to be in UTC."
    for each in target.dependents("materialized view"):
        yield f"The contract fills {each.title} again, and the table is locked meanwhile."


def _with_one_statement(stages: Stages, target: Target, new: LiveColumn) -> Stages:
    """PostgreSQL lengthens a varying text without reading a row."""
    old = target.column
    is_longer = old.type.startswith("character varying") and _is_text(new.type)
    is_plain = all(
        each.kind == "default"
        or (each.kind in INDEXED and "::" not in each.index + each.definition)
        for each in target.dependents()
    )
    is_wider = is_widening(old.type, new.type, "postgres")
    if not (is_safe_at_once(target.migration.change) and is_longer and is_wider and is_plain):
        return stages

    def retyping(column: LiveColumn) -> str:
        action = f"ALTER COLUMN {name(old.name)} TYPE {declaration(column)}"
        return transaction(lock([target.table]), target.alter(action))

    undo = f"Give {target.said} its old type. This locks the table while it reads every row."
    return replace(
        stages,
        at_once=script(f"Lengthen {target.said}. No row is read or written.", retyping(new)),
        undo_at_once=script(undo, retyping(old)),
    )
