"""The stages' effect on a generated table, for when the table's own SQL cannot be run."""

from guards.builders.fixtures import duckdb_type
from guards.builders.migration.migration import Migration
from guards.builders.migration.sample.scripts import STAGED
from guards.probes.sandbox import identifier


def stand_in_expand(migration: Migration, table: str = STAGED) -> list[str]:
    if not migration.new:
        return []
    name, old, new = map(identifier, (table, migration.old, migration.new))
    kind = duckdb_type(migration.new_type, migration.stored.platform)
    value = f"CAST({old} AS {kind})" if migration.operation == "retype" else old
    return [f"CREATE OR REPLACE TABLE {name} AS SELECT *, {value} AS {new} FROM {name}"]


def stand_in_contract(migration: Migration) -> list[str]:
    old, new = identifier(migration.old), identifier(migration.new)
    renaming = [f"ALTER TABLE {STAGED} RENAME {new} TO {old}"] if migration.keeps_name else []
    return [f"ALTER TABLE {STAGED} DROP COLUMN {old}", *renaming]
