"""What binding gives: relations, their fields, and what each name in a statement means."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Final, Literal, NamedTuple

from sqlglot import exp

from guards.sql.parsing import Name

UNLISTED: Final = "*"
"""The name of a field that stands for columns which nothing lists."""

Ref = tuple[str, str]
"""A table's key and a column of it, in lower case. A nested field is `buyer.email`.

The key is empty for a table that the catalog does not have, and for the mark `#3` that tells one
computed value from another.
"""
Refs = frozenset[Ref]


class KnownTable(NamedTuple):
    key: str
    columns: Sequence[str]
    """Top-level names, in order; empty when the catalog has no schema."""
    former_names: tuple[tuple[str, str], ...] = ()
    """Each renamed column with its old name, under which it is still referred to."""


Resolve = Callable[[Sequence[str]], KnownTable | None]


@dataclass(slots=True, eq=False)
class Field:
    """One column of a table, a subquery or a result."""

    name: str
    refs: Refs
    """The stored columns that its value depends on."""
    origin: Ref | None = None
    """The stored column of which it is an unchanged copy."""
    node: exp.Expr | None = None
    """The expression that computes it."""
    inputs: tuple["Field", ...] = ()
    """What it hands on: a subquery's output, or the sides of a UNION or of USING."""
    item: "FromItem | None" = None

    def member(self, path: str) -> "Field":
        """Return a field of this struct, or one of the columns that this stands for."""
        inputs = self.inputs
        if self.name == UNLISTED:
            inputs = tuple(each.member(path) for each in inputs if each.name == UNLISTED)
        if self.origin is None:
            return replace(self, name=path, inputs=inputs)
        key, column = self.origin
        origin = (key, path if column == UNLISTED else f"{column}.{path}")
        return Field(path, frozenset({origin}), origin, self.node, inputs, self.item)


@dataclass(slots=True, eq=False)
class Relation:
    fields: list[Field]
    rows: Refs = frozenset()
    """Read in a join, filter, grouping, DISTINCT or ORDER BY … LIMIT."""
    order: Refs = frozenset()
    node: exp.Expr | None = None
    """The query or the function that gives it; None for a stored table."""
    table: KnownTable | None = None


@dataclass(slots=True, eq=False)
class FromItem:
    """A relation under the name that one FROM clause gives it."""

    alias: str
    node: exp.Expr
    relation: Relation
    scope: "Scope"
    fields: list[Field] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Scope:
    parent: "Scope | None" = None
    items: list[FromItem] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    """What `*` stands for, and what a bare name can mean."""
    aliases: list[Field] = field(default_factory=list)
    aliases_compete: bool = False
    """In GROUP BY or HAVING, warehouses disagree on whether an alias hides a column."""
    windows: dict[str, exp.Expr] = field(default_factory=dict)

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def look_up(self, name: Name) -> "Meaning":
        """Where the schemas do not settle what a name means, it means all that it might."""
        maybe: list[Field] = []
        for scope in self.outwards():
            for position, candidates in scope._readings(name):
                found = named(candidates, name[position])
                is_sure = any(each.name == name[position] for each in candidates)
                is_ambiguous = is_sure and len({id(each.item) for each in found}) > 1
                if position == 0 and (scope.aliases_compete or not is_sure):
                    found += named(scope.aliases, name[0])
                if inside := ".".join(name[position + 1 :]):
                    found = [each.member(inside) for each in found]
                if is_sure or (position and found):
                    return Meaning((*maybe, *found), self, position, is_ambiguous)
                maybe += found
        rows = self.items_called(name) if len(name) == 1 else []
        whole = [each for item in rows for each in item.fields]
        return Meaning((*maybe, *whole), self, is_whole_row=bool(rows))

    def items_called(self, qualifier: Name) -> list[FromItem]:
        return next(filter(None, (scope._called(qualifier) for scope in self.outwards())), [])

    def _readings(self, name: Name) -> Iterator[tuple[int, list[Field]]]:
        """In `a.b.c`, the column may be `b` of the table `a`, or the struct `a`, or `c`."""
        for position in range(1, len(name)):
            is_struct = position > 1 and any(each.name == name[0] for each in self.fields)
            if not is_struct and (items := self._called(name[:position])):
                yield position, [each for item in items for each in item.fields]
        if len(name) == 1 or not self._is_outer_table(name[0]):
            yield 0, self.fields

    def _is_outer_table(self, alias: str) -> bool:
        is_column = any(each.name == alias for each in self.fields)
        return not is_column and bool(self.items_called((alias,)))

    def _called(self, qualifier: Name) -> list[FromItem]:
        items = [item for item in self.items if item.alias == qualifier[-1]]
        in_schema = [i for i in items if (i.node.text("db").lower(),) == qualifier[-2:-1]]
        return in_schema or items


class Meaning(NamedTuple):
    fields: tuple[Field, ...]
    scope: Scope
    """Where the name stands."""
    position: int = 0
    """Which of the name's parts is the column. Any later ones are fields of a struct."""
    is_ambiguous: bool = False
    is_whole_row: bool = False

    @property
    def refs(self) -> Refs:
        return refs_of(self.fields)

    @property
    def origin(self) -> Ref | None:
        """The stored column that the name means, if nothing on the way changes its value."""
        is_one = len(self.fields) == 1 and not self.is_whole_row
        return self.fields[0].origin if is_one else None


class Fault(NamedTuple):
    """Something for which a warehouse would refuse the statement."""

    kind: Literal["missing", "ambiguous", "width"]
    name: str = ""
    line: int = 0

    def __str__(self) -> str:
        place = f" on line {self.line}" if self.line else ""
        if self.kind == "width":
            return "matches lists of columns that differ in length"
        holders = "no input has" if self.kind == "missing" else "two inputs have"
        return f"names `{self.name}`{place}, which {holders}"


def named(fields: Iterable[Field], name: str) -> list[Field]:
    """Return the fields with this name, or else the unlisted columns that might have it."""
    found = [each for each in fields if each.name in (name, UNLISTED)]
    return [each for each in found if each.name == name] or [each.member(name) for each in found]


def refs_of(fields: Iterable[Field]) -> Refs:
    return frozenset().union(*(each.refs for each in fields))
