"""Which names in a statement mean one column of one table."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from guards.impact.sql_reads import Resolve, UnresolvedSqlError

Origin = exp.Table | Scope


class IntricateError(Exception):
    """Editing names one by one might change what the statement means."""


@dataclass(frozen=True, slots=True)
class Reference:
    column: exp.Column
    position: int
    """Which of the column's parts is the name. Any later ones are fields of a struct."""
    scope: Scope
    alias: str
    """Of the table or subquery that it comes from."""


class References:
    """A `*` in a CTE is followed, so `select email from source` is found behind one."""

    def __init__(self, query: exp.Query, resolve: Resolve, table: str, column: str) -> None:
        self._query = query
        self._name = column.lower()
        self._scopes = {id(scope.expression): scope for scope in scopes_of(query)}
        self._known = {id(t): resolve(name_parts(t)) for t in tables_of(query)}
        self.tables = [
            t for t in tables_of(query) if (known := self._known[id(t)]) and known.key == table
        ]
        self._follows_stars = True
        # A `*` that reaches the output is spelt out instead, where it meets the table.
        self._follows_stars = not any(map(self._leaks, self._scopes.values()))

    def found(self) -> Iterator[Reference]:
        """Raises IntricateError."""
        for column in self._query.find_all(exp.Column):
            names = name_parts(column)
            if self._name in names and (scope := self._scope_of(column)):
                for position in (i for i, name in enumerate(names) if name == self._name):
                    if reference := self._reference(column, position, scope):
                        yield reference
                        break

    def stars_to_spell_out(self) -> Iterator[exp.Expr]:
        """Raises IntricateError."""
        for scope in () if self._follows_stars else self._scopes.values():
            for star, origins in self._stars(scope):
                if any(map(self._carries, origins)):
                    if len(origins) > 1 or _has_modifiers(star):
                        raise IntricateError
                    yield star

    def stars_united_with(self, star: exp.Expr) -> Iterator[exp.Expr]:
        """Yield each `*` in the same UNION that is over another table with the same columns."""
        union = star.parent
        while union and isinstance(union.parent, exp.SetOperation):
            union = union.parent
        own = self._column_names(self.tables[0])
        for side in union.flatten() if isinstance(union, exp.SetOperation) else ():
            scope = self._scopes.get(id(side))
            for other, origins in self._stars(scope) if scope else ():
                is_alike = len(origins) == 1 and self._column_names(origins[0]) == own
                if is_alike and not self._carries(origins[0]) and not _has_modifiers(other):
                    yield other

    def require_plain_use(self, new_name: str) -> None:
        """Raise IntricateError where the table's columns are used without being named."""
        for scope in self._scopes.values():
            carriers = {a for a, origin in _origins(scope).items() if self._carries(origin)}
            if carriers and any(self._is_implicit(n, carriers, new_name) for n in scope.walk()):
                raise IntricateError
        for column in self._query.find_all(exp.Column):
            # The new column would capture this name, or make it ambiguous.
            if name_parts(column) == [new_name.lower()] and not _orders_by_output(column):
                scopes = _outwards(self._scope_of(column))
                if any(self._carries(o) for scope in scopes for o in _origins(scope).values()):
                    raise IntricateError

    def is_contested(self, reference: Reference, name: str) -> bool:
        """Whether a bare `name` might mean something else where the reference stands."""
        others = (o for alias, o in _origins(reference.scope).items() if alias != reference.alias)
        if reference.alias not in _origins(reference.scope):
            return True
        return any(self._offers(origin, name.lower()) is not False for origin in others)

    def is_of_another_table(self, column: exp.Column) -> bool:
        scope = self._scope_of(column)
        origin = _origins(scope).get(column.table.lower()) if scope else None
        return isinstance(origin, exp.Table) and not self._carries(origin)

    def _reference(self, column: exp.Column, position: int, scope: Scope) -> Reference | None:
        names = name_parts(column)
        for visible in _outwards(scope):
            origins = _origins(visible)
            if position:
                if (alias := names[position - 1]) in origins:
                    is_ours = self._carries(origins[alias])
                    return Reference(column, position, scope, alias) if is_ours else None
                continue
            if (len(names) > 1 and not origins.keys().isdisjoint(names[:-1])) or (
                _orders_by_output(column)
            ):
                return None
            if carriers := [a for a, origin in origins.items() if self._carries(origin)]:
                between = _outwards(scope)[: _outwards(scope).index(visible)]
                offers = (
                    self._offers(o, self._name) for s in between for o in _origins(s).values()
                )
                # A subquery may have no alias, and then the new name could not be qualified.
                if None in offers or not carriers[0] or _may_mean_output(column, scope):
                    raise IntricateError
                return Reference(column, position, scope, carriers[0])
            if any(self._offers(origin, self._name) for origin in origins.values()):
                return None
        return None

    def _carries(self, origin: Origin) -> bool:
        if isinstance(origin, exp.Table):
            return any(origin is table for table in self.tables)
        starred = (each for _, origins in self._stars(origin) for each in origins)
        return self._follows_stars and any(map(self._carries, starred))

    def _leaks(self, scope: Scope) -> bool:
        if not self._carries(scope) or isinstance(scope.expression.parent, exp.Exists):
            return False
        stars = list(self._stars(scope))
        is_plain = len(stars) == 1 and len(stars[0][1]) == 1 and not _has_modifiers(stars[0][0])
        is_alone = len(scope.expression.expressions) == 1
        is_named = (scope.is_cte or scope.is_derived_table) and not scope.outer_columns
        return not (is_plain and is_alone and is_named)

    def _offers(self, origin: Origin, name: str) -> bool | None:
        """Return None when the catalog does not say."""
        if isinstance(origin, exp.Table):
            known = self._known.get(id(origin))
            return name in map(str.lower, known.columns) if known and known.columns else None
        query = origin.expression
        if origin.outer_columns or not isinstance(query, exp.Query):
            return name in map(str.lower, origin.outer_columns)
        if name in map(str.lower, query.named_selects):
            return True
        if not isinstance(query, exp.Select):
            return None if query.is_star else False
        offers = [self._offers(o, name) for _, origins in self._stars(origin) for o in origins]
        return True if any(offers) else None if None in offers else False

    def _column_names(self, origin: Origin) -> list[str]:
        known = self._known.get(id(origin))
        return [name.lower() for name in known.columns] if known else []

    def _stars(self, scope: Scope) -> Iterator[tuple[exp.Expr, list[Origin]]]:
        origins = _origins(scope)
        for item in scope.expression.selects if isinstance(scope.expression, exp.Select) else ():
            if isinstance(item, exp.Star):
                yield item, list(origins.values())
            elif isinstance(item, exp.Column) and item.is_star:
                yield item, [o for alias, o in origins.items() if alias == item.table.lower()]

    def _is_implicit(self, node: exp.Expr, carriers: set[str], new_name: str) -> bool:
        if isinstance(node, exp.Join):
            using = {name.name.lower() for name in node.args.get("using") or ()}
            return node.method == "NATURAL" or not using.isdisjoint({self._name, new_name.lower()})
        if isinstance(node, exp.Star):
            item = node.parent if isinstance(node.parent, exp.Column) else node
            return not isinstance(item.parent, exp.Select | exp.Count)
        if isinstance(node, exp.Column):  # A table's alias, alone, is its whole row.
            return not node.table and node.name.lower() in carriers - {self._name}
        if isinstance(node, exp.Table):
            return bool(node.alias_column_names)
        return isinstance(node, exp.Pivot | exp.MatchRecognize | exp.Columns)

    def _scope_of(self, node: exp.Expr) -> Scope | None:
        while node.parent:
            node = node.parent
            if isinstance(node, exp.Select | exp.SetOperation):
                return self._scopes.get(id(node))
        return None


