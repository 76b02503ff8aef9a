"""The rules that rest on what the database itself says depends on a column."""

from guards.core.rules import Hits
from guards.core.words import listed
from guards.jobs.change.change import ResolvedChange
from guards.jobs.change.database.effects import naming, refusing, vanishing


def database_refuses(change: ResolvedChange) -> Hits:
    urn, column = change.table.urn, change.live_column
    if column and column.is_inherited and change.operation != "require":
        yield urn, f"the table inherits {change.subject}, so it changes only in the parent"
    for each in refusing(change):
        yield urn, f"{each.title} depends on {change.subject}"


def named_in_database(change: ResolvedChange) -> Hits:
    for each in naming(change) if change.operation in ("drop", "rename") else ():
        yield change.table.urn, f"{each.title} uses {change.subject}, and would fail when it runs"


def lost_with_column(change: ResolvedChange) -> Hits:
    for each in vanishing(change):
        columns = listed([name for name in each.columns if name])
        yield change.table.urn, f"{each.title}, on {columns}, would be dropped without a word"
    if change.live and change.live.has_heirs and change.operation == "drop" and change.column.name:
        yield change.table.urn, f"the tables that inherit {change.subject} would lose it too"


def retyped_in_function(change: ResolvedChange) -> Hits:
    for each in naming(change) if change.operation == "retype" and change.is_breaking else ():
        yield change.table.urn, f"{each.title} uses {change.subject}, and may not take {change.to}"
