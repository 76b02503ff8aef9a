"""A consumer's SQL, moved off the old column with its output and its formatting kept."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from guards.builders.migration.migration import Migration
from guards.core.words import listed
from guards.sql.dialects import facts_of
from guards.sql.mentions import mentions
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.reads import read_sql
from guards.sql.references import IntricateError, Reference, References
from guards.sql.relations import Resolve
from guards.sql.spelling import sql_name
from guards.sql.statement import Edit, Source, Statement, parse_statement


@dataclass(frozen=True, slots=True)
class Rewrite:
    text: str
    emptied: tuple[str, ...] = ()
    """After a drop, the output columns that keep their names and hold NULL."""
    is_wrapped: bool = False
    """The table is read through a subquery that gives it today's columns."""
    lists_columns: bool = False
    """It names all the table's columns, so it is only as current as the catalog's schema."""


def rewrite(
    source: Source, migration: Migration, resolve: Resolve, *, hides_uses: bool = False
) -> Rewrite | None:
    """Return None if it needs no edit, or raise UnresolvedSqlError if a person must make it.

    `hides_uses` says that the compiled form names the column more often than the template does.
    """
    if migration.keeps_name and not migration.type_to_restore:
        return None
    statement = parse_statement(source)
    references = References(statement.query, resolve, migration.urn, migration.old, source.dialect)
    opaque = " ".join(statement.mask.opaque.values())
    if re.search(r"\b(ref|source)\s*\(", opaque) and mentions(opaque, migration.dbt_call[-1]):
        raise UnresolvedSqlError("hands the table to Jinja that only dbt can follow")
    if not references.tables:
        return None
    hides_uses = hides_uses or bool(mentions(opaque, migration.old))
    try:
        if hides_uses:
            raise IntricateError
        edits, is_wrapped = list(_in_place(statement, references, migration)), False
    except IntricateError:
        edits = [_wrapped(statement, table, migration) for table in references.tables]
        is_wrapped = True
    if not edits:
        return None
    lists_columns = is_wrapped or any(references.stars_to_spell_out())
    if migration.operation != "drop":
        return Rewrite(source.edited(edits), (), is_wrapped, lists_columns)
    if hides_uses:
        raise UnresolvedSqlError("uses the column in Jinja that only dbt can follow")
    emptied = _emptied(statement, references, migration, resolve)
    return Rewrite(source.edited(edits), emptied, is_wrapped, lists_columns)


def _in_place(statement: Statement, references: References, migration: Migration) -> Iterator[Edit]:
    new_name = "" if migration.keeps_name else migration.new
    references.require_plain_use(new_name)
    for reference in references.found():
        yield _replaced(statement, reference, references, migration)
    for star in references.stars_to_spell_out():
        yield _spelt_out(statement, star, migration, migration.old)
        # The catalog's order may not be the warehouse's, so sides are lined up by name.
        for other in references.stars_united_with(star):
            yield _spelt_out(statement, other, migration, None)


def _spelt_out(statement: Statement, star: exp.Expr, migration: Migration, old: str | None) -> Edit:
    parts = star.parts if isinstance(star, exp.Column) else [star]
    start, end = statement.span(parts[0], parts[-1])
    items = _todays_columns(
        statement.source, migration, old, statement.source.text[start : end - 1]
    )
    return Edit(start, end, statement.source.separator(start).join(items))


def _replaced(
    statement: Statement, reference: Reference, references: References, migration: Migration
) -> Edit:
    source, column = statement.source, reference.column
    parts, name = column.parts, column.parts[reference.position]
    if len({part.meta.get("start") for part in parts}) < len(parts):
        raise IntricateError  # BigQuery's `a.b` is several names in one token.
    if name is not parts[-1] and migration.operation != "rename":
        raise IntricateError
    start, end = statement.span(parts[0], name)
    prefix = source.text[start : statement.span(name)[0]]
    is_renamed = migration.final not in ("", migration.old)
    if is_renamed and not prefix and references.is_contested(reference, migration.final):
        prefix = f"{_alias(statement, reference)}."
    value = _value(source, migration, prefix)
    item: exp.Expr = column
    while item.parent and not isinstance(item.parent, exp.Select | exp.SetOperation):
        item = item.parent
    is_output = item.arg_key == "expressions" and not _is_a_value(item.parent)
    if item.arg_key == "expressions" and item is column and name is parts[-1]:
        return Edit(start, end, f"{value} {source.keyword('as')} {statement.written(name)}")
    if is_output and item is not column and not isinstance(item, exp.Alias):
        raise IntricateError  # The warehouse names this output after its text.
    return Edit(start, end, value)


