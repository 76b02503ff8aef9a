"""One proposed change, with the facts that its rules share."""

from dataclasses import dataclass
from functools import cached_property

from guards.core.case import Case
from guards.core.errors import InputError
from guards.core.plan import Operation
from guards.core.snapshot import Asset, Column
from guards.impact import Impact, trace_impact
from guards.jobs.change.widening import is_widening
from guards.sql.column_types import dialect_of, parse_type


@dataclass(frozen=True)
class ResolvedChange:
    case: Case
    table: Asset
    column: Column
    operation: Operation
    to: str
    walked: Impact | None = None
    """The impact, when several columns change together and share one walk."""

    @cached_property
    def members(self) -> tuple[Asset, ...]:
        return self.case.snapshot.with_siblings(self.table.urn)

    @cached_property
    def dialect(self) -> str:
        return dialect_of(*(member.platform for member in self.members))

    @cached_property
    def impact(self) -> Impact:
        if self.walked:
            return self.walked
        case = self.case
        return trace_impact(case.snapshot, self.table.urn, [self.column.name], case.policy.impact)

    @cached_property
    def is_breaking(self) -> bool:
        if self.operation != "retype":
            return True
        # dbt records a type's name without its size, so the warehouse's own type decides.
        stored = (m.column(self.column.name) for m in self.members if dialect_of(m.platform))
        column = next(filter(None, stored), self.column)
        return not is_widening(column.native_type, self.to, self.dialect)


def change_of(case: Case) -> ResolvedChange:
    """Raises InputError for a plan that names no change to a column in the snapshot."""
    plan = case.plan
    if len(plan.datasets) != 1 or not plan.column or not plan.operation:
        raise InputError("a change needs one dataset, a column and an operation")
    members = case.snapshot.with_siblings(plan.datasets[0])
    table = members[0]
    if table.presence != "live":
        raise InputError(f"`{table.urn}` is not a live dataset: check the name or re-ingest")
    column = next(filter(None, (member.column(plan.column) for member in members)), None)
    if column is None:
        raise InputError(
            f"no column `{plan.column}` in `{table.name}`: check the name or re-ingest"
        )
    change = ResolvedChange(case, table, column, plan.operation, (plan.to or "").strip())
    if change.operation != "drop" and not change.to:
        needed = "name" if change.operation == "rename" else "type"
        raise InputError(f"a {change.operation} needs the new {needed}")
    if change.operation == "retype" and change.dialect:
        parsed = parse_type(change.to, change.dialect)
        if parsed is None:
            raise InputError(f"`{change.to}` is not a {change.dialect} type: check its spelling")
    return change
