"""A query's shape, by which two versions of it are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp
from sqlglot.errors import SqlglotError

from guards.core.canonical import digest
from guards.sql.binder import bind
from guards.sql.column_types import keeping_lengths
from guards.sql.expressions import QUERIES, Binding
from guards.sql.formulas import Formulas
from guards.sql.mentions import lost_words
from guards.sql.parsing import UnresolvedSqlError, is_named, shared_parse
from guards.sql.procedures import plain_sql
from guards.sql.relations import UNLISTED, Field, KnownTable
from guards.sql.shape_types import Shape, Value
from guards.sql.spelling import sql_name


def shape_of(sql: str, dialect: str, inputs: Mapping[str, Shape]) -> Shape:
    """`inputs` are by the first part of their `relation`. Raises UnresolvedSqlError."""

    def resolve(parts: Sequence[str]) -> KnownTable | None:
        key = parts[-2] if len(parts) > 1 else ""
        return KnownTable(key, list(inputs[key].columns)) if key in inputs else None

    sql = plain_sql(keeping_lengths(sql, dialect), dialect)
    query = one_query(sql, dialect)
    binding = bind([query], dialect, resolve, lost_words(sql, dialect, [query])).binding
    if binding.obstacles:
        raise binding.obstacles[0]
    try:
        shape = _shape(query, Formulas(binding, inputs, dialect))
        if not binding.faults:
            return replace(shape, sql=_spelt_out(query, binding, dialect))
        # Whatever differs when an unbound name is spelt otherwise rests on that name.
        other = _shape(query, Formulas(binding, inputs, dialect, unbound_mark="?"))
    except (SqlglotError, RecursionError):
        raise UnresolvedSqlError("is nested too deeply to follow") from None
    unsound = {name for name, value in shape.columns.items() if value != other.columns[name]}
    if any(fault.kind == "width" for fault in binding.faults):
        unsound = {"", *shape.columns}
    elif shape.rows != other.rows:
        unsound.add("")
    return replace(shape, faults=tuple(dict.fromkeys(binding.faults)), unsound=frozenset(unsound))


def _shape(query: exp.Expr, formulas: Formulas) -> Shape:
    outputs = formulas.outputs(query)
    columns = dict(outputs)
    if unlisted := [value.formula for name, value in outputs if name == UNLISTED]:
        # Of columns that nothing lists, only the text tells which are left out or replaced.
        edits = [s.sql() for s in query.find_all(exp.Star) if any(s.args.values())]
        is_plain = len(unlisted) == 1 and not edits
        columns[UNLISTED] = Value(unlisted[0] if is_plain else digest([unlisted, edits]))
    return Shape(columns, formulas.rows(query), keys=tuple(formulas.keys(query)))


def normalised(sql: str, dialect: str) -> exp.Expr:
    query = one_query(plain_sql(keeping_lengths(sql, dialect), dialect), dialect).unnest().copy()
    for name in query.find_all(exp.Identifier):
        name.set("this", name.name.lower())
    return query


def one_query(sql: str, dialect: str) -> exp.Expr:
    statements = shared_parse(sql, dialect)
    if len(statements) != 1:
        raise UnresolvedSqlError("is not a single statement")
    if not isinstance(statements[0], QUERIES):
        raise UnresolvedSqlError("is not a query")
    return statements[0]


def _spelt_out(query: exp.Expr, binding: Binding, dialect: str) -> str | None:
    """Beside a table with unknown columns, a lost column would be taken for one of those."""
    stored = (item for item in binding.items.values() if is_named(item.node))
    if any(each.name == UNLISTED for item in stored for each in item.fields):
        return None

    def spelt(each: Field) -> exp.Expr:
        if each.node:
            return each.node.copy()
        if not each.item and len(each.inputs) == 1:  # It comes from `* RENAME`.
            return exp.Alias(this=spelt(each.inputs[0]), alias=sql_name(each.name, dialect))
        table = sql_name(each.item.alias, dialect) if each.item and each.item.alias else None
        return exp.Column(this=sql_name(each.name, dialect), table=table)

    copy = query.copy()
    for node, twin in list(zip(query.walk(), copy.walk(), strict=True)):
        star, meaning = binding.stars.get(id(node)), binding.meanings.get(id(node))
        if star and all(each.name != UNLISTED for each in star.fields):
            twin.replace([spelt(each) for each in star.fields])
        elif meaning and meaning.origin and isinstance(node, exp.Column) and not node.table:
            item = meaning.fields[0].item
            if item and item.alias and is_named(item.node) and node.arg_key != "except_":
                twin.set("table", sql_name(item.alias, dialect))
    return copy.sql(dialect, comments=False)