def scopes_of(query: exp.Query) -> list[Scope]:
    """Most warehouses match a CTE's name in any letter case, so names are folded first."""
    for node in query.find_all(exp.Table, exp.TableAlias):
        if isinstance(node.this, exp.Identifier):
            node.this.set("this", node.name.lower())
    try:
        scopes = traverse_scope(query)
        for scope in scopes:
            _origins(scope)
    except (SqlglotError, RecursionError):
        raise UnresolvedSqlError("uses one alias for two tables") from None
    return scopes


def tables_of(query: exp.Query) -> list[exp.Table]:
    """Return the stored tables that a query reads: no CTE, and no function."""
    found = {
        id(table): table
        for scope in scopes_of(query)
        for table in scope.tables
        if isinstance(table.this, exp.Identifier | exp.Dot)
        if table.db or table.name not in scope.cte_sources
    }
    return list(found.values())


def name_parts(node: exp.Table | exp.Column) -> list[str]:
    return [part.name.lower() for part in node.parts]


def _origins(scope: Scope) -> dict[str, Origin]:
    origins: dict[str, Origin] = {}
    for alias, (node, origin) in scope.selected_sources.items():
        # sqlglot takes `_ref.orders` for a CTE called `orders`, if there is one.
        origins[alias.lower()] = node if isinstance(node, exp.Table) and node.db else origin
    return origins


def _outwards(scope: Scope | None) -> list[Scope]:
    scopes = []
    while scope:
        scopes.append(scope)
        scope = scope.parent if scope.can_be_correlated else None
    return scopes


def _has_modifiers(item: exp.Expr) -> bool:
    return any(any(star.args.values()) for star in item.find_all(exp.Star))


def _orders_by_output(column: exp.Column) -> bool:
    order = column.parent.parent if isinstance(column.parent, exp.Ordered) else None
    query = order.parent if order else None
    return (
        isinstance(query, exp.Query)
        and not column.table
        and column.name.lower() in map(str.lower, query.named_selects)
    )


def _may_mean_output(column: exp.Column, scope: Scope) -> bool:
    """After `lower(email) as email`, warehouses disagree on what `group by email` means."""
    clause = column.find_ancestor(exp.Group, exp.Having, exp.Qualify, exp.Order, exp.Select)
    if clause is None or clause.parent is not scope.expression:
        return False
    name = column.name.lower()
    return any(
        item.alias.lower() == name and not (type(item.this) is exp.Column and item.this == column)
        for item in scope.expression.expressions
    )
