"""Follows the columns of a qualified query back to the catalog's tables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Final, NamedTuple

from sqlglot import exp
from sqlglot.optimizer.scope import Scope

WRITTEN: Final = "written"
"""Marks an identifier that the author typed, unlike one that came from expanding `*`.

On a table, it holds the name as typed.
"""
_ROW_CLAUSES: Final = (
    "where", "prewhere", "group", "having", "qualify", "connect", "distinct", "limit",
)  # fmt: skip
_ORDERINGS: Final = ("order", "sort", "cluster")
_ROW_MAKERS: Final = (exp.Explode, exp.Unnest, exp.ExplodingGenerateSeries, exp.Inline)
_SET_RETURNING: Final = re.compile(
    r"jsonb?_(array_elements|each|object_keys|to_recordset|path_query$)"
    r"|regexp_(split_to_table|matches)|string_to_table|generate_subscripts|arrayjoin",
    re.IGNORECASE,
)


class KnownTable(NamedTuple):
    key: str
    columns: Sequence[str]
    """Top-level names; empty when the catalog has no schema."""


Ref = tuple[str, str]
"""A table's key and a column of it, in lower case. A nested field is `buyer.email`."""


class UnresolvedSqlError(Exception):
    """The statement cannot be followed to its columns. The message completes "its SQL …"."""


class UnnamedReadError(UnresolvedSqlError):
    """It may read a column whose name is nowhere in its text."""


class ColumnFlow:
    def __init__(self, scopes: list[Scope], tables: Mapping[str, KnownTable]) -> None:
        if not scopes:
            raise UnresolvedSqlError("is not a query")
        self.root = scopes[-1]
        self._scopes = {id(scope.expression): scope for scope in scopes}
        self._tables = tables
        self._outputs: dict[int, list[tuple[str, frozenset[Ref]]]] = {}
        self._rows: dict[int, frozenset[Ref]] = {}

    def named(self) -> set[Ref]:
        return {
            ref
            for scope in self._scopes.values()
            for column in scope.find_all(exp.Column)
            if isinstance(column.this, exp.Identifier) and column.this.meta.get(WRITTEN)
            for ref in self._column(column, scope)
        }

    def outputs(self, scope: Scope) -> list[tuple[str, frozenset[Ref]]]:
        key = id(scope.expression)
        if key not in self._outputs:
            self._outputs[key] = self._find_outputs(scope)
        return self._outputs[key]

    def rows(self, scope: Scope) -> frozenset[Ref]:
        key = id(scope.expression)
        if key not in self._rows:
            self._rows[key] = frozenset(self._find_rows(scope))
        return self._rows[key]

    def _find_outputs(self, scope: Scope) -> list[tuple[str, frozenset[Ref]]]:
        query = scope.expression
        if isinstance(query, exp.SetOperation):
            if query.args.get("by_name"):
                return [output for side in self._sides(query) for output in self.outputs(side)]
            left, right = (self.outputs(side) for side in self._sides(query))
            if len(left) != len(right):
                raise UnresolvedSqlError("unites queries with different columns")
            return [(name, a | b) for (name, a), (_, b) in zip(left, right, strict=True)]
        if not isinstance(query, exp.Select):  # UNNEST, LATERAL or VALUES.
            return [("", self._refs(query, scope))]
        if any(each.is_star for each in query.selects):
            raise UnresolvedSqlError("selects `*` from a table whose schema is not in the catalog")
        return [(each.alias_or_name, self._refs(each, scope)) for each in query.selects]

    def _find_rows(self, scope: Scope) -> Iterator[Ref]:
        query = scope.expression
        if isinstance(query, exp.SetOperation):
            for side in self._sides(query):
                yield from self.rows(side)
            compares_rows = query.args.get("distinct") or not isinstance(query, exp.Union)
        elif isinstance(query, exp.Select):
            # A semi join selects nothing from its source, yet decides which rows are kept.
            sources = [source for _, source in scope.selected_sources.values()]
            sources += (s for n, s in scope.sources.items() if n in scope.semi_or_anti_join_tables)
            for source in sources:
                if isinstance(source, Scope):
                    yield from self.rows(source)
                elif not isinstance(source.this, exp.Identifier):  # A table function.
                    yield from self._refs(source, scope)
            yield from self._clause_rows(query, scope)
            distinct = query.args.get("distinct")
            grouped_by_all = (group := query.args.get("group")) and group.args.get("all")
            compares_rows = (distinct and not distinct.args.get("on")) or grouped_by_all
        else:
            compares_rows = True
        orderings = [query.args[key] for key in _ORDERINGS if query.args.get(key)]
        if orderings and _picks_first(query):
            for ordering in orderings:
                compares_rows = compares_rows or any(map(_is_all, ordering.expressions))
                yield from self._refs(ordering, scope)
        if compares_rows:
            yield from (ref for _, refs in self.outputs(scope) for ref in refs)

    def _clause_rows(self, query: exp.Select, scope: Scope) -> Iterator[Ref]:
        clauses = [query.args.get(name) for name in _ROW_CLAUSES]
        for join in scope.find_all(exp.Join):  # Those in brackets too.
            if join.args.get("using") or (join.method == "NATURAL" and not join.args.get("on")):
                raise UnnamedReadError("joins on columns that it does not name")
            clauses += [join.args.get("on"), join.args.get("match_condition")]
            clauses += [join] * (join.kind == "ARRAY")
        clauses += (node for each in query.selects for node in each.walk() if _makes_rows(node))
        for clause in filter(None, clauses):
            yield from self._refs(clause, scope)

    def _sides(self, query: exp.SetOperation) -> list[Scope]:
        return [self._scopes[id(side.unnest())] for side in (query.left, query.right)]

    def _refs(self, root: exp.Expr, scope: Scope) -> frozenset[Ref]:
        """Everything that an expression's value depends on, through subqueries too."""
        refs: set[Ref] = set()
        for node in root.walk(prune=lambda n: n is not root and id(n) in self._scopes):
            inner = self._scopes.get(id(node)) if node is not root else None
            if inner:
                refs |= self.rows(inner)
                if not isinstance(node.parent, exp.Exists):
                    refs.update(ref for _, each in self.outputs(inner) for ref in each)
            elif isinstance(node, exp.Column):
                refs |= self._column(node, scope)
            elif isinstance(node, exp.Window) and node.args.get("alias"):
                windows = scope.expression.args.get("windows") or ()
                named = (w for w in windows if w is not node and w.name == node.args["alias"].name)
                refs.update(*(self._refs(window, scope) for window in named))
            elif isinstance(node, exp.TableColumn) or _is_whole_row(node):
                raise UnnamedReadError("passes whole rows to a function")
        return frozenset(refs)

    def _column(self, column: exp.Column, scope: Scope, inside: str = "") -> frozenset[Ref]:
        """`inside` is the field, such as `.email`, that an outer query takes from the column."""
        if not column.table:  # ORDER BY or HAVING names one of the query's own outputs.
            return self._output(scope, column.name)
        owner: Scope | None = scope
        while owner and column.table not in owner.sources:
            owner = owner.parent
        if owner is None:
            raise UnresolvedSqlError("uses names that the catalog's schemas do not explain")
        source = owner.sources[column.table]
        name = _nested_name(column) + inside
        if isinstance(source, Scope):
            field = name.removeprefix(column.name)
            if field and (passed := _passed_through(source, column.name)):
                return self._column(passed, source, field)
            return self._output(source, column.name)
        if not isinstance(source.this, exp.Identifier):
            return self._refs(source, owner)
        table = self._tables.get(source.name)
        if table is None:  # No scope lists the first table of `(a JOIN b) AS c`.
            raise UnresolvedSqlError("gives a join in brackets a name of its own")
        if source.alias_column_names:
            raise UnnamedReadError("renames a table's columns by position")
        return frozenset({(table.key, name)} if table.key else ())

    def _output(self, scope: Scope, name: str) -> frozenset[Ref]:
        found = [refs for output, refs in self.outputs(scope) if output in (name, "")]
        if not found:
            raise UnresolvedSqlError("uses names that the catalog's schemas do not explain")
        return frozenset().union(*found)


