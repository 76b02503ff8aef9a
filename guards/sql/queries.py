"""Binds a query: its CTEs, its outputs, and the clauses that decide its rows."""

import re
from dataclasses import replace
from typing import Final

from sqlglot import exp

from guards.sql.expressions import QUERIES
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.relations import (
    UNLISTED,
    Fault,
    Field,
    Meaning,
    Refs,
    Relation,
    Scope,
    named,
    refs_of,
)
from guards.sql.sources import SourceBinder, clauses_of

_KEY_LISTS: Final = (
    exp.Group, exp.Order, exp.Ordered, exp.Distinct, exp.Tuple, exp.Rollup, exp.Cube,
    exp.GroupingSets, exp.Paren, exp.Cluster,
)  # fmt: skip
_ORDERINGS: Final = ("order", "sort", "cluster")
_ROW_MAKERS: Final = (exp.Explode, exp.Unnest, exp.ExplodingGenerateSeries, exp.Inline)
_SET_RETURNING: Final = re.compile(
    r"jsonb?_(array_elements|each|object_keys|to_recordset|path_query$)"
    r"|regexp_(split_to_table|matches)|string_to_table|generate_subscripts|arrayjoin",
    re.IGNORECASE,
)


class QueryBinder(SourceBinder):
    def query(self, node: exp.Expr, outer: Scope | None) -> Relation:
        self.ctes(node, outer)
        if isinstance(node, exp.Select):
            scope = Scope(outer, aliases_compete=self.facts.aliases_hide_columns)
            relation = self._select(node, scope)
        elif isinstance(node, exp.SetOperation):
            relation = self._set_operation(node, outer)
            scope = Scope(outer, fields=relation.fields)
        elif isinstance(node, exp.Subquery) and isinstance(node.this, (*QUERIES, exp.Values)):
            relation = replace(self.query(node.this, outer))
            scope = self.binding.scopes.get(id(node.this), Scope(outer))
        elif isinstance(node, exp.Values):
            rows = [row.expressions or [row] for row in node.expressions]
            cells = [[self.values.value(c, Scope(outer), UNLISTED) for c in row] for row in rows]
            fields = [Field(UNLISTED, refs_of(c), node=node) for c in zip(*cells, strict=False)]
            return Relation(fields, node=node)
        else:
            raise UnresolvedSqlError("is not a query")
        self.binding.scopes[id(node)], self.binding.relations[id(node)] = scope, relation
        self._clauses(node, relation, scope)
        return relation

    def ctes(self, node: exp.Expr, outer: Scope | None) -> None:
        clause, relations = node.args.get("with_"), self.binding.relations
        for cte in clause.expressions if clause else ():
            body, name = cte.this, cte.alias.lower()
            tables = body.right.find_all(exp.Table) if isinstance(body, exp.Union) else ()
            is_recursive = any(table.name.lower() == name for table in tables)
            relations[id(cte)] = self._relabelled(cte, body.left if is_recursive else body, outer)
            while is_recursive:  # Each round carries a column one step further.
                last, now = relations[id(cte)], self._relabelled(cte, body, outer)
                relations[id(cte)] = now
                is_recursive = [f.refs for f in now.fields] != [f.refs for f in last.fields]
                is_recursive &= not self.binding.faults

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        start = node.args.get("from_")
        fields, rows = self.source(start.this, scope) if start else ([], frozenset())
        _, rows = self.joined(node, fields, rows, scope)
        scope.windows = {window.name.lower(): window for window in node.args.get("windows") or ()}
        outputs: list[Field] = []
        for each in node.expressions:
            if isinstance(each, exp.Star | exp.Column | exp.Dot) and each.is_star:
                expanded = self.values.expand(each, scope)
                self.binding.stars[id(each)] = Meaning(tuple(expanded), scope)
                outputs += expanded
                continue
            name = each.output_name.lower().strip(UNLISTED) or f"_col_{len(outputs)}"
            outputs.append(self.values.value(each, scope, name))
            if isinstance(each, exp.Alias):
                scope.aliases.append(outputs[-1])
            if any(map(_decides_rows, each.walk(prune=lambda n: isinstance(n, QUERIES)))):
                rows |= outputs[-1].refs
        for window in scope.windows.values():
            self.values.refs(window, scope)
        # Engines commonly keep a subquery's order.
        order = frozenset().union(*(item.relation.order for item in scope.items))
        return Relation(outputs, rows, order, node)

    def _set_operation(self, node: exp.SetOperation, outer: Scope | None) -> Relation:
        left, right = self.query(node.left, outer), self.query(node.right, outer)
        both = [*left.fields, *right.fields]
        if not self.by_position(node.left, both, Scope(outer)):
            groups = [(each.name, both) for each in left.fields]
        elif node.args.get("by_name"):
            groups = [(name, named(both, name)) for name in dict.fromkeys(f.name for f in both)]
        else:
            groups = [(a.name, [a, b]) for a, b in zip(left.fields, right.fields, strict=False)]
            if len(left.fields) != len(right.fields):
                self.binding.faults.append(Fault("width"))
                groups += ((each.name, [each]) for each in left.fields[len(groups) :])
        self.binding.pairs.update((sides[0].refs, sides[-1].refs) for _, sides in groups)
        fields = [Field(name, refs_of(sides), inputs=tuple(sides)) for name, sides in groups]
        compares_rows = node.args.get("distinct") or not isinstance(node, exp.Union)
        rows = left.rows | right.rows | refs_of(both if compares_rows else ())
        return Relation(fields, rows, node=node)

    def _clauses(self, node: exp.Expr, relation: Relation, scope: Scope) -> None:
        for key, clause in clauses_of(node):
            scope.aliases_compete = key != "where" or self.facts.aliases_hide_columns
            refs = self._keys(clause, relation.fields, scope, outputs_first=key in _ORDERINGS)
            if key in _ORDERINGS:
                relation.order |= refs
            else:
                relation.rows |= refs
        if any(node.args.get(key) for key in ("limit", "offset", "distinct")):
            relation.rows |= relation.order

    def _keys(
        self, node: exp.Expr, outputs: list[Field], scope: Scope, *, outputs_first: bool
    ) -> Refs:
        """In GROUP BY, ORDER BY and DISTINCT ON, an output may be given by number or by name."""
        is_all = isinstance(node, exp.Var) and node.name.upper() == "ALL"
        is_plain_distinct = isinstance(node, exp.Distinct) and not node.args.get("on")
        if is_all or is_plain_distinct or (isinstance(node, exp.Group) and node.args.get("all")):
            refs = refs_of(outputs).union(*(self.values.refs(e, scope) for e in node.expressions))
            return self.values.mean(node, outputs, scope) if is_all else refs
        if isinstance(node, _KEY_LISTS):
            first = outputs_first or isinstance(node, exp.Distinct)
            keys = (
                self._keys(k, outputs, scope, outputs_first=first) for k in node.iter_expressions()
            )
            return frozenset().union(*keys)
        if node.is_int and isinstance(node, exp.Literal):
            place = int(node.name[:9])
            if not self.by_position(node, outputs[:place], scope):
                return refs_of(outputs)
            if place > len(outputs):
                self.binding.faults.append(Fault("width"))
            return self.values.mean(node, outputs[place - 1 : place], scope)
        is_bare = isinstance(node, exp.Column) and not node.table
        if (
            outputs_first
            and is_bare
            and (found := [f for f in outputs if f.name == node.name.lower()])
        ):
            return self.values.mean(node, found, scope)
        return self.values.refs(node, scope)

    def _relabelled(self, cte: exp.Expr, body: exp.Expr, outer: Scope | None) -> Relation:
        relation = self.query(body, outer)
        return replace(relation, fields=self.labelled(cte, relation.fields))


def _decides_rows(node: exp.Expr) -> bool:
    """A function that gives many rows, or T-SQL's `SELECT @x = …`, whose use is not followed."""
    is_listed = isinstance(node, exp.Anonymous) and _SET_RETURNING.match(node.name)
    sets_variable = isinstance(node, exp.EQ) and isinstance(node.this, exp.Parameter)
    return bool(is_listed) or sets_variable or isinstance(node, _ROW_MAKERS)
