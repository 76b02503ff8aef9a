"""A reader's SQL bound before a change and after it, and what differs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from guards.core.changes import Change
from guards.core.snapshot import Asset
from guards.impact.tables import Tables
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.reads import SqlReads, read_with_faults
from guards.sql.relations import KnownTable, Refs

Layout = tuple[str, ...]
"""A table's top-level names, in lower case and in order."""


@dataclass(frozen=True, slots=True)
class Rebinding:
    harm: str = ""
    """Why the reader would fail or give other values; empty if binding shows no reason."""
    outputs: tuple[str, ...] = ()
    """The reader's columns that would hold other values."""
    moves_rows: bool = False
    layout: Layout = ()
    """The reader's own layout afterwards, if that differs."""
    survivors: Refs = frozenset()
    """Renamed columns that it reads without using their names."""


def layout_after(before: Layout, change: Change) -> Layout:
    column, new = (change.column or "").lower(), (change.to or "").lower()
    if change.operation == "add" and before:
        return (*before, column)
    if change.operation == "drop":
        return tuple(name for name in before if name != column)
    if change.operation == "rename" and new not in before:
        return tuple(new if name == column else name for name in before)
    return before


def rebind(
    tables: Tables, reader: Asset, text: str, before: SqlReads, layouts: Mapping[str, Layout]
) -> Rebinding:
    """`layouts` are those of the tables that the change alters, by their keys."""
    changed = {key: _reshaped(key, tables.layout(tables.of(key)), layouts[key]) for key in layouts}
    words = before.strays.union(name.lower() for name in before.spellings)
    gained = (set(layouts[key]) - set(tables.layout(tables.of(key))) for key in layouts)
    if not (before.takes_unnamed or any(names & words for names in gained)):
        return Rebinding()

    def resolve(parts: Sequence[str]) -> KnownTable | None:
        known = tables.resolve(reader, parts)
        return known and changed.get(known.key, known)

    try:
        after = read_with_faults(text, tables.dialect(reader), resolve)
    except UnresolvedSqlError as error:
        return Rebinding(f"after the change its SQL {error}", moves_rows=True)
    moved = [name for name, refs in before.makeup.items() if after.makeup.get(name, refs) - refs]
    lost = {
        name
        for key in layouts
        for name in tables.layout(tables.of(key))
        if name not in layouts[key]
    }
    breakage = _breakage(before, after, lost)
    outputs, moves_rows = tuple(filter(None, moved)), "" in moved or bool(breakage)
    harm = breakage or _other_meaning(before, after)
    if not harm and moved:
        harm = "its `*` takes other columns after the change"
    if before.layout != after.layout:
        # The catalog may list more columns than the SQL gives.
        others = (name for name in tables.layout(reader) if name not in before.layout)
        return Rebinding(harm, outputs, moves_rows, (*after.layout, *others))
    renamed = frozenset((key, old) for key in changed for _, old in changed[key].former_names)
    # Another input may bring the same column under its old name, as a side of USING can.
    is_intact = not (harm or after.faults) and before.outputs == after.outputs
    survivors = renamed - before.whole_rows - before.written if is_intact else frozenset()
    return Rebinding(harm, outputs, moves_rows, (), survivors)


def _reshaped(key: str, before: Layout, after: Layout) -> KnownTable:
    """A new name in the place of a lost one is the same column."""
    places = zip(after, before, strict=True) if len(after) == len(before) else ()
    renamed = tuple((new, old) for new, old in places if new not in before and old not in after)
    return KnownTable(key, after, renamed)


def _breakage(before: SqlReads, after: SqlReads, lost: set[str]) -> str:
    """A lost column that is simply named is left out: it harms only what depends on it."""
    for fault in after.faults:
        if fault.kind != "missing" or lost.isdisjoint(fault.name.split(".")):
            return f"after the change its SQL {fault}"
    if _repeats(after.layout) > _repeats(before.layout):
        return "after the change two of its columns have one name"
    for place, old in before.meanings.items():
        new = after.meanings.get(place)
        # The stored column is the same, so its lineage would not show that the values differ.
        if old.name and new and new.refs == old.refs and new != old:
            return f"after the change `{old.name}` in its SQL means something else"
    return ""


def _other_meaning(before: SqlReads, after: SqlReads) -> str:
    for place in sorted(before.meanings.keys() | after.meanings.keys()):
        old, new = before.meanings.get(place), after.meanings.get(place)
        if old != new and (use := old or new) and use.name:
            return f"after the change `{use.name}` in its SQL means something else"
        if old != new:
            return "the columns that it takes without naming them differ after the change"
    return "it takes columns by position, and they move" if after.pairs - before.pairs else ""


def _repeats(names: Layout) -> int:
    return len(names) - len(set(names))
