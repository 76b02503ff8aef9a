"""Indexes and constraints, built again with no lock that holds up a writer for long."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

from guards.builders.migration.postgres.script import (
    PATIENT,
    QUICK,
    block,
    lock,
    name,
    own_object,
    short,
    transaction,
    with_column,
)
from guards.builders.migration.postgres.target import Target
from guards.core.dependents import Dependent
from guards.probes.sandbox import literal

INDEXED: Final = ("index", "key")
CONSTRAINTS: Final = ("check", "foreign key")
TWIN: Final = "warrant_"
"""The start of the name of all that the scripts make for their own ends."""


def twin_name(original: Dependent, column: str) -> str:
    return short(f"{TWIN}{column}_{original.name}")


def twin_of(original: Dependent, target: Target, old: str, new: str) -> Dependent:
    """Return the same index or constraint on the column `new`, under a name of its own."""
    definition = original.index or original.definition
    if original.kind != "foreign key":
        definition = with_column(definition, old, new)
    else:
        own, references, parent = definition.partition(" REFERENCES ")
        if target.column.name in original.held:  # The key refers to the column.
            parent = with_column(parent, old, new)
        else:
            own = with_column(own, old, new)
        definition = own + references + parent
    kind = "index" if original.kind == "key" else original.kind
    twin = twin_name(original, target.column.name)
    return replace(original, kind=kind, name=twin, definition=definition, index="")


def index_name(index: Dependent) -> str:
    return f"{name(index.schema)}.{name(index.name)}"


def build_indexes(indexes: Sequence[Dependent]) -> str:
    """They are built concurrently, which no transaction may hold."""
    if not indexes:
        return ""
    names = ", ".join(f"to_regclass({literal(index_name(each))})" for each in indexes)
    clearing = block(
        f"FOR broken IN\n  SELECT indexrelid FROM pg_index WHERE NOT indisvalid\n"
        f"    AND indexrelid IN ({names})\n"
        "LOOP EXECUTE format('DROP INDEX %s', broken); END LOOP;",
        "broken regclass;",
    )
    statements = (
        f"CREATE {'UNIQUE ' if 'unique' in each.traits else ''}INDEX CONCURRENTLY IF NOT EXISTS "
        f"{name(each.name)}\n  ON {each.table} {each.index or each.definition};"
        for each in indexes
    )
    said = "-- A build that was cut off has left an invalid index."
    return "\n\n".join([f"{said}\n{QUICK}\n{clearing}", PATIENT, "\n".join(statements)])


def build_constraints(constraints: Sequence[Dependent]) -> str:
    """Each is added unchecked under a brief lock, and then checked under none."""
    if not constraints:
        return ""
    adding = (
        transaction(
            lock([each.table, *filter(None, [each.parent])]),
            add_unchecked(each.table, each.name, each.definition),
        )
        for each in constraints
    )
    checking = [validate(c.table, c.name) for c in constraints if "not valid" not in c.traits]
    return "\n\n".join([QUICK, *adding, *([PATIENT, *checking] if checking else ())])


def drop_constraint(table: str, constraint: str) -> str:
    """Only for one of the scripts' own, or one whose twin is in force."""
    statement = f"ALTER TABLE {table} DROP CONSTRAINT IF EXISTS {name(constraint)};"
    return own_object("ban-drop-constraint", statement)


def add_unchecked(table: str, constraint: str, definition: str) -> str:
    return (
        f"{drop_constraint(table, constraint)}\n"
        f"ALTER TABLE {table} ADD CONSTRAINT {name(constraint)}\n"
        f"  {definition.removesuffix(' NOT VALID')} NOT VALID;"
    )


def validate(table: str, constraint: str) -> str:
    return transaction(f"ALTER TABLE {table} VALIDATE CONSTRAINT {name(constraint)};")


def not_null_check(column: str) -> str:
    return short(f"{TWIN}{column}_not_null")


def set_not_null(target: Target, column: str) -> str:
    """A valid check lets SET NOT NULL skip its scan of the table."""
    check = not_null_check(column)
    adding = add_unchecked(target.table, check, f"CHECK ({name(column)} IS NOT NULL)")
    return "\n\n".join(
        [
            transaction(lock([target.table]), adding),
            PATIENT,
            validate(target.table, check),
            QUICK,
            transaction(
                lock([target.table]),
                target.alter(f"ALTER COLUMN {name(column)} SET NOT NULL"),
                drop_constraint(target.table, check),
            ),
        ]
    )


def key_on_index(key: Dependent, index: str) -> str:
    kind = "PRIMARY KEY" if "primary" in key.traits else "UNIQUE"
    adding = f"ADD CONSTRAINT {name(key.name)} {kind} USING INDEX {name(index)}"
    return f"ALTER TABLE {key.table} {adding};"


def finishing(original: Dependent) -> Iterator[str]:
    """Yield what no definition holds. The object has its own name again by then."""
    own, table = name(original.name), original.table
    if "clustered" in original.traits:
        yield f"ALTER TABLE {table} CLUSTER ON {own};"
    if "replica identity" in original.traits:
        yield f"ALTER TABLE {table} REPLICA IDENTITY USING INDEX {own};"
    if original.kind == "trigger":
        yield from (f"ALTER TABLE {table} {mode} TRIGGER {own};" for mode in original.traits)
    if original.comment:
        places = {"index": f"INDEX {index_name(original)}", "trigger": f"TRIGGER {own} ON {table}"}
        place = places.get(original.kind, f"CONSTRAINT {own} ON {table}")
        yield f"COMMENT ON {place} IS {literal(original.comment)};"


def drop_trigger(trigger: Dependent) -> str:
    return f"DROP TRIGGER {name(trigger.name)} ON {trigger.table};"


def create_trigger(trigger: Dependent) -> str:
    return "\n".join([f"{trigger.definition};", *finishing(trigger)])
