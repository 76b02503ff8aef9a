"""The pairs of statements that must return the same rows, before a migration and after it."""

from dataclasses import dataclass
from functools import partial

from sqlglot import exp

from guards.builders.migration.consumers import Consumer
from guards.builders.migration.migration import Migration
from guards.builders.migration.sql.rewrite import rewrite
from guards.builders.migration.stages import Route
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.statement import Source
from guards.sql.translation import ParsedQuery, translate_query


@dataclass(frozen=True, slots=True)
class ConsumerTrial:
    consumer: Consumer
    before: ParsedQuery
    after: ParsedQuery
    is_compiled: bool = False
    """Only dbt can render the template, so the same edit of its compiled form is tried."""

    @property
    def emptied(self) -> tuple[str, ...]:
        return self.consumer.rewrite.emptied if self.consumer.rewrite else ()


def trial_of(consumer: Consumer, delivered: str, migration: Migration) -> ConsumerTrial:
    """Raises UnresolvedSqlError."""
    source, resolve = consumer.source, partial(migration.resolve, consumer.table)
    is_compiled = False
    if consumer.is_postgres_view and consumer.rewrite:  # Its file is a script for PostgreSQL.
        delivered = consumer.rewrite.text
    if consumer.compiled:
        source, is_compiled = consumer.compiled, True
        edit = rewrite(source, migration, resolve)
        delivered = edit.text if edit else source.text
    before = translate_query(source, resolve)
    after = translate_query(Source(delivered, source.dialect, source.is_template), resolve)
    return ConsumerTrial(consumer, _ordered(before), _ordered(after), is_compiled)


def definition_query(text: str, migration: Migration, route: Route) -> ParsedQuery:
    """Return one stage of a model or a view. Raises UnresolvedSqlError."""
    resolve = partial(migration.resolve, migration.tables.of(migration.urn))
    query = translate_query(Source(text, migration.dialect, route.kind == "model"), resolve)
    if migration.urn in query.reads:
        raise UnresolvedSqlError("reads the table that it builds")
    return _ordered(query)


def _ordered(query: ParsedQuery) -> ParsedQuery:
    """A list that is gathered in no stated order may differ from run to run, so it gets one."""
    for gathering in query.tree.find_all(exp.GroupConcat, exp.ArrayAgg):
        items = gathering.this
        is_ordered = isinstance(items, exp.Order) or isinstance(gathering.parent, exp.WithinGroup)
        if not is_ordered:
            key = items.expressions[0] if isinstance(items, exp.Distinct) else items
            order = exp.Order(this=items.copy(), expressions=[exp.Ordered(this=key.copy())])
            gathering.set("this", order)
    return query