def _alias(statement: Statement, reference: Reference) -> str:
    """Return the alias as its author wrote it. A bare `ref` has none that is sure to hold."""
    node = reference.item.node
    name = node.args["alias"].this if node.alias else node.this
    if any(a <= name.meta.get("start", a) < b for a, b in statement.mask.calls.items()):
        raise IntricateError
    return statement.written(name)


def _is_a_value(query: exp.Expr | None) -> bool:
    """Nothing depends on what a subquery in an expression calls its columns."""
    holder = query.parent if query else None
    while isinstance(holder, exp.Subquery | exp.SetOperation):
        holder = holder.parent
    return isinstance(holder, exp.Condition | exp.Alias | exp.Select)


def _value(source: Source, migration: Migration, prefix: str = "") -> str:
    """Return what stands in for the old column."""
    if migration.operation == "drop":
        value = source.keyword("null")
    else:
        value = prefix + source.escaped(sql_name(migration.final, source.dialect))
    if not migration.type_to_restore:
        return value
    kind = source.escaped(migration.type_to_restore)
    return f"{source.keyword('cast')}({value} {source.keyword('as')} {kind})"


def _todays_columns(
    source: Source, migration: Migration, old: str | None, prefix: str = ""
) -> Iterator[str]:
    for name in migration.columns:
        spelt = source.escaped(sql_name(name, source.dialect))
        if name == old:
            yield f"{_value(source, migration, prefix)} {source.keyword('as')} {spelt}"
        else:
            yield prefix + spelt


def _wrapped(statement: Statement, table: exp.Table, migration: Migration) -> Edit:
    """Whatever the query does with the table, it then meets the columns that it met before."""
    source = statement.source
    has_long_names = any(
        c.db and c.table.lower() == table.name.lower() for c in _columns(statement)
    )
    if has_long_names or any(table.args.get(key) for key in ("when", "version", "hints")):
        raise UnresolvedSqlError("names the table in a way that a subquery cannot stand in for")
    start, end = statement.span(table.parts[0], table.parts[-1])
    items = ", ".join(_todays_columns(source, migration, migration.old))
    text = f"({source.keyword('select')} {items} {source.keyword('from')} {source.text[start:end]})"
    if not table.alias:
        alias = statement.written(table.parts[-1])
        if "." in alias or start in statement.mask.calls:
            alias = source.escaped(sql_name(table.name.lower(), source.dialect))
        takes_as = facts_of(source.dialect).table_alias_takes_as
        text += f" {source.keyword('as')} {alias}" if takes_as else f" {alias}"
    return Edit(start, end, text)


def _emptied(
    statement: Statement, references: References, migration: Migration, resolve: Resolve
) -> tuple[str, ...]:
    """NULL can stand in only for a column that is passed on as it is."""
    reads = read_sql(statement.mask.sql, statement.source.dialect, resolve)
    dropped = (migration.urn, migration.old.lower())
    if dropped in reads.rows:
        raise UnresolvedSqlError("joins, filters or groups on the column, so its rows would change")
    outputs = [name for name, refs in reads.outputs.items() if dropped in refs]
    columns = [c for c in _columns(statement) if not references.is_of_another_table(c)]
    names = {migration.old.lower()}
    for _ in statement.query.find_all(exp.Select):  # Each may give it another name.
        names |= {_item(c).alias.lower() for c in columns if c.name.lower() in names} - {""}
    is_computed = any(
        c.name.lower() in names and not isinstance(_item(c).parent, exp.Select) for c in columns
    )
    if is_computed or any(reads.outputs[name] != {dropped} for name in outputs):
        raise UnresolvedSqlError(f"derives {listed(outputs) or 'a value'} from the column")
    return tuple(outputs)


def _item(column: exp.Column) -> exp.Expr:
    return column.parent if isinstance(column.parent, exp.Alias) else column


def _columns(statement: Statement) -> Iterator[exp.Column]:
    return statement.query.find_all(exp.Column)
