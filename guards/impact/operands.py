"""Which of a column's readers depend on its type."""

from collections.abc import Sequence

from guards.core.case import AssetImpact
from guards.core.snapshot import Snapshot
from guards.impact.tables import Tables
from guards.sql.parsing import UnresolvedSqlError


def computing_with(
    snapshot: Snapshot, target: str, column: str, exposed: Sequence[AssetImpact]
) -> list[AssetImpact]:
    """Leave out the readers whose SQL only hands the values on, and those that stand behind."""
    tables = Tables(snapshot.assets)
    affected = {(tables.of(e.urn).urn, name.lower()) for e in exposed for name in e.columns}
    affected.add((tables.of(target).urn, column.lower()))

    def may_compute(entry: AssetImpact) -> bool:
        table = tables.of(entry.urn)
        try:
            reads = [tables.read_sql(table, sql.text) for sql in table.sql]
        except UnresolvedSqlError:
            return True
        return any(each.operands & affected for each in reads) if reads else entry.via != "rows"

    return list(filter(may_compute, exposed))
