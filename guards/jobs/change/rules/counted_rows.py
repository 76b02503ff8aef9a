"""The rules that rest on a count of the real rows."""

from guards.core.rules import Hits
from guards.core.words import counted
from guards.jobs.change.change import ResolvedChange


def rows_in_the_way(change: ResolvedChange) -> Hits:
    found = change.count.found if change.count else None
    if found and change.operation == "retype":
        values = counted(found, "value")
        yield change.table.urn, f"{values} of {change.subject} would not survive {change.to}"
    elif found:
        yield change.table.urn, f"{change.subject} is null in {counted(found, 'row')}"


def rows_not_counted(change: ResolvedChange) -> Hits:
    if change.count and change.count.found is None:
        yield change.table.urn, f"{change.subject}: {change.count.problem}"
