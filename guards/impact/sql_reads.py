"""Which columns a statement reads, and whether each decides a value or the set of rows."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Final

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope
from sqlglot.schema import MappingSchema

from guards.dbt.jinja import has_jinja, without_jinja
from guards.impact.column_flow import (
    WRITTEN,
    ColumnFlow,
    KnownTable,
    Ref,
    UnnamedReadError,
    UnresolvedSqlError,
)
from guards.impact.hidden_reads import refuse_disguised_columns, refuse_indirect_names
from guards.sql.parsing import MAX_SQL_CHARACTERS, parse_sql

__all__ = [
    "KnownTable",
    "Ref",
    "SqlReads",
    "UnnamedReadError",
    "UnresolvedSqlError",
    "parse_statement",
    "query_in",
    "read_sql",
]

_EPHEMERAL_PREFIX: Final = "__dbt__cte__"

# sqlglot warns on the console about syntax that it passes over; here that becomes `unknown`.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


Resolve = Callable[[Sequence[str]], KnownTable | None]


@dataclass(frozen=True, slots=True)
class SqlReads:
    tables: frozenset[str]
    outputs: Mapping[str, frozenset[Ref]]
    rows: frozenset[Ref]
    """Read in a join, filter, grouping, DISTINCT or ORDER BY … LIMIT."""
    columns: frozenset[Ref]
    """All of the above, and whatever else it names. A `*` that nothing uses reads nothing."""
    spellings: frozenset[str]
    """Identifiers as they were typed, to tell apart columns that differ only in case."""


def read_sql(text: str, dialect: str, resolve: Resolve) -> SqlReads:
    """Raises UnresolvedSqlError: an answer is either whole or not given."""
    try:
        return _read(parse_statement(text, dialect), dialect, resolve)
    except RecursionError:
        raise UnresolvedSqlError("is nested too deeply to follow") from None
    except SqlglotError:
        raise UnresolvedSqlError("uses names that the catalog's schemas do not explain") from None


def parse_statement(text: str, dialect: str) -> exp.Expr:
    if len(text) > MAX_SQL_CHARACTERS:
        raise UnresolvedSqlError(f"is over {MAX_SQL_CHARACTERS:,} characters long")
    sql = text
    if has_jinja(text):
        rendered = without_jinja(text, lambda _, names: exp.to_identifier(names[-1]).sql(dialect))
        if rendered is None:
            raise UnresolvedSqlError("is a template, and the catalog has no compiled form")
        sql = rendered
    try:
        statements = parse_sql(sql, dialect)
    except SqlglotError:
        raise UnresolvedSqlError("does not parse") from None
    if len(statements) != 1:
        raise UnresolvedSqlError("is not a single statement")
    return statements[0]


def _read(statement: exp.Expr, dialect: str, resolve: Resolve) -> SqlReads:
    spellings = frozenset(name.name for name in statement.find_all(exp.Identifier))
    for name in statement.find_all(exp.Identifier):
        name.set("this", name.name.lower())
        name.meta[WRITTEN] = True
    refuse_indirect_names(statement, dialect)
    _move_limits_inside(statement)
    query, output_names = _query_of(statement, resolve)
    if query.find(exp.Pivot, exp.MatchRecognize, exp.Columns):
        raise UnnamedReadError("picks its columns by pivot or pattern")
    if any(map(_is_recursive, query.find_all(exp.CTE))):
        raise UnresolvedSqlError("is recursive")
    tables = _bind_tables(query, resolve)
    refuse_disguised_columns(query, tables)
    excluded = {c.name for s in query.find_all(exp.Star) for c in s.find_all(exp.Column)}
    columns: dict[str, object] = {
        name: dict.fromkeys((column.lower() for column in table.columns), "UNKNOWN")
        for name, table in tables.items()
        if table.columns
    }
    lower_case = Dialect.get_or_raise(f"{dialect}, normalization_strategy=lowercase")
    schema = MappingSchema(columns, dialect=lower_case, normalize=False)
    qualified = qualify(query, dialect=lower_case, schema=schema, quote_identifiers=False)

    flow = ColumnFlow(traverse_scope(qualified), tables)
    outputs = flow.outputs(flow.root)
    names = output_names if len(output_names) == len(outputs) else [name for name, _ in outputs]
    by_name: dict[str, frozenset[Ref]] = {}
    for output, (_, refs) in zip(names, outputs, strict=True):
        by_name[output] = by_name.get(output, frozenset()) | refs
    rows = flow.rows(flow.root)
    named = flow.named() | {(t.key, name) for t in tables.values() for name in excluded}
    inlined = (
        resolve([cte.alias.removeprefix(_EPHEMERAL_PREFIX)])
        for cte in qualified.find_all(exp.CTE)
        if cte.alias.startswith(_EPHEMERAL_PREFIX)
    )
    keys = frozenset(table.key for table in (*tables.values(), *inlined) if table)
    return SqlReads(keys, by_name, rows, rows.union(named, *by_name.values()), spellings)


def _move_limits_inside(statement: exp.Expr) -> None:
    """`(SELECT …) ORDER BY … LIMIT` picks rows just as it would without the brackets."""
    for wrapper in list(statement.find_all(exp.Subquery)):
        inner = wrapper.unnest()
        for key in ("order", "limit", "offset"):
            if clause := wrapper.args.get(key):
                if inner.args.get(key):
                    raise UnresolvedSqlError("sorts or limits one query twice")
                inner.set(key, clause.pop())


def _query_of(statement: exp.Expr, resolve: Resolve) -> tuple[exp.Query, list[str]]:
    """Return the query, and the names that CREATE or INSERT gives its columns by position."""
    names: list[str] = []
    if isinstance(statement, exp.Create | exp.Insert):
        target = statement.this
        if isinstance(target, exp.Schema):
            names = [column.name for column in target.expressions]
        elif isinstance(statement, exp.Insert) and isinstance(target, exp.Table):
            known = resolve([part.name for part in target.parts])
            names = [column.lower() for column in known.columns] if known else []
    return query_in(statement).copy(), names


def query_in(statement: exp.Expr) -> exp.Query:
    """Return the query, bare or in a CREATE or INSERT, with the statement's CTEs moved onto it."""
    query = statement.expression if isinstance(statement, exp.Create | exp.Insert) else statement
    if not isinstance(query, exp.Query) or not isinstance(query := query.unnest(), exp.Query):
        raise UnresolvedSqlError("is not a query")
    if statement is not query and (outer := statement.args.get("with_")):
        if query.args.get("with_"):
            raise UnresolvedSqlError("has two WITH clauses for one query")
        query.set("with_", outer.pop())
    return query


