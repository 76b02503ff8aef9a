"""The saved and observed queries that a change would break."""

import re
from collections.abc import Sequence
from typing import Final

from guards.core.field_paths import overlaps
from guards.core.snapshot import Query
from guards.impact.tables import name_fits, top_level_names
from guards.jobs.change.change import ResolvedChange
from guards.sql.mentions import mentions
from guards.sql.parsing import UnnamedReadError, UnresolvedSqlError
from guards.sql.reads import read_sql
from guards.sql.relations import KnownTable

# DataHub's connectors also record each view's definition as a query.
OF_A_VIEW: Final = "urn:li:query:view_"


def broken_queries(change: ResolvedChange) -> list[Query]:
    if not change.is_breaking:
        return []
    queries = sorted({query for member in change.members for query in member.queries})
    if change.operation == "rename" and change.live_views:
        queries = [query for query in queries if not query.urn.startswith(OF_A_VIEW)]
    return [query for query in queries if change.is_of_table or uses_column(query, change)]


def is_safe_at_once(change: ResolvedChange) -> bool:
    """The database was asked, and no reader or query that the catalog knows of can fail."""
    if change.live_column is None:
        return False
    return not (change.broken or change.impact.consumers("unknown") or broken_queries(change))


def uses_column(query: Query, change: ResolvedChange) -> bool:
    name = change.column.name.lower()
    table = KnownTable(change.table.urn, top_level_names(change.table) or [name])

    def resolve(parts: Sequence[str]) -> KnownTable | None:
        if any(name_fits(member.urn, parts) for member in change.members):
            return table
        # A namesake may be the same table under another qualifier.
        is_namesake = any(name_fits(member.urn, parts[-1:]) for member in change.members)
        return None if is_namesake else KnownTable(".".join(parts), ())

    try:
        reads = read_sql(query.sql, change.dialect, resolve)
    except UnnamedReadError:
        return True
    except UnresolvedSqlError:
        reads = None
    if reads:
        paired = (ref for pair in reads.pairs for side in pair for ref in side)
        used = reads.columns.union(reads.written, paired)
        if any(key == table.key and overlaps(column, name) for key, column in used):
            return True
        if table.key in reads.tables and name.rpartition(".")[2] not in reads.strays:
            return False
    # What cannot be followed counts if it could mean the column.
    has_star = re.search(r"(?:select|,|\.)\s*\*", query.sql, re.IGNORECASE)
    return bool(not query.sql or has_star or mentions(query.sql, name.split(".")[0]))
