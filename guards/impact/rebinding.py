"""A reader's SQL bound before a change and after it, and what differs."""

from collections.abc import Sequence
from dataclasses import dataclass

from guards.core.changes import Change
from guards.sql.reads import SqlReads
from guards.sql.relations import KnownTable


@dataclass(frozen=True, slots=True)
class Shift:
    reason: str
    outputs: tuple[str, ...] = ()
    """The reader's columns that would hold other values."""
    moves_rows: bool = False


def layout_after(names: Sequence[str], change: Change) -> tuple[str, ...]:
    """Return a table's top-level names, in lower case and in order, once a change is made."""
    column, new = (change.column or "").lower(), (change.to or "").lower()
    before = [name.lower() for name in names]
    if change.operation == "add" and before:
        return (*before, column)
    if change.operation == "drop":
        return tuple(name for name in before if name != column)
    if change.operation == "rename" and new not in before:
        return tuple(new if name == column else name for name in before)
    return tuple(before)


def reshaped(table: KnownTable, layout: Sequence[str]) -> KnownTable:
    """A new name in the place of a lost one is the same column."""
    before = [name.lower() for name in table.columns]
    places = zip(layout, before, strict=True) if len(layout) == len(before) else ()
    renamed = tuple((new, old) for new, old in places if new not in before and old not in layout)
    return KnownTable(table.key, layout, renamed)


def passed_on(stored: Sequence[str], before: SqlReads, after: SqlReads) -> tuple[str, ...]:
    """Return a view's own layout after the change. The catalog may list more than its SQL gives."""
    if before.layout == after.layout:
        return ()
    return (*after.layout, *(name for name in map(str.lower, stored) if name not in before.layout))


def shift_between(before: SqlReads, after: SqlReads) -> Shift | None:
    """A lost column that is simply named is no shift: it is found as a read."""
    if broken := [fault for fault in after.faults if fault.kind != "missing"]:
        return Shift(f"after the change its SQL {broken[0]}", moves_rows=True)
    if _repeats(after.layout) > _repeats(before.layout):
        return Shift("after the change two of its columns have one name", moves_rows=True)
    outputs = tuple(n for n, refs in before.outputs.items() if after.outputs.get(n, refs) - refs)
    moves_rows = bool(after.rows - before.rows)
    for place in sorted(before.meanings.keys() | after.meanings.keys()):
        old, new = before.meanings.get(place), after.meanings.get(place)
        if old != new:
            name = (old or new or ("",))[0]
            what = f"`{name}` in its SQL means" if name else "a row that it takes whole holds"
            return Shift(f"after the change {what} something else", outputs, moves_rows)
    if after.pairs - before.pairs:
        return Shift("it takes columns by position, and they move", outputs, moves_rows)
    if outputs or moves_rows:
        return Shift("its `*` takes other columns after the change", outputs, moves_rows)
    return None


def _repeats(names: Sequence[str]) -> int:
    return len(names) - len(set(names))
