"""Warehouse SQL, translated so that DuckDB runs it on the generated tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

from sqlglot import exp
from sqlglot.errors import SqlglotError

from guards.builders.fixtures.values.scales import LAST_YEAR
from guards.dbt.template import rendered
from guards.sql.binder import bind
from guards.sql.parsing import UnresolvedSqlError, name_parts, stored_tables
from guards.sql.relations import Resolve
from guards.sql.statement import Source, parse_statement

# Two runs must agree, and "the last 30 days" should find generated rows.
_TODAY: Final = f"DATE '{LAST_YEAR}-12-01'"
_NOW: Final = f"TIMESTAMP '{LAST_YEAR}-12-01 12:00:00'"
_STEADY: Final = {
    "current_date": _TODAY,
    "current_time": "TIME '12:00:00'",
    "localtime": "TIME '12:00:00'",
    "rand": "0.5",
    "uuid": "'00000000-0000-4000-8000-000000000000'",
} | dict.fromkeys(
    (
        "clock_timestamp", "current_datetime", "current_timestamp", "current_timestamp_l_t_z",
        "getdate", "localtimestamp", "now", "sysdate", "systimestamp", "utc_timestamp",
    ),
    _NOW,
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    tree: exp.Query
    reads: frozenset[str]
    """The URNs of the logical tables."""

    def sql(self, names: Mapping[str, str]) -> str:
        """`names` gives the DuckDB table for each URN."""
        tree = self.tree.copy()
        for table in tree.find_all(exp.Table):
            if urn := table.meta.get("urn"):
                table.set("this", exp.to_identifier(names[urn], quoted=True))
        return in_duckdb(tree, pretty=True)


def translate_query(source: Source, resolve: Resolve) -> ParsedQuery:
    """Raises UnresolvedSqlError."""
    sql = rendered(source.text, source.dialect) if source.is_template else source.text
    if sql is None:
        raise UnresolvedSqlError("has Jinja that only dbt can render")
    tree = parse_statement(Source(sql, source.dialect)).query
    items = bind([tree], source.dialect, resolve).binding.items.values()
    aliases = [(item.scope, item.alias) for item in items if item.alias]
    if len(set(aliases)) < len(aliases):
        raise UnresolvedSqlError("uses one alias for two tables")
    reads = set()
    for table in stored_tables(tree):
        known = resolve(name_parts(table))
        if not (known and known.columns):
            raise UnresolvedSqlError(f"reads {table.name}, whose schema is not in the catalog")
        reads.add(known.key)
        table.meta["urn"] = known.key
        if not table.alias:
            table.set("alias", exp.TableAlias(this=exp.to_identifier(name_parts(table)[-1])))
        for column in tree.find_all(exp.Column):
            if table.db and column.db.lower() == table.db.lower():
                unqualify(column)
        unqualify(table)
    for function in list(tree.find_all(exp.Func)):
        name = function.name if isinstance(function, exp.Anonymous) else function.sql_name()
        if steady := _STEADY.get(name.lower()):
            function.replace(exp.maybe_parse(steady, dialect="duckdb"))
    _coerce_to_times(tree)
    return ParsedQuery(tree.copy(), frozenset(reads))


def translate_type(column_type: str, dialect: str) -> str:
    return in_duckdb(exp.DataType.build(column_type, dialect=dialect))


def type_in(duckdb_type: str, dialect: str) -> str:
    return exp.DataType.build(duckdb_type, dialect="duckdb", udt=True).sql(dialect)


def _coerce_to_times(tree: exp.Expr) -> None:
    """Most warehouses compare a date with text by converting the text. DuckDB refuses."""
    for comparison in list(tree.find_all(exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)):
        sides = list(comparison.iter_expressions())
        if any(map(_is_time, sides)):
            for column in (side for side in sides if isinstance(side, exp.Column)):
                column.replace(exp.cast(column, "TIMESTAMP"))


def _is_time(value: exp.Expr) -> bool:
    value = value.unnest()
    if isinstance(value, exp.Add | exp.Sub):
        return _is_time(value.left) and isinstance(value.right, exp.Interval | exp.Literal)
    if isinstance(value, exp.Cast):
        return value.to.is_type(*exp.DataType.TEMPORAL_TYPES) and not value.to.is_type("time")
    return isinstance(value, exp.DateAdd | exp.DateSub | exp.DateTrunc | exp.TimestampTrunc)


def unqualify(node: exp.Expr) -> None:
    node.set("db", None)
    node.set("catalog", None)


def in_duckdb(tree: exp.Expr, *, pretty: bool = False) -> str:
    try:
        return tree.sql("duckdb", pretty=pretty, comments=False)
    except (SqlglotError, RecursionError):
        raise UnresolvedSqlError("cannot be translated for DuckDB") from None
