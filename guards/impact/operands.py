"""Which of a column's readers depend on its type."""

from collections.abc import Sequence

from guards.core.case import AssetImpact
from guards.core.snapshot import Snapshot
from guards.impact.tables import Tables
from guards.sql.parsing import UnresolvedSqlError


def computing_with(
    snapshot: Snapshot, target: str, column: str, exposed: Sequence[AssetImpact]
) -> list[AssetImpact]:
    """Leave out the readers that only hand the values on, and those that get a computed value."""
    tables = Tables(snapshot.assets)
    retyped = {(tables.of(target).urn, column.lower())}
    computing: dict[str, AssetImpact] = {}
    followed = 0
    while followed < len(retyped):
        followed = len(retyped)
        for entry in exposed:
            table = tables.of(entry.urn)
            try:
                reads = [tables.read_sql(table, sql.text) for sql in table.sql]
            except UnresolvedSqlError:
                reads = []
            known = (edge for edge in table.edges if edge.source in snapshot.assets)
            edges = {(tables.of(edge.source).urn, edge.source_column.lower()) for edge in known}
            # Nothing shows what a reader without SQL does with the value.
            if retyped & (set().union(*(each.operands for each in reads)) if reads else edges):
                computing[entry.urn] = entry
            else:
                outputs = (pair for each in reads for pair in each.outputs.items())
                retyped |= {(table.urn, name) for name, refs in outputs if refs & retyped}
    return list(computing.values())
