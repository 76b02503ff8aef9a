import re

from guards.core.field_paths import overlaps
from guards.core.rules import Hits
from guards.core.snapshot import Query
from guards.core.words import counted, listed
from guards.impact.sql_reads import KnownTable, UnnamedReadError, UnresolvedSqlError, read_sql
from guards.impact.tables import name_fits, top_level_names
from guards.jobs.change.change import ResolvedChange


def observed_queries(change: ResolvedChange) -> Hits:
    if not change.is_breaking:
        return
    queries = sorted({query for member in change.members for query in member.queries})
    if using := [query for query in queries if _uses_column(query, change)]:
        names = [query.name for query in using if query.name]
        examples = f" ({listed(names, 2)})" if names else ""
        count = counted(len(using), "observed query", "observed queries")
        yield change.table.urn, f"{change.column.name} is used in {count}{examples}"


def _uses_column(query: Query, change: ResolvedChange) -> bool:
    name = change.column.name.lower()
    table = KnownTable(change.table.urn, top_level_names(change.table) or [name])
    try:
        reads = read_sql(
            query.sql,
            change.dialect,
            lambda parts: table if any(name_fits(m.urn, parts) for m in change.members) else None,
        )
    except UnnamedReadError:
        return True
    except UnresolvedSqlError:
        reads = None
    if reads and any(key == table.key and overlaps(c, name) for key, c in reads.columns):
        return True
    if reads and table.key in reads.tables and not query.sql.lower().lstrip().startswith("insert"):
        return False
    # What cannot be followed, or writes to the table, counts if it could mean the column.
    could_mean = rf"(?<!\w){re.escape(name.split('.')[0])}(?!\w)|(?:select|,|\.)\s*\*"
    return not query.sql or bool(re.search(could_mean, query.sql.lower()))