def _is_recursive(cte: exp.CTE) -> bool:
    """Several dialects allow it without the keyword, so the shape decides."""
    tables = cte.this.right.find_all(exp.Table) if isinstance(cte.this, exp.Union) else ()
    return any(table.name == cte.alias and not table.db for table in tables)


def _bind_tables(query: exp.Query, resolve: Resolve) -> dict[str, KnownTable]:
    """Rename each catalog table to a flat name, so one schema serves every way of naming it."""
    tables: dict[str, KnownTable] = {}
    # A CTE of the same name would shadow the table, and hide every read of it.
    taken = {cte.alias for cte in query.find_all(exp.CTE)}
    flat_names = (name for number in count() if (name := f"table_{number}") not in taken)
    for scope in traverse_scope(query):
        for table in scope.tables:
            if not isinstance(table.this, exp.Identifier):
                continue
            if not table.db and table.name in scope.cte_sources:
                continue
            table.meta[WRITTEN] = parts = [part.name for part in table.parts]
            known = resolve(parts)
            flat_name = next(flat_names)
            tables[flat_name] = known or KnownTable("", ())
            if not table.alias:
                table.set("alias", exp.TableAlias(this=table.this.copy()))
            table.set("this", exp.to_identifier(flat_name))
            table.set("db", None)
            table.set("catalog", None)
    return tables
