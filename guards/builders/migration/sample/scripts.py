"""A stage's script, translated for the sandbox's copy of the table."""

from collections.abc import Iterator
from typing import Final

from sqlglot import exp

from guards.builders.fixtures import duckdb_type
from guards.builders.migration.migration import Migration
from guards.builders.migration.sql.frames import unframed
from guards.sql.parsing import UnresolvedSqlError, parse_script
from guards.sql.translation import in_duckdb, unqualify

STAGED: Final = "staged"
"""The sandbox's copy of the table, which the stages change."""
BACKUP: Final = "backup"


def translate_script(text: str, migration: Migration, table: str = STAGED) -> Iterator[str]:
    """Return a stage's statements, for the sandbox's copy of the table and its backup."""
    own = migration.relation_parts[-1].lower()
    for statement in parse_script("\n".join(unframed(text, migration.dialect)), migration.dialect):
        if isinstance(statement, exp.Command):
            raise UnresolvedSqlError("does not parse")
        if isinstance(statement, exp.Comment):
            statement.this.set("table", exp.to_identifier(table, quoted=True))
            unqualify(statement.this)
        for named in statement.find_all(exp.Table):
            name = table if named.name.lower() == own else BACKUP
            named.set("this", exp.to_identifier(name, quoted=True))
            unqualify(named)
        for column in statement.find_all(exp.Column):
            if column.table.lower() == own:
                column.set("table", exp.to_identifier(table, quoted=True))
        for definition in statement.find_all(exp.ColumnDef):
            if definition.parent is statement and definition.kind:
                # The same type as a generated column would have, or a rollback could not match.
                definition.set("constraints", None)  # DuckDB has other collations.
                kind = duckdb_type(
                    definition.kind.sql(migration.dialect), migration.stored.platform
                )
                definition.set("kind", exp.DataType.build(kind, dialect="duckdb"))
        yield in_duckdb(statement)
