"""Whether recorded column lineage is enough to clear a reader whose SQL does not."""

from collections.abc import Sequence
from typing import Final

from guards.core.field_paths import overlaps
from guards.core.snapshot import Asset
from guards.core.words import listed
from guards.impact.causes import Causes
from guards.impact.reach import EXPOSED, UNKNOWN, Reach, Reaches, case_variants

_POLICY_REASON: Final = "only column lineage would clear it, and the policy asks for SQL"


class Coverage:
    def __init__(self, reaches: Reaches, causes: Causes, *, needs_sql: bool) -> None:
        self._reaches, self._causes, self._needs_sql = reaches, causes, needs_sql

    def require_coverage(
        self, reach: Reach, inputs: Sequence[str], feeding: set[str], *, has_bad_sql: bool
    ) -> None:
        """With no SQL to go by, only a column that has an edge can be cleared."""
        table = reach.table
        if uncovered := _uncovered(table):
            reach.mark_unknown(uncovered)
        if has_bad_sql:
            return  # It is in doubt already, with the reason.
        if not (table.columns and table.edges):
            has_sql = not all(sql.is_partial for sql in table.sql)
            lacks = "its SQL does not name an affected input, and it has" if has_sql else ""
            self._causes.doubt(reach, inputs, f"{lacks or 'it has no SQL and'} no column lineage")
        elif self._needs_sql:
            self._causes.doubt(reach, inputs, _POLICY_REASON)
        elif silent := self._causes.not_among(feeding, inputs):
            self._causes.doubt(
                reach, silent, "an affected input feeds none of its columns, so may filter"
            )
        elif uncovered:
            reason = f"it has no column lineage for {listed(uncovered, 2)}"
            for urn in inputs:
                self._causes.raise_to(reach, UNKNOWN, urn, "derived", reason)

    def require_reads(self, reach: Reach, inputs: Sequence[str], feeding: set[str]) -> None:
        """A job, chart, dashboard or model has no columns: it lists its reads, or is unknown."""
        table = reach.table
        datasets = []
        for urn in inputs:
            source = self._reaches[urn]
            if source.table.kind == "dataset":
                datasets.append(urn)
            elif source.table.kind != "dataJob":
                reason = (
                    f"it is built on an {'exposed' if source.level == EXPOSED else 'unknown'} asset"
                )
                self._causes.raise_to(reach, source.level, urn, "derived", reason)
            elif source.level and not table.edges:
                self._causes.raise_to(
                    reach, UNKNOWN, urn, "derived", "it runs after an affected job"
                )
        silent = self._causes.not_among(feeding, datasets)
        reason = "it does not record which columns it reads" if silent else _POLICY_REASON
        for urn in silent or (datasets if self._needs_sql else ()):
            self._causes.raise_to(reach, UNKNOWN, urn, "derived", reason)


def _uncovered(table: Asset) -> list[str]:
    # An edge from one sibling to another says nothing about where the value came from.
    fed = {
        e.column for e in table.edges if e.source != table.urn and e.source not in table.siblings
    }
    names = [column.name for column in table.columns if column.name not in fed]
    if not names:
        return names
    # A spelling that is exactly another column's belongs to that column.
    spare = {name.lower() for name in fed - {column.name for column in table.columns}}
    nested = {name.lower() for name in fed}
    return sorted(
        name
        for name in set(names)
        if not (name.lower() in spare and len(case_variants(table, name.lower())) == 1)
        if not any(other != name.lower() and overlaps(other, name.lower()) for other in nested)
    )
