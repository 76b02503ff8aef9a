import re
from collections.abc import Sequence

from guards.core.field_paths import overlaps
from guards.core.rules import Hits
from guards.core.snapshot import Query
from guards.core.words import counted, listed
from guards.impact.tables import name_fits, top_level_names
from guards.jobs.change.change import ResolvedChange
from guards.sql.mentions import mentions
from guards.sql.parsing import UnnamedReadError, UnresolvedSqlError
from guards.sql.reads import read_sql
from guards.sql.relations import KnownTable


def observed_queries(change: ResolvedChange) -> Hits:
    if not change.is_breaking:
        return
    queries = sorted({query for member in change.members for query in member.queries})
    if using := [query for query in queries if change.is_of_table or uses_column(query, change)]:
        names = [query.name for query in using if query.name]
        examples = f" ({listed(names, 2)})" if names else ""
        count = counted(len(using), "observed query", "observed queries")
        yield change.table.urn, f"{change.subject} is used in {count}{examples}"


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
