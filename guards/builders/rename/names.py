"""The edits of one query, when a column that it makes or reads takes a new name."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Final

from sqlglot import exp

from guards.sql.expressions import Binding
from guards.sql.mentions import mentions
from guards.sql.references import IntricateError
from guards.sql.relations import Field, FromItem, Meaning, named
from guards.sql.statement import Edit, Statement

_STRING: Final = re.compile(r"'[^']*'|\"[^\"]*\"")
_QUALIFIER: Final = re.compile(r"(\w+)\.\Z")


@dataclass
class Renaming:
    statement: Statement
    binding: Binding
    tables: Collection[str]
    """The keys of the inputs in which the column has the new name."""
    old: str
    new: str
    carries: bool
    """A column that is only handed on takes the new name too."""
    made: Field | None = None
    """In the column's own model, the output that gives it its name."""
    _seen: dict[Field, bool] = field(default_factory=dict)

    def is_renamed(self, each: Field) -> bool:
        if each not in self._seen:
            self._seen[each] = False  # What a recursive CTE finds.
            self._seen[each] = each.name == self.old and self._takes_new_name(each)
        return self._seen[each]

    def edits(self) -> Iterator[Edit]:
        """Raises IntricateError where editing the names might change what the query means."""
        if self.binding.obstacles:
            raise IntricateError
        if self.made and self.made.node:
            yield self._alias_edit(self.made.node)
        for node in self.statement.query.walk():
            meaning = self.binding.meanings.get(id(node))
            if meaning and isinstance(node, exp.Join):
                yield from self._using(node, meaning)
            elif meaning and isinstance(node, exp.Column) and not node.is_star:
                yield from self._column(node, meaning)
            elif meaning and isinstance(node, exp.Identifier) and self._means_it(meaning):
                yield Edit(*self.statement.span(node), self.new)
        for start, tag in self.statement.mask.opaque.items():
            yield from self._in_jinja(start, tag)

    def alias_of(self, item: FromItem | None) -> str:
        """Return it as its author wrote it. A bare `ref` has none that is sure to hold."""
        node = item.node if item and item.alias else None
        name = node and (node.args["alias"].this if node.alias else node.this)
        calls = self.statement.mask.calls.items()
        if not name or any(a <= name.meta.get("start", a) < b for a, b in calls):
            raise IntricateError
        return self.statement.written(name)

    def _takes_new_name(self, each: Field) -> bool:
        if each is self.made:
            return True
        if each.item and each.item.relation.table:
            return each.item.relation.table.key in self.tables
        if each.item:
            return self.is_renamed(each.inputs[0])
        if each.node:
            meaning = self.binding.meanings.get(id(each.node))
            return self.carries and meaning is not None and self._means_it(meaning)
        # A set operation is named by its first side, and a list of names by itself.
        return len(each.inputs) > 1 and self.is_renamed(each.inputs[0])

    def _means_it(self, meaning: Meaning) -> bool:
        fields = meaning.fields
        if not fields or (
            fields[0].item and not fields[0].item.node.name.strip("_") and fields[1:]
        ):
            return False  # It is a column of `{{ this }}`.
        listed = [f for f in fields if f.item and any(o.name == f.name for o in f.item.fields)]
        if listed or len(fields) == 1:
            return self.is_renamed((listed or fields)[0])
        # An alias that is made from its own name shows that the input has such a column.
        return any(self.is_renamed(f) and not self._reads_own_name(f) for f in fields)

    def _reads_own_name(self, each: Field) -> bool:
        if not isinstance(each.node, exp.Alias):
            return False
        opaque, names = self.statement.mask.opaque, each.node.this.find_all(exp.Identifier)
        return any(mentions(opaque.get(n.meta.get("start", -1), n.name), self.old) for n in names)

    def _alias_edit(self, item: exp.Expr) -> Edit:
        if isinstance(item, exp.Alias):
            return Edit(*self.statement.span(item.args["alias"]), self.new)
        _, end = self.statement.span(item.this)
        return Edit(end, end, f" {self.statement.source.keyword('as')} {self.new}")

    def _column(self, column: exp.Column, meaning: Meaning) -> Iterator[Edit]:
        if meaning.is_whole_row and any(map(self.is_renamed, meaning.fields)):
            raise IntricateError
        name, first = column.parts[meaning.position], next(iter(meaning.fields), None)
        sees_it = any(map(self.is_renamed, meaning.scope.fields))
        is_bare = meaning.position == 0
        if name.name.lower() == self.new.lower() and is_bare and sees_it and first and first.item:
            start, _ = self.statement.span(name)
            yield Edit(start, start, f"{self.alias_of(first.item)}.")
        if name.name.lower() != self.old or first is None:
            return
        prefix, is_renamed = "", self._means_it(meaning)
        if _is_merged(first) and len(set(map(self.is_renamed, first.inputs))) > 1:
            prefix = f"{self.alias_of(first.inputs[0].item)}."  # Its USING becomes an ON.
        elif not is_renamed:
            return
        elif is_bare and any(each.name == self.new.lower() for each in meaning.scope.fields):
            prefix = f"{self.alias_of(first.item)}."
        written = self.statement.written(name)
        text = prefix + (self.new if is_renamed else written)
        is_output = column.arg_key == "expressions" and isinstance(column.parent, exp.Select)
        if is_renamed and is_output and not self.carries and name is column.parts[-1]:
            text += f" {self.statement.source.keyword('as')} {written}"
        yield Edit(*self.statement.span(name), text)

    def _using(self, join: exp.Join, meaning: Meaning) -> Iterator[Edit]:
        names = join.args.get("using") or []
        merged = named(meaning.fields, self.old)
        sides = [self.is_renamed(side) for each in merged for side in each.inputs]
        if not any(sides):
            return
        if all(sides) and names:
            own = (name for name in names if name.name.lower() == self.old)
            yield from (Edit(*self.statement.span(name), self.new) for name in own)
            return
        select = join.parent_select
        has_star = not select or any(isinstance(each, exp.Star) for each in select.selects)
        if len(names) != 1 or has_star or join.side not in ("", "LEFT"):
            raise IntricateError
        source, (start, end) = self.statement.source, self.statement.span(names[0])
        opening = re.search(r"\busing\s*\(\s*\Z", source.text[:start], re.IGNORECASE)
        closing = re.match(r"\s*\)", source.text[end:])
        if not (opening and closing):
            raise IntricateError
        equal = " = ".join(
            f"{self.alias_of(side.item)}.{self.new if is_renamed else source.text[start:end]}"
            for side, is_renamed in zip(merged[0].inputs, sides, strict=True)
        )
        yield Edit(opening.start(), end + closing.end(), f"{source.keyword('on')} {equal}")

    def _in_jinja(self, start: int, tag: str) -> Iterator[Edit]:
        """A macro that stands where a value does is given its columns as strings."""
        columns = self.statement.query.find_all(exp.Column)
        holder = next((c for c in columns if c.this.meta.get("start") == start), None)
        meaning = self.binding.meanings.get(id(holder))
        for text in _STRING.finditer(tag):
            for found in mentions(text[0], self.old):
                if meaning is None or isinstance(holder and holder.parent, exp.Select):
                    if self.made is None:
                        raise IntricateError
                    continue
                qualifier = _QUALIFIER.search(text[0], 0, found.start())
                path = (qualifier[1].lower(), self.old) if qualifier else (self.old,)
                if self._means_it(replace(meaning.scope, aliases=[]).look_up(path)):
                    at = start + text.start()
                    yield Edit(at + found.start(), at + found.end(), self.new)


def maker_of(each: Field, binding: Binding) -> Field | None:
    """Return the earliest output that gives the column this name, or None if only a `*` does."""
    if isinstance(each.node, exp.Column):
        meaning = binding.meanings.get(id(each.node))
        inner = meaning.fields[0] if meaning and len(meaning.fields) == 1 else None
        return (inner and inner.name == each.name and maker_of(inner, binding)) or each
    if each.node:
        return each if isinstance(each.node, exp.Alias) else None
    is_handed_on = each.item or (len(each.inputs) > 1 and not _is_merged(each))
    return maker_of(each.inputs[0], binding) if is_handed_on and each.inputs else None


def _is_merged(each: Field) -> bool:
    """Whether it is the column of a USING."""
    scopes = [side.item.scope for side in each.inputs if side.item]
    return not each.item and len(scopes) == 2 and scopes[0] is scopes[1]
