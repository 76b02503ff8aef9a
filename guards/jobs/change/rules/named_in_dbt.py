from guards.core.rules import Hits
from guards.dbt.assets import readers_of
from guards.dbt.project import OWN_TABLE, DbtReader
from guards.impact.tables import top_level_names
from guards.jobs.change.change import ResolvedChange
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.reads import read_sql
from guards.sql.relations import KnownTable


def named_in_dbt(change: ResolvedChange) -> Hits:
    """A setting, hook or test needs the name to stay, whatever becomes of the values."""
    column = change.column.name.lower()
    readers = (reader for member in change.members for reader in readers_of(member))
    for reader in readers if change.operation in ("drop", "rename") else ():
        if change.drops_table and change.is_made:
            yield change.table.urn, f"{reader.path}: {reader.name} refers to {change.subject}"
        elif column in reader.columns and _means_this_table(reader, column, change):
            message = f"{reader.place(column)}: {reader.name} names {change.column.name}"
            yield change.table.urn, message


def _means_this_table(reader: DbtReader, column: str, change: ResolvedChange) -> bool:
    """In a test of several tables, the name may be another table's column."""
    if not reader.sql:
        return True
    own = KnownTable(change.table.urn, top_level_names(change.table) or [column])
    try:
        reads = read_sql(
            reader.sql,
            change.dialect,
            lambda parts: own if parts[0] == OWN_TABLE else KnownTable(parts[0], []),
        )
    except UnresolvedSqlError:
        return True
    return (own.key, column) in reads.columns
