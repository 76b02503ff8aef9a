"""Which one logical table a name in SQL stands for."""

from collections.abc import Collection, Sequence

from guards.builders.migration.migration import dbt_call_of
from guards.core.snapshot import Asset
from guards.dbt.template import CALL_MARKS
from guards.impact.tables import name_fits
from guards.sql.column_types import dialect_of
from guards.sql.parsing import Name

Members = Sequence[Asset]
"""A logical table. The first member stands for it."""


def bind(
    names: Sequence[Name], candidates: Sequence[Members], given: Collection[str]
) -> dict[Name, list[str]]:
    """Return the URNs that each name may mean. Only a list of one is an answer."""
    chosen = [table for table in candidates if any(member.urn in given for member in table)]
    fitting = {name: _fitting(name, chosen) or _fitting(name, candidates) for name in names}
    # One statement runs in one warehouse, so the tables that are certain say which.
    certain = [*chosen, *(tables[0] for tables in fitting.values() if len(tables) == 1)]
    used = {platform for table in certain for platform in warehouses(table)}
    return {
        name: [t[0].urn for t in [t for t in tables if warehouses(t) & used] or tables]
        for name, tables in fitting.items()
    }


def dbt_call(table: Members) -> Name | None:
    """Return `("ref", model)` or `("source", source, table)`, if dbt knows the table."""
    return next((dbt_call_of(member) for member in table if member.platform == "dbt"), None)


def warehouses(table: Members) -> set[str]:
    return {member.platform for member in table if dialect_of(member.platform)}


def _fitting(name: Name, candidates: Sequence[Members]) -> list[Members]:
    parts = name
    if name[0] in CALL_MARKS:
        call, parts = (name[0][1:], *name[1:]), name[1:]
        known = [t for t in candidates if tuple(map(str.lower, dbt_call(t) or ())) == call]
        if known:
            return known
        candidates = [table for table in candidates if not dbt_call(table)]
    fitting = [table for table in candidates if any(name_fits(m.urn, parts) for m in table)]
    # A file in a bucket or a BI tool's view may share the name, but SQL cannot read it.
    return [table for table in fitting if warehouses(table) or dbt_call(table)] or fitting