def _passed_through(scope: Scope, name: str) -> exp.Column | None:
    """Return the column that a query hands on unchanged under this name."""
    query = scope.expression
    selects = query.selects if isinstance(query, exp.Select) else []
    values = [each.unalias() for each in selects if each.alias_or_name == name]
    return values[0] if len(values) == 1 and isinstance(values[0], exp.Column) else None


def _picks_first(query: exp.Expr) -> bool:
    """Engines commonly keep a subquery's order, so a limit around it counts too."""
    outer = query.parent_select
    limited = any(q.args.get(key) for q in (query, outer) if q for key in ("limit", "offset"))
    return limited or bool(query.args.get("distinct"))


def _is_all(ordered: exp.Expr) -> bool:
    return isinstance(ordered.this, exp.Var) and ordered.this.name.upper() == "ALL"


def _makes_rows(node: exp.Expr) -> bool:
    is_listed = isinstance(node, exp.Anonymous) and _SET_RETURNING.match(node.name)
    return bool(is_listed) or isinstance(node, _ROW_MAKERS)


def _is_whole_row(node: exp.Expr) -> bool:
    return isinstance(node, exp.Star) and not isinstance(node.parent, exp.Count)


def _nested_name(column: exp.Column) -> str:
    parts = [column.name]
    node: exp.Expr = column
    while isinstance(node.parent, exp.Dot) and node.parent.this is node:
        node = node.parent
        parts.append(node.name)
    return ".".join(parts)
