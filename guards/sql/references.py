"""Which names in a statement mean one column of one table, and whether each can be edited."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from guards.sql.binder import bind
from guards.sql.parsing import name_parts, stored_tables
from guards.sql.relations import Field, FromItem, Meaning, Resolve, named


class IntricateError(Exception):
    """Editing names one by one might change what the statement means."""


@dataclass(frozen=True, slots=True)
class Reference:
    column: exp.Column
    position: int
    """Which of the column's parts is the name. Any later ones are fields of a struct."""
    meaning: Meaning
    item: FromItem
    """The table or subquery that it comes from."""


class References:
    """A `*` in a CTE is followed, so `select email from source` is found behind one."""

    def __init__(
        self, query: exp.Query, resolve: Resolve, table: str, column: str, dialect: str = ""
    ) -> None:
        self._query, self._table, self._name = query, table, column.lower()
        self._binding = bind([query], dialect, resolve).binding
        found = ((each, resolve(name_parts(each))) for each in stored_tables(query))
        self.tables = [each for each, known in found if known and known.key == table]
        self._stars = [
            (node, star) for node in query.walk() if (star := self._binding.stars.get(id(node)))
        ]
        self._follows_stars = True
        # A `*` that reaches the output is spelt out instead, where it meets the table.
        self._follows_stars = not any(self._leaks(node, star) for node, star in self._stars)

    def found(self) -> Iterator[Reference]:
        """Raises IntricateError."""
        for column, meaning in self._names():
            if name_parts(column)[meaning.position] != self._name or _orders_by_output(column):
                continue
            if items := [f.item for f in meaning.fields if f.item and self._carries(f.item)]:
                others = (each for each in meaning.fields if each.item is not items[0])
                # A subquery may have no alias, and then the new name could not be qualified.
                if not items[0].alias or not all(_repeats(each, column) for each in others):
                    raise IntricateError
                yield Reference(column, meaning.position, meaning, items[0])

    def stars_to_spell_out(self) -> Iterator[exp.Expr]:
        """Raises IntricateError."""
        for node, star in () if self._follows_stars else self._stars:
            if any(map(self._carries, items := _items_of(node, star))):
                if len(items) > 1 or _has_modifiers(node):
                    raise IntricateError
                yield node

    def stars_united_with(self, star: exp.Expr) -> Iterator[exp.Expr]:
        """Yield each `*` in the same UNION that is over another table with the same columns."""
        own = [each.name for each in self._binding.items[id(self.tables[0])].fields]
        for node, other in self._stars:
            items = _items_of(node, other)
            is_alike = len(items) == 1 and [each.name for each in items[0].fields] == own
            is_beside = (
                _union_around(node) is _union_around(star) and node.parent is not star.parent
            )
            if is_alike and is_beside and not (self._carries(items[0]) or _has_modifiers(node)):
                yield node

    def require_plain_use(self, new_name: str) -> None:
        """Raise IntricateError where the table's columns are used without being named."""
        if self._binding.obstacles:
            raise IntricateError
        for node in self._query.walk():
            meaning = self._binding.meanings.get(id(node))
            if meaning and self._is_implicit(node, meaning, new_name.lower()):
                raise IntricateError
        if any(table.alias_column_names for table in self.tables):
            raise IntricateError

    def is_contested(self, reference: Reference, name: str) -> bool:
        """Whether a bare `name` might mean something else where the reference stands."""
        scope = reference.meaning.scope
        others = (each for each in scope.fields if each.item is not reference.item)
        return reference.item.scope is not scope or bool(named(others, name.lower()))

    def is_of_another_table(self, column: exp.Column) -> bool:
        meaning = self._binding.meanings.get(id(column))
        item = meaning.fields[0].item if meaning and meaning.position and meaning.fields else None
        return bool(item and item.relation.node is None and not self._carries(item))

    def _names(self) -> Iterator[tuple[exp.Column, Meaning]]:
        for column in self._query.find_all(exp.Column):
            if (meaning := self._binding.meanings.get(id(column))) and not column.is_star:
                yield column, meaning

    def _carries(self, item: FromItem) -> bool:
        if item.relation.table:
            return item.relation.table.key == self._table
        stars = (each for each in self._stars if each[0].parent is item.relation.node)
        inner = (each for star in stars for each in _items_of(*star))
        return self._follows_stars and any(map(self._carries, inner))

    def _leaks(self, node: exp.Expr, star: Meaning) -> bool:
        items, select = _items_of(node, star), node.parent
        holder = select.parent if select else None
        if not (select and any(map(self._carries, items))) or isinstance(holder, exp.Exists):
            return False
        is_plain = len(items) == len(select.expressions) == 1 and not _has_modifiers(node)
        is_source = isinstance(holder, exp.CTE) or id(holder) in self._binding.items
        return not (is_plain and is_source and holder and not holder.alias_column_names)

    def _is_implicit(self, node: exp.Expr, meaning: Meaning, new_name: str) -> bool:
        if not any(self._carries(item) for s in meaning.scope.outwards() for item in s.items):
            return False
        if isinstance(node, exp.Join):
            using = {each.name for each in meaning.fields}
            return node.method == "NATURAL" or not using.isdisjoint({self._name, new_name})
        is_ours = any(each.item and self._carries(each.item) for each in meaning.fields)
        is_disguised = isinstance(node, exp.Identifier | exp.Var | exp.Dot)
        if meaning.is_whole_row or (node.is_star and not isinstance(node, exp.Query)):
            return is_ours
        if is_disguised and is_ours and any(self._name == each.name for each in meaning.fields):
            return True
        # The new column would capture this name, or make it ambiguous.
        is_bare = isinstance(node, exp.Column) and name_parts(node) == (new_name,)
        return is_bare and not _orders_by_output(node)


def _items_of(node: exp.Expr, star: Meaning) -> list[FromItem]:
    if isinstance(node, exp.Column):
        return star.scope.items_called(name_parts(node)[:-1])
    return star.scope.items


def _union_around(star: exp.Expr) -> exp.Expr | None:
    node = star.parent
    while node and isinstance(node.parent, exp.SetOperation):
        node = node.parent
    return node


def _has_modifiers(item: exp.Expr) -> bool:
    return any(any(star.args.values()) for star in item.find_all(exp.Star))


def _repeats(other: Field, column: exp.Column) -> bool:
    """After `email as email`, it does not matter which of the two `group by email` means."""
    return isinstance(other.node, exp.Alias) and other.node.this == column


def _orders_by_output(column: exp.Expr) -> bool:
    order = column.parent.parent if isinstance(column.parent, exp.Ordered) else None
    query = order.parent if order else None
    return (
        isinstance(query, exp.Query)
        and not column.text("table")
        and column.name.lower() in map(str.lower, query.named_selects)
    )
