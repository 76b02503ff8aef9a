"""How one model or test follows a rename: by its names if that works, or else by an alias."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp

from guards.builders.rename.names import Renaming, maker_of
from guards.sql.binder import bind
from guards.sql.mentions import mentions
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.references import IntricateError
from guards.sql.relations import Field, FromItem, Resolve
from guards.sql.statement import Edit, Source, parse_statement


@dataclass(frozen=True, slots=True)
class QueryEdit:
    edits: tuple[Edit, ...] = ()
    passes_on: bool = False
    """Its own column takes the new name."""
    restores: bool = False
    """It gives the old name beside a `*`, which it can do only once the input has lost that."""


def output_names(source: Source, resolve: Resolve) -> list[str]:
    """Raises UnresolvedSqlError."""
    query = parse_statement(source).query
    return [each.name for each in bind([query], source.dialect, resolve).result.fields]


def edit_owner(source: Source, resolve: Resolve, old: str, new: str) -> QueryEdit:
    """Rename the column where it is made. Raises UnresolvedSqlError if no alias can."""
    renaming, outputs = _bound(source, resolve, (), old, new, carries=True)
    by_name = any(each.args.get("by_name") for each in renaming.statement.query.walk())
    own = [each for each in outputs if each.name == old and not by_name]
    renaming.made = maker_of(own[0], renaming.binding) if own else None
    with suppress(IntricateError):
        if renaming.made:
            return QueryEdit(tuple(renaming.edits()), passes_on=True)
    raise UnresolvedSqlError("does not name the column where an alias could rename it")


def edit_reader(
    source: Source,
    resolve: Resolve,
    tables: Collection[str],
    old: str,
    new: str,
    *,
    carries: bool,
) -> QueryEdit:
    """Raises UnresolvedSqlError if a person must make the edit."""
    renaming, outputs = _bound(source, resolve, tables, old, new, carries=carries)
    for tag in renaming.statement.mask.opaque.values():
        is_call = re.search(r"\b(ref|source)\s*\(", tag)
        if is_call and any(mentions(tag, key.rpartition(".")[2]) for key in tables):
            raise UnresolvedSqlError("hands the table to Jinja that only dbt can follow")
    with suppress(IntricateError):
        edits = tuple(renaming.edits())
        handed_on = next(filter(renaming.is_renamed, outputs), None)
        if any(each.args.get("by_name") for each in renaming.statement.query.walk()):
            raise IntricateError
        if carries or handed_on is None:
            return QueryEdit(edits, passes_on=handed_on is not None)
        return QueryEdit((*edits, _beside_star(renaming, handed_on)), restores=True)
    items = renaming.binding.items.values()
    read = (each for each in items if each.relation.table and each.relation.table.key in tables)
    return QueryEdit(tuple(e for each in read for e in _restored(renaming, each)), restores=True)


def _bound(
    source: Source, resolve: Resolve, tables: Collection[str], old: str, new: str, *, carries: bool
) -> tuple[Renaming, list[Field]]:
    statement = parse_statement(source)
    bound = bind([statement.query], source.dialect, resolve)
    return Renaming(statement, bound.binding, tables, old, new, carries), bound.result.fields


def _beside_star(renaming: Renaming, output: Field) -> Edit:
    """Return `, new as old` after the `*` by which the column leaves its query."""
    stars = renaming.statement.query.find_all(exp.Star, bfs=False)
    select = output.item.node.parent_select if output.item else None
    is_alone = select and not isinstance(select.parent, exp.SetOperation)
    if not (select and is_alone) or select.args.get("group"):
        raise IntricateError
    for star in (each for each in stars if each.parent_select is select):
        item = star.parent if isinstance(star.parent, exp.Column) else star
        given = renaming.binding.stars.get(id(item))
        if given and output in given.fields and not any(star.args.values()):
            statement = renaming.statement
            start, end = statement.span(
                item.parts[0] if isinstance(item, exp.Column) else star, star
            )
            value = statement.source.text[start : end - 1] + renaming.new
            alias = f"{value} {statement.source.keyword('as')} {renaming.old}"
            return Edit(end, end, statement.source.separator(start) + alias)
    raise IntricateError


def _restored(renaming: Renaming, item: FromItem) -> Iterator[Edit]:
    """Give the column its old name again as the table is read, so that no other text changes."""
    select, statement = item.node.parent_select, renaming.statement
    clauses = {key for key, value in select.args.items() if value} if select else set()
    if select and clauses <= {"expressions", "from_"} and len(select.selects) == 1:
        with suppress(IntricateError):
            yield _beside_star(renaming, next(f for f in item.fields if f.name == renaming.old))
            return
    assert isinstance(item.node, exp.Table)
    word, (start, end) = statement.source.keyword, statement.span(item.node.parts[0])
    alias = "" if item.node.alias else f" {word('as')} {item.alias}"
    columns = f"*, {renaming.new} {word('as')} {renaming.old}"
    yield Edit(start, start, f"({word('select')} {columns} {word('from')} ")
    yield Edit(end, end, f"){alias}")
