"""Binds a FROM clause: tables, subqueries, functions and the joins between them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

from sqlglot import exp

from guards.sql.dialects import facts_of
from guards.sql.expressions import QUERIES, ExpressionBinder
from guards.sql.parsing import Name, UnresolvedSqlError, cte_of, is_named, name_parts
from guards.sql.relations import (
    UNLISTED,
    Fault,
    Field,
    FromItem,
    Refs,
    Relation,
    Resolve,
    Scope,
    named,
    refs_of,
)

_MAX_FIELDS: Final = 500_000
_STRUCTURE: Final = (
    "with_", "this", "expression", "expressions", "alias", "from_", "joins", "laterals", "windows",
    "into", "locks", "hint", "hints", "options", "settings", "db", "catalog",
)  # fmt: skip
"""The parts of a query or a table that are bound on their own. Any other part decides rows."""


class SourceBinder(ABC):
    def __init__(self, dialect: str, resolve: Resolve, disguised: frozenset[str]) -> None:
        self.facts, self.resolve = facts_of(dialect), resolve
        self.values = ExpressionBinder(self.facts, self.query, disguised)
        self.binding = self.values.binding
        self.made: dict[Name, Relation] = {}
        """The tables that earlier statements of the script created."""
        self._fields = 0

    @abstractmethod
    def query(self, node: exp.Expr, outer: Scope | None) -> Relation:
        """Bind a query, which may see the names of the `outer` scope."""

    def source(self, node: exp.Expr, scope: Scope) -> tuple[list[Field], Refs]:
        """Add a table with its joins to the scope. Return its fields, and what decides rows."""
        node = node.this if isinstance(node, exp.Final) else node
        if _is_bracketed_join(node):
            fields, rows = self.source(node.this, scope)
            if node.alias:
                fields = self._add(node, Relation(fields, rows, node=node), scope).fields
        else:
            item = self._add(node, self._relation(node, scope), scope)
            fields, rows = item.fields, item.relation.rows
        if isinstance(node, exp.Table) or (
            id(node) not in self.binding.scopes and node.args.get("pivots")
        ):
            rows = rows.union(*(self.values.refs(part, scope) for _, part in clauses_of(node)))
        return self.joined(node, fields, rows, scope)

    def joined(
        self, node: exp.Expr, fields: list[Field], rows: Refs, scope: Scope
    ) -> tuple[list[Field], Refs]:
        around = [each for each in scope.fields if each not in fields] if scope.fields else []
        for join in (*(node.args.get("laterals") or ()), *(node.args.get("joins") or ())):
            scope.fields = around + fields
            is_join = isinstance(join, exp.Join)
            right, right_rows = self.source(join.this if is_join else join, scope)
            scope.fields = around + fields + right
            conditions = [part for key, part in clauses_of(join) if is_join and key != "using"]
            rows = rows.union(right_rows, *(self.values.refs(c, scope) for c in conditions))
            merged, compared = self._using(join, fields, right, scope)
            rows |= compared
            fields = fields if join.text("kind").upper() in ("SEMI", "ANTI") else merged
        scope.fields = around + fields
        return fields, rows

    def by_position(self, node: exp.Expr, fields: Sequence[Field], scope: Scope) -> bool:
        """Whether the places of these fields are known. If not, all of them count as read."""
        unlisted = [f for f in fields if f.name == UNLISTED and not isinstance(f.node, exp.Values)]
        if unlisted:
            self.values.mean(node, fields, scope)
        return not unlisted

    def labelled(
        self, node: exp.Expr, fields: list[Field], names: Sequence[str] = ()
    ) -> list[Field]:
        """Apply a list of column names, as in `AS t (a, b)`."""
        if isinstance(node, exp.Lateral) and not node.alias:
            node = node.this
        if not (names := [name.lower() for name in names or node.alias_column_names]):
            return fields
        if not self.by_position(node.args.get("alias", node), fields, Scope()):
            return [Field(name, refs_of(fields), inputs=tuple(fields)) for name in names] + fields
        if len(names) > len(fields):
            self.binding.faults.append(Fault("width"))
        pairs = zip(names, fields, strict=False)
        return [Field(n, f.refs, f.origin, inputs=(f,)) for n, f in pairs] + fields[len(names) :]

    def stored(self, table: exp.Table) -> Relation:
        if made := self.made.get(name_parts(table)):
            return made
        known = self.resolve(name_parts(table))
        key, former = (known.key, dict(known.former_names)) if known else ("", {})
        names = [name.lower() for name in known.columns] if known else []
        origins = [(name, (key, former.get(name, name))) for name in names or [UNLISTED]]
        return Relation([Field(n, frozenset({ref}), ref) for n, ref in origins], table=known)

    def _relation(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, exp.Table) and is_named(node):
            if not self._is_inside_a_column(node, scope):
                return self._table(node)
            array = self.binding.meanings[id(node)] = scope.look_up(name_parts(node))
            value = Field(UNLISTED, array.refs, array.origin, node)
            return Relation([replace(value, name=node.alias_or_name.lower()), value], array.refs)
        is_wrapper = isinstance(node, exp.Lateral | exp.Table | exp.TableFromRows | exp.Alias)
        inner = node.this if is_wrapper and node.this else node
        if isinstance(inner, (*QUERIES, exp.Values)):
            is_lateral = is_wrapper or self.facts.joins_are_lateral
            return self.query(inner, scope if is_lateral else scope.parent)
        if isinstance(node, exp.TableFromRows) and not isinstance(inner, exp.Func):
            self.values.cannot_follow("takes a name from a string or a variable")
        arguments = inner.expressions if isinstance(inner, exp.Unnest) else [inner]
        values = [self.values.value(each, scope, UNLISTED) for each in arguments]
        origin = values[0].origin if len(values) == 1 else None
        value = Field(UNLISTED, rows := refs_of(values), origin, inner)
        if isinstance(inner, exp.Anonymous) and not (
            inner.find(exp.Column) or node.alias_column_names
        ):
            value.origin = ("", UNLISTED)  # Like a synonym, it may stand for any table.
            value.refs = frozenset({value.origin})
        names = [name.lower() for name in node.alias_column_names]
        if isinstance(offset := inner.args.get("offset"), exp.Identifier):
            names.append(offset.name.lower())
        fields = [replace(value, name=n, refs=rows | self.values.mark(node, n)) for n in names]
        # BigQuery's `UNNEST(a) AS b` names the element, and also offers its fields.
        is_listed = node.alias and node.alias_column_names
        return Relation(fields if is_listed else [*fields, value], rows, node=inner)

    def _table(self, node: exp.Table) -> Relation:
        cte = cte_of(node)
        if cte is None and not self.resolve(name_parts(node)):
            cte = cte_of(node, recursive=True)  # Several dialects have no keyword for it.
        return self.binding.relations.get(id(cte)) or self.stored(node)

    def _is_inside_a_column(self, table: exp.Table, scope: Scope) -> bool:
        """`FROM orders o, o.items` reads an array."""
        name = name_parts(table)
        return len(name) > 1 and bool(scope.items_called(name[:1])) and not self.resolve(name)

    def _add(self, node: exp.Expr, relation: Relation, scope: Scope) -> FromItem:
        alias = node.alias or (node.name if isinstance(node, exp.Table) else "")
        if not alias and isinstance(node, exp.Lateral):
            alias = node.this.alias
        item = self.binding.items[id(node)] = FromItem(alias.lower(), node, relation, scope)
        is_function = relation.node and not isinstance(relation.node, (*QUERIES, exp.Values))
        fields = relation.fields if is_function else self.labelled(node, relation.fields)
        item.fields = [Field(f.name, f.refs, f.origin, None, (f,), item) for f in fields]
        scope.items.append(item)
        self._fields += len(fields)
        if self._fields > _MAX_FIELDS:
            raise UnresolvedSqlError("has too many columns to follow")
        return item

    def _using(
        self, join: exp.Expr, left: list[Field], right: list[Field], scope: Scope
    ) -> tuple[list[Field], Refs]:
        """Return the joined fields, and the columns that USING or NATURAL compares."""
        names = [each.name.lower() for each in join.args.get("using") or ()]
        if join.text("method").upper() == "NATURAL":
            if any(each.name == UNLISTED for each in left + right):
                self.values.cannot_follow("joins on columns that it does not name")
            names = list(dict.fromkeys(f.name for f in left if named(right, f.name)))
        elif not names:
            return left + right, frozenset()
        merged = {}
        for name in names:
            sides = named(left, name), named(right, name)
            if not all(sides):
                self.values.fault(join, name)
            both = (*sides[0], *sides[1])
            merged[name] = Field(name, refs_of(both), both[0].origin if both else None, None, both)
        compared = self.values.mean(join, (merged[name] for name in sorted(merged)), scope)
        others = [each for each in right if each.name not in merged]
        if self.facts.using_keeps_order:
            first = [merged.pop(each.name, each) for each in left]
            return [*first, *merged.values(), *others], compared
        return [*merged.values(), *(f for f in left if f.name not in merged), *others], compared


def _is_bracketed_join(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Subquery):
        return False
    inner = node.this
    if isinstance(inner, exp.Subquery | exp.Values):
        return bool(inner.alias or inner.args.get("joins")) or _is_bracketed_join(inner)
    return not isinstance(inner, QUERIES)


def clauses_of(node: exp.Expr) -> Iterator[tuple[str, exp.Expr]]:
    for child in node.iter_expressions():
        if child.arg_key and child.arg_key not in _STRUCTURE:
            yield child.arg_key, child
