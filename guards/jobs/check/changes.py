"""How one table's columns and rows differ between the base and the head."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Final

from sqlglot import exp

from guards.core.changes import Change, Operation
from guards.dbt.project import Model
from guards.sql.column_types import declared_type
from guards.sql.relations import UNLISTED
from guards.sql.shape_types import Shape, Value

_DECLARED: Final = re.compile(r"\bwarrant:\s*rename\s+(\w+)\s+to\s+(\w+)", re.IGNORECASE)
_FAMILIES: Final = (exp.DataType.TEXT_TYPES, exp.DataType.NUMERIC_TYPES)


def declared_renames(template: str) -> dict[str, str]:
    return {old.lower(): new.lower() for old, new in _DECLARED.findall(template)}


def renames_between(base: Shape, head: Shape, declared: Mapping[str, str]) -> dict[str, str]:
    """A column is renamed if exactly one new one is computed as it was. Otherwise it is dropped."""
    lost = {name: v.formula for name, v in base.columns.items() if name not in head.columns}
    new = {name: v.formula for name, v in head.columns.items() if name not in base.columns}
    renames = {old: to for old, to in declared.items() if old in lost and to in new}
    counts = Counter(lost.values()), Counter(new.values())
    heirs = {formula: name for name, formula in new.items() if name not in renames.values()}
    return {
        old: heirs[formula]
        for old, formula in lost.items()
        if formula in heirs and counts[0][formula] == counts[1][formula] == 1
    } | renames


def unseen_macro_edit(old: Model, new: Model) -> str:
    """Return a macro whose words changed, although the model's rendered SQL did not."""
    before = {each.place: each.text.split() for each in old.macros}
    changed = (m.place for m in new.macros if before.get(m.place) != m.text.split())
    return next(changed, "") if old.template == new.template and old.sql == new.sql else ""


def why_incomparable(base: Shape, head: Shape) -> str:
    """Of columns that nothing lists, only that they are the same ones can be shown."""
    is_same = base.columns.get(UNLISTED) == head.columns.get(UNLISTED)
    may_remain = UNLISTED in head.columns and base.columns.keys() - head.columns.keys()
    if is_same and not may_remain:
        return ""
    return "its SQL selects `*` from a table whose columns are not known: put them in the catalog"


def as_before_where_alike(base: Shape, head: Shape, whole_base: Shape, whole_head: Shape) -> Shape:
    """Return the head, with the base's formula wherever both do the same to their sources.

    The whole shapes have each model above them written into their formulas.
    """
    columns = dict(head.columns)
    for name in head.columns:
        old = head.former_names.get(name, name)
        whole = whole_base.columns.get(old)
        if old in base.columns and whole and whole == whole_head.columns.get(name):
            columns[name] = base.columns[old]
    rows = base.rows if whole_base.rows == whole_head.rows else head.rows
    return replace(head, columns=columns, rows=rows)


def changes_between(
    model: str, path: str, base: Shape, head: Shape, old_types: Mapping[str, str], dialect: str
) -> Iterator[Change]:
    """A recomputed column is named, unless the set of rows changed too."""

    def change(operation: Operation, column: str | None = None, to: str | None = None) -> Change:
        return Change(operation=operation, dataset=model, column=column, to=to, path=path)

    new_names = {old: new for new, old in head.former_names.items()}
    recomputed = []
    for old, before in base.columns.items():
        name = new_names.get(old, old)
        if name not in head.columns:
            yield change("drop", old)
            continue
        if name != old:
            yield change("rename", old, name)
        after = head.columns[name]
        if before.formula == after.formula and _casts_alike(before, after, dialect):
            continue  # A type that changed upstream is judged there, with all that it reaches.
        is_retyped = _is_retyped(old_types[old], before, after, dialect)
        if is_retyped:
            yield change("retype", name, after.type)
        if before.formula != after.formula or not is_retyped:
            recomputed.append(name)
    if base.rows != head.rows:
        yield change("recompute")
    else:
        yield from (change("recompute", name) for name in recomputed)


def _casts_alike(before: Value, after: Value, dialect: str) -> bool:
    """A last cast to the type that a value has anyway does nothing."""
    fewer, more = sorted((before.casts, after.casts), key=len)
    if fewer != more[:-1] or not more:
        return fewer == more
    kind = declared_type(before.type, dialect)
    return kind is not None and kind == declared_type(after.type, dialect)


def _is_retyped(old_type: str, before: Value, after: Value, dialect: str) -> bool:
    new = declared_type(after.type, dialect)
    if new is None:
        return False
    old = declared_type(old_type, dialect)
    if before.casts != after.casts:
        return old != new
    # An inferred type is a guess at the warehouse's, so only one of another family counts.
    kinds = {new.this, old.this if old else new.this}
    return len(kinds) > 1 and not any(kinds <= family for family in _FAMILIES)
