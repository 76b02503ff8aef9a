from guards.core.rules import Hits
from guards.dbt.assets import is_dbt_reader
from guards.jobs.change.change import ResolvedChange
from guards.jobs.change.queries import uses_column


def final_model(change: ResolvedChange) -> Hits:
    """A model that no model reads is built for someone whom dbt does not know."""
    head, table = change.head, change.table
    if not (head and head.is_final and (change.is_breaking or change.operation == "recompute")):
        return
    queries = [query for member in change.members for query in member.queries]
    outside = (
        entry
        for entry in change.impact.assets
        if entry.via != "sibling" and not is_dbt_reader(entry.urn)
        if head.tables.keys().isdisjoint((entry.urn, *entry.siblings))
    )
    if any(change.is_of_table or uses_column(query, change) for query in queries):
        yield table.urn, f"observed queries read {change.subject}"
    elif not (queries or any(outside)):
        yield table.urn, f"the catalog does not show who reads {table.name} outside dbt"
