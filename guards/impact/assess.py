"""The rules for one logical table, given what is known about the tables before it."""

from collections.abc import Sequence
from typing import Final

from guards.core.case import Basis
from guards.core.changes import Operation
from guards.core.snapshot import Asset
from guards.impact.causes import Causes
from guards.impact.coverage import Coverage
from guards.impact.mentions import HeldTexts
from guards.impact.reach import CLEAR, EXPOSED, UNKNOWN, Reach, Reaches, case_variants
from guards.impact.rebinding import rebind
from guards.impact.tables import Tables
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.reads import SqlReads
from guards.sql.relations import Ref, Refs


class Assessor:
    def __init__(
        self,
        tables: Tables,
        reaches: Reaches,
        target: str,
        doubted: set[str],
        *,
        needs_sql: bool,
        operation: Operation | None = None,
    ) -> None:
        self._tables = tables
        self._reaches = reaches
        self._origin = tables.of(target)
        self._doubted = doubted
        self._causes = Causes(reaches, target, self._origin)
        self._coverage = Coverage(reaches, self._causes, needs_sql=needs_sql)
        self._operation = operation
        self._statements: dict[str, dict[str, SqlReads | UnresolvedSqlError]] = {}

    def assess(self, table: Asset, earlier: Reach | None) -> Reach:
        """Nothing that an `earlier` assessment found is taken back, so that cycles settle."""
        reach = (
            Reach(table, rows=earlier.rows, columns=dict(earlier.columns))
            if earlier
            else Reach(table)
        )
        reaches = self._reaches
        inputs = []
        for urn in table.inputs:
            if (source := reaches.get(urn)) and (source.level or source.behind or source.layout):
                inputs.append(urn)
                if source.rows:
                    reach.rows = max(reach.rows, source.rows)
                    self._causes.raise_to(
                        reach, source.rows, urn, "rows", _ROW_REASONS[source.rows]
                    )
        feeding = self._follow_edges(reach, inputs)
        unexplained = (
            self._causes.not_among(self._follow_sql(reach, inputs), inputs) if table.sql else inputs
        )
        if table.sql or table.texts:
            self._doubt_mentions(reach, inputs, unexplained)
        if table.kind not in ("dataset", "dataJob"):  # A chart takes no column by position.
            unexplained = [urn for urn in unexplained if _has_affected_values(reaches[urn])]
        if table.kind != "dataset":
            self._coverage.require_reads(reach, unexplained, feeding)
        elif unexplained:
            statements = self._read(table).values() if table.sql else ()
            has_bad_sql = not all(isinstance(each, SqlReads) for each in statements)
            self._coverage.require_coverage(reach, unexplained, feeding, has_bad_sql=has_bad_sql)
        if table.kind == "dataJob":
            behind = (self._reaches[urn].table for urn in (inputs if reach.level else unexplained))
            reach.behind = tuple(sorted({t.urn for t in behind if t.kind == "dataset"}))
        if table.urn in self._doubted:
            self._causes.doubt(reach, inputs, "its evidence could not be read in full")
        if not reach.level:
            reach.basis = "sql" if inputs and table.kind in ("dataset", "dataJob") else "inputs"
            if unexplained:
                reach.basis = "lineage"
            reach.reason = CLEAR_REASONS[reach.basis]
        return reach

    def _follow_edges(self, reach: Reach, inputs: Sequence[str]) -> set[str]:
        """Apply each edge, and return the assessed tables that any edge comes from."""
        reaches = self._reaches
        feeding = set()
        for edge in reach.table.edges:
            if source := reaches.get(edge.source):
                feeding.add(source.table.urn)
                if source.columns and (level := source.level_of(edge.source_column)):
                    if edge.column:
                        reach.mark(edge.column, level)
                    elif reach.table.kind == "dataset":  # Read, but for no column: it may filter.
                        reach.rows = max(reach.rows, UNKNOWN)
                    cause = (
                        edge.source
                        if edge.source in inputs
                        else self._causes.carrier(edge.source, inputs)
                    )
                    self._causes.raise_to(
                        reach, level, cause, "derived", _reads(edge.source_column, level)
                    )
        return feeding

    def _follow_sql(self, reach: Reach, inputs: Sequence[str]) -> set[str]:
        """Apply each statement, and return the tables whose use the statements show in full."""
        explained: set[str] = set()
        partial = {sql.text for sql in reach.table.sql if sql.is_partial}
        partial -= {sql.text for sql in reach.table.sql if not sql.is_partial}
        for text, reads in self._read(reach.table).items():
            if isinstance(reads, UnresolvedSqlError):
                if inputs:
                    self._causes.doubt(reach, inputs, f"its SQL {reads}")
                continue
            if text not in partial:
                explained |= reads.tables
            used = self._used(reads) - self._rebind(reach, text, reads, inputs)
            levels = {ref: level for ref in used if (level := self._level(ref, reads))}
            for (source, column), level in sorted(levels.items()):
                decides_rows = (source, column) in reads.rows
                reason = _reads(column, level, decides_rows=decides_rows)
                self._causes.raise_to(
                    reach, level, self._causes.declared(source, inputs), "derived", reason, "sql"
                )
                if decides_rows:
                    reach.rows = max(reach.rows, level)
            for source in sorted(reads.tables):
                if rows := (known := self._reaches.get(source)) and known.rows:
                    reach.rows = max(reach.rows, rows)
                    cause = self._causes.declared(source, inputs)
                    self._causes.raise_to(reach, rows, cause, "rows", _ROW_REASONS[rows])
            if levels:
                self._mark_outputs(reach, reads, levels)
        return explained

    def _used(self, reads: SqlReads) -> Refs:
        written = (ref for ref in reads.written if ref[0] == self._origin.urn)
        paired = [ref for pair in reads.pairs for side in pair for ref in side]
        if self._operation == "retype":  # Both sides of a UNION must have one type, used or not.
            return reads.columns.union(written, paired)
        if self._operation == "drop":  # An input that must be edited may lose the column too.
            edited = (ref for ref in paired if (s := self._reaches.get(ref[0])) and not s.layout)
            return reads.columns.union(written, edited)
        return reads.columns.union(written)

    def _rebind(self, reach: Reach, text: str, reads: SqlReads, inputs: Sequence[str]) -> Refs:
        """Bind a statement to its tables as the change leaves them. Return the unharmed reads."""
        keys = sorted(reads.tables.union(key for key, _ in reads.written) - {reach.table.urn})
        layouts = {key: s.layout for key in keys if (s := self._reaches.get(key)) and s.layout}
        if not layouts:
            return frozenset()
        found = rebind(self._tables, reach.table, text, reads, layouts)
        reach.layout = found.layout or reach.layout
        if found.harm and not any(self._level(ref, reads) == EXPOSED for ref in reads.columns):
            cause = self._causes.declared(next(iter(layouts)), inputs)
            self._causes.raise_to(reach, EXPOSED, cause, "derived", found.harm, "sql")
        for output in found.outputs:
            reach.mark(output, EXPOSED)
        if found.moves_rows:
            reach.rows = EXPOSED
        return found.survivors

    def _doubt_mentions(
        self, reach: Reach, inputs: Sequence[str], unexplained: Sequence[str]
    ) -> None:
        reaches, statements = self._reaches, self._read(reach.table).items()
        resolved = {text: reads for text, reads in statements if isinstance(reads, SqlReads)}
        texts = HeldTexts(reach.table, resolved, reaches)
        for urn in inputs:
            for source in (reaches[urn], *(reaches[each] for each in reaches[urn].behind)):
                if reason := texts.stray_mention(source, is_resolved=urn not in unexplained):
                    self._causes.doubt(reach, [urn], reason)

    def _mark_outputs(self, reach: Reach, reads: SqlReads, levels: dict[Ref, int]) -> None:
        for output, refs in reads.outputs.items():
            if level := max((levels.get(ref, CLEAR) for ref in refs), default=CLEAR):
                reach.mark(output, level)
                if not case_variants(reach.table, output):
                    # The value lands under a name that the SQL does not give.
                    others = (c.name for c in reach.table.columns)
                    reach.mark_unknown(n for n in others if n.lower() not in reads.outputs)

    def _level(self, ref: Ref, reads: SqlReads) -> int:
        source = self._reaches.get(ref[0])
        if not (source and source.columns):
            return CLEAR
        typed = [name for name in case_variants(source.table, ref[1]) if name in reads.spellings]
        return max(source.level_of(name) for name in typed or [ref[1]])

    def _read(self, table: Asset) -> dict[str, SqlReads | UnresolvedSqlError]:
        if table.urn not in self._statements:
            results = self._statements[table.urn] = {}
            for sql in sorted(table.sql):
                try:
                    results[sql.text] = self._tables.read_sql(table, sql.text)
                except UnresolvedSqlError as error:
                    results[sql.text] = error
        return self._statements[table.urn]


CLEAR_REASONS: Final[dict[Basis, str]] = {
    "sql": "its SQL reads no affected column",
    "lineage": "its column lineage is complete and has no affected column",
    "inputs": "its inputs are clear",
}
_ROW_REASONS: Final = {
    UNKNOWN: "it reads an asset whose use of the column is not known",
    EXPOSED: "the rows of an input depend on the column",
}


def _reads(column: str, level: int, *, decides_rows: bool = False) -> str:
    use = "joins, filters or groups on" if decides_rows else "reads"
    return f"{use} {column}" if level == EXPOSED else f"{use} {column}, which may be affected"


def _has_affected_values(source: Reach) -> bool:
    if source.table.kind != "dataset":
        return True
    return bool(source.columns or source.rows or not source.layout)
