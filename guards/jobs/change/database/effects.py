"""What one plain statement would do to the objects that depend on a column or a table."""

from collections.abc import Iterator
from typing import Final

from guards.core.dependents import VIEWS, Dependent, LiveTable
from guards.core.urns import name_of
from guards.jobs.change.change import ResolvedChange
from guards.jobs.change.database.routines import inserts_by_position, names_column, names_table

_REBUILT: Final = ("index", "key", "check", "foreign key", "table constraint", "statistics object")
"""PostgreSQL makes these again by itself after a retype."""
_OF_ONE_COLUMN: Final = ("default", "sequence")


def refusing(change: ResolvedChange) -> list[Dependent]:
    """Return the objects for whose sake the database refuses the statement."""
    live, column = change.live, change.live_column
    if live and change.drops_table:
        # What belongs to the table goes with it, whatever it holds.
        own = {each.table for each in live.dependents if len(each.held) < len(each.columns)}
        return [each for each in _remaining(change, live) if each.held and each.table not in own]
    if not (live and column) or change.operation not in ("drop", "retype"):
        return []
    using = [each for each in _remaining(change, live) if column.name in each.columns]
    if change.operation == "drop":
        return [d for d in using if column.name in d.held or d.kind == "partition key"]
    is_postgres = change.dialect == "postgres"
    return [d for d in using if is_postgres and d.kind not in (*_REBUILT, *_OF_ONE_COLUMN)]


def naming(change: ResolvedChange) -> list[Dependent]:
    """Return the triggers and functions that would fail only when they next run."""
    live, column = change.live, change.live_column
    if live and change.is_of_table:
        return [each for each in live.dependents if names_table(each, live.name)]
    if not (live and column):
        return []
    return [
        each
        for each in live.dependents
        if names_column(each, live.name, column.name)
        or (change.operation != "rename" and inserts_by_position(each, live.name))
    ]


def vanishing(change: ResolvedChange) -> Iterator[Dependent]:
    """Yield what a drop silently takes along, although it also serves other columns."""
    live, column = change.live, change.live_column
    if live and column and change.operation == "drop":
        for each in live.using(column.name):
            if column.name not in each.held and set(each.columns) - {column.name, "", *each.held}:
                yield each


def _remaining(change: ResolvedChange, live: LiveTable) -> Iterator[Dependent]:
    """Leave out what the earlier changes of the set have dropped."""
    names = {name.lower() for name in change.names}
    dropped = {".".join(name_of(urn).lower().split(".")[-2:]) for urn in change.dropped}
    for each in live.dependents:
        is_gone = each.kind == "generated column" and each.name.lower() not in names
        is_outside = each.kind in (*VIEWS, "foreign key")
        if not (is_gone or (is_outside and each.table.replace('"', "").lower() in dropped)):
            yield each
