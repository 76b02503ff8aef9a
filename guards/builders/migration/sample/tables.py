"""The generated tables that a package is tried on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from sqlglot import exp

from guards.builders.fixtures import rows_sql, specify
from guards.builders.fixtures.specification import FixtureTable
from guards.builders.migration.migration import Migration
from guards.core.errors import InputError
from guards.probes import (
    Executor,
)
from guards.probes.sandbox import identifier, literal
from guards.sql.translation import ParsedQuery

ROWS: Final = 40


class NoSampleError(Exception):
    """The message says why no rows can be generated."""


@dataclass(frozen=True, slots=True)
class Sample:
    tables: Mapping[str, FixtureTable]
    """By the URN of the logical table."""

    @property
    def names(self) -> dict[str, str]:
        return {urn: f"fixture_{table.name}" for urn, table in self.tables.items()}


def create_sample(
    executor: Executor, migration: Migration, queries: Sequence[ParsedQuery]
) -> Sample:
    """Create the table itself, and those that the queries read."""
    others = sorted({urn for query in queries for urn in query.reads} - {migration.urn})
    try:
        specification = specify(migration.snapshot, [migration.stored.urn, *others], rows=ROWS)
    except InputError as error:
        raise NoSampleError(str(error)) from None
    if specification.refusals:
        raise NoSampleError(specification.refusals[0].message)
    tables = {migration.urn: specification.table_for(migration.stored.urn)}
    sample = Sample(tables | {urn: specification.table_for(urn) for urn in others})
    for urn, name in sample.names.items():
        table = sample.tables[urn]
        executor.execute(f"CREATE OR REPLACE TABLE {name} AS {rows_sql(specification, table)}")
        for column, text in _sought_values(table, [q for q in queries if urn in q.reads]):
            executor.execute(f"UPDATE {name} SET {column} = {text} WHERE rowid % 4 <> 3")
    return sample


def _sought_values(
    table: FixtureTable, queries: Sequence[ParsedQuery]
) -> Iterator[tuple[str, str]]:
    """`where kind = 'refund'` would find no generated row, unless some are given that value."""
    sought: dict[str, str] = {}
    for test in (test for query in queries for test in query.tree.find_all(exp.EQ, exp.In)):
        value = next(iter(test.expressions), test.expression)
        is_filter = test.find_ancestor(exp.Where, exp.Join)
        if is_filter and isinstance(test.this, exp.Column) and value and value.is_string:
            sought.setdefault(test.this.name.lower(), value.name)
    for name, field in table.fields.items():
        text = sought.get(name.lower())
        if (
            text
            and field.type.family == "text"
            and table.is_free(name)
            and text not in field.values
        ):
            yield identifier(name), literal(text)
