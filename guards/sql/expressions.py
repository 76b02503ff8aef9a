"""Binds the names in an expression. `Binding` holds everything that was found on the way."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

from sqlglot import exp

from guards.sql.dialects import DialectFacts
from guards.sql.parsing import Name, UnnamedReadError, UnresolvedSqlError, name_parts
from guards.sql.relations import (
    UNLISTED,
    Fault,
    Field,
    FromItem,
    Meaning,
    Ref,
    Refs,
    Relation,
    Scope,
    named,
)

QUERIES: Final = (exp.Select, exp.SetOperation, exp.Subquery)
_UNNAMED_READS: Final[dict[type[exp.Expr], str]] = {
    exp.Pivot: "picks its columns by pivot or pattern",
    exp.MatchRecognize: "picks its columns by pivot or pattern",
    exp.Columns: "picks its columns by pivot or pattern",
    exp.PositionalColumn: "picks a column by its position",
    exp.DynamicIdentifier: "takes a name from a string or a variable",
    exp.TableArgument: "passes a whole table to a function",
    exp.Table: "passes a whole table to a function",
}
_READS_BY_TEXT: Final = re.compile(r"identifier|ts_stat|\w+_to_xml\w*", re.IGNORECASE)
"""Functions that are given a name or a query as a string."""
_WORDS: Final = (exp.Identifier, exp.Var)
_LABELS: Final = {
    (exp.Alias, "alias"), (exp.Aliases, "expressions"), (exp.Dot, "expression"),
    (exp.PropertyEQ, "this"), (exp.Kwarg, "this"), (exp.Window, "alias"),
    (exp.Window, "this"), (exp.ColumnDef, "this"),
    (exp.Parameter, "this"), (exp.Comprehension, "expression"),
}  # fmt: skip
"""The places where a word names something new, or something that is no column."""


@dataclass(slots=True)
class Binding:
    """The keys are the `id` of nodes, so the trees must be kept, unedited, for as long as this."""

    meanings: dict[int, Meaning] = field(default_factory=dict)
    """For each name and each ordinal, and for each subquery or `*` that is used as a value."""
    stars: dict[int, Meaning] = field(default_factory=dict)
    """For each `*` in a select list."""
    relations: dict[int, Relation] = field(default_factory=dict)
    scopes: dict[int, Scope] = field(default_factory=dict)
    items: dict[int, FromItem] = field(default_factory=dict)
    pairs: set[tuple[Refs, Refs]] = field(default_factory=set)
    """Values that meet in one column of a set operation, or of a table that is written."""
    faults: list[Fault] = field(default_factory=list)
    obstacles: list[UnresolvedSqlError] = field(default_factory=list)
    """Forms that are valid, and that cannot be followed."""


class ExpressionBinder:
    def __init__(
        self,
        facts: DialectFacts,
        query: Callable[[exp.Expr, Scope | None], Relation],
        disguised: frozenset[str],
    ) -> None:
        """`disguised` are words that stand as arguments, which the parser took for keywords."""
        self.binding = Binding()
        self._marks: dict[tuple[int, str], int] = {}
        self._facts, self._query, self._disguised = facts, query, disguised

    def refs(self, root: exp.Expr | None, scope: Scope) -> Refs:
        """Everything that a value depends on. No part of it is skipped for being unfamiliar."""
        refs: set[Ref] = set()
        pending = [root] if root else []
        while pending:
            node = pending.pop()
            found = self._whole(node, scope)
            if found is not None:
                refs |= found
                continue
            if isinstance(node, exp.Window) and (base := scope.windows.get(node.alias.lower())):
                refs |= self.refs(base, scope)
            pending += (
                child
                for child in node.iter_expressions(reverse=True)
                if not (isinstance(child, _WORDS) and (type(node), child.arg_key) in _LABELS)
            )
        return frozenset(refs)

    def value(self, node: exp.Expr, scope: Scope, name: str) -> Field:
        refs = self.refs(node, scope)
        inner = node.unalias()
        meaning = self.binding.meanings.get(id(inner)) if isinstance(inner, exp.Column) else None
        if meaning:
            return Field(name, refs, meaning.origin, node)
        return Field(name, refs | self.mark(node), None, node)

    def mark(self, node: exp.Expr, part: str = "") -> Refs:
        """Constants read no column, and yet one must not be able to take another's place."""
        number = self._marks.setdefault((id(node), part), len(self._marks))
        return frozenset({("", f"#{number}")})

    def mean(self, node: exp.Expr, fields: Iterable[Field], scope: Scope) -> Refs:
        meaning = self.binding.meanings[id(node)] = Meaning(tuple(fields), scope)
        return meaning.refs

    def fault(self, node: exp.Expr, name: str, *, is_ambiguous: bool = False) -> None:
        line = next((each.meta["line"] for each in node.walk() if "line" in each.meta), 0)
        self.binding.faults.append(Fault("ambiguous" if is_ambiguous else "missing", name, line))

    def cannot_follow(self, why: str) -> None:
        self.binding.obstacles.append(UnnamedReadError(why))

    def expand(self, node: exp.Expr, scope: Scope) -> list[Field]:
        """Return what `*`, `t.*` or `struct.*` stands for, with EXCEPT, REPLACE and RENAME done."""
        if isinstance(node, exp.Star):
            star, fields = node, scope.fields
        elif isinstance(node, exp.Column) and (items := scope.items_called(name_parts(node)[:-1])):
            star, fields = node.this, [each for item in items for each in item.fields]
        elif isinstance(node, exp.Column):
            struct = self._name(node, name_parts(node)[:-1], scope)
            star, fields = node.this, [Field(UNLISTED, struct.refs, struct.origin, node)]
        else:
            star, fields = node.expression, [self.value(node.this, scope, UNLISTED)]
        for key, edits in star.args.items():
            if edits and key not in ("except_", "replace", "rename"):
                self.cannot_follow("picks its columns by pivot or pattern")
                continue
            for edit in edits or ():
                fields = self._edited(fields, key, edit, scope)
        return list(fields)

    def _edited(self, fields: list[Field], key: str, edit: exp.Expr, scope: Scope) -> list[Field]:
        target = edit.args.get("alias", edit) if key == "replace" else edit.unalias()
        name, table = target.name.lower(), target.text("table").lower()
        found = [f for f in named(fields, name) if table in ("", f.item and f.item.alias)]
        self.mean(target, found, scope)
        if not found:
            self.fault(target, name)
        new: list[Field] = []
        if key == "replace":
            new = [self.value(edit, scope, name)]
        elif key == "rename":
            new = [replace(f, name=edit.alias.lower(), inputs=(f,), item=None) for f in found[:1]]
        if not any(each in fields for each in found):  # It is one of the unlisted columns.
            return fields + new
        return [kept for each in fields for kept in (new if each in found else [each])]

    def _whole(self, node: exp.Expr, scope: Scope) -> Refs | None:
        """Return None for a node that only passes on what its children read."""
        if isinstance(node, exp.DataType) or _is_collation(node):
            return frozenset()
        if isinstance(node, QUERIES):
            inner = self._query(node, scope)
            values = () if isinstance(node.parent, exp.Exists) else inner.fields
            return self.mean(node, values, scope) | inner.rows | inner.order
        if isinstance(node, exp.Column | exp.Star | exp.Dot) and node.is_star:
            is_plain = isinstance(node, exp.Star) and not any(node.args.values())
            counts_all = is_plain or not self._facts.count_of_row_skips_nulls
            is_count = isinstance(node.parent, exp.Count) and counts_all
            return self.mean(node, () if is_count else self.expand(node, scope), scope)
        if isinstance(node, exp.Column | exp.Dot | exp.Identifier) and (path := _path(node)):
            return self._path_refs(node, path, scope)
        if isinstance(node, exp.Var):
            is_column = node.name.lower() in self._disguised
            return self._maybe(node, (node.name.lower(),), scope) if is_column else frozenset()
        if why := _UNNAMED_READS.get(type(node)):
            self.cannot_follow(why)
        if isinstance(node, exp.Anonymous) and _READS_BY_TEXT.fullmatch(node.name):
            self.cannot_follow(_UNNAMED_READS[exp.DynamicIdentifier])
        is_dollar_number = isinstance(node, exp.Parameter) and node.name.isdigit()
        if is_dollar_number and self._facts.has_dollar_positions:
            self.cannot_follow("picks a column by its position")
        return None

    def _path_refs(self, node: exp.Expr, path: Name, scope: Scope) -> Refs:
        column = next(node.find_all(exp.Column), None)
        if any(path[0] in names for names in self._local_names(node)):
            return self.mean(column or node, (), scope)
        if column is None:  # The `doc` of `f(doc -> 'a')`, or the `name` of `name.lower()`.
            return self._maybe(node, path, scope)
        return self._name(column, path, scope).refs

    def _name(self, node: exp.Expr, path: Name, scope: Scope) -> Meaning:
        meaning = self.binding.meanings[id(node)] = scope.look_up(path)
        is_missing = not meaning.fields and path[-1] not in (*self._facts.pseudo_columns, "default")
        if is_missing or meaning.is_ambiguous:
            self.fault(node, ".".join(path), is_ambiguous=meaning.is_ambiguous)
        return meaning

    def _maybe(self, node: exp.Expr, path: Name, scope: Scope) -> Refs:
        meaning = self.binding.meanings[id(node)] = scope.look_up(path)
        return meaning.refs

    def _local_names(self, node: exp.Expr) -> Iterator[Sequence[str]]:
        """Yield the variables of each lambda or comprehension around a node."""
        around = node.find_ancestor(exp.Lambda, exp.Comprehension)
        while around and self._facts.has_lambdas:
            if isinstance(around, exp.Comprehension):
                if not any(each is node for each in around.args["iterator"].walk()):
                    yield [around.expression.name.lower()]
            elif _is_true_lambda(around):
                yield [each.name.lower() for each in around.expressions]
            around = around.find_ancestor(exp.Lambda, exp.Comprehension)


def _is_collation(node: exp.Expr) -> bool:
    return isinstance(node.parent, exp.Collate) and node.arg_key == "expression"


def _path(node: exp.Expr) -> Name:
    """Return a chain of plain names, or nothing if anything else is among them."""
    inside: list[exp.Expr] = []
    while isinstance(node, exp.Dot):
        inside.insert(0, node.expression)
        node = node.this
    parts = [*(node.parts if isinstance(node, exp.Column) else [node]), *inside]
    is_plain = all(isinstance(part, exp.Identifier) for part in parts)
    return tuple(part.name.lower() for part in parts) if is_plain else ()


def _is_true_lambda(node: exp.Expr) -> bool:
    """The parser also makes a lambda of `f(doc -> 'a')`, whose body opens with a JSON key."""
    names = {each.name.lower() for each in node.expressions}
    first = node.this
    while isinstance(first, exp.Binary | exp.Cast | exp.Predicate) and first.this:
        first = first.this
    is_used = any(each.name.lower() in names for each in node.this.find_all(exp.Identifier))
    return len(names) > 1 or (is_used and not isinstance(first, exp.Literal))
