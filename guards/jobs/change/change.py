"""A change set, placed in the catalog: each change with the facts that its rules share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from guards.core.case import AssetImpact, Case
from guards.core.changes import Change, Operation
from guards.core.dependents import Dependent, LiveColumn, LiveTable
from guards.core.errors import InputError
from guards.core.field_paths import matching_names
from guards.core.snapshot import Asset, Column, Snapshot
from guards.core.urns import name_of
from guards.dbt.assets import is_dbt_reader
from guards.impact import Impact, trace_impact
from guards.impact.operands import computing_with
from guards.jobs.change.database.facts import DatabaseFacts, database_of
from guards.jobs.change.step import ChangeStep, Head
from guards.jobs.change.widening import is_widening, may_be_used_alike
from guards.probes.counts import Count
from guards.sql.column_types import dialect_of, parse_type

_NO_COLUMN = Column("")


@dataclass(frozen=True)
class ResolvedChange:
    case: Case
    """Without the tables that earlier changes of the set drop."""
    stated: Change
    table: Asset
    column: Column
    """As the catalog has it, whatever earlier changes renamed it to. Nameless for a table."""
    is_new: bool = False
    """The set itself adds the column, so nothing reads it yet."""
    names: tuple[str, ...] = ()
    """The table's columns just before this change."""
    dropped: tuple[str, ...] = ()
    """The tables that earlier changes of the set drop."""

    @property
    def operation(self) -> Operation:
        return self.stated.operation

    @property
    def to(self) -> str:
        return (self.stated.to or "").strip()

    @cached_property
    def head(self) -> Head | None:
        return ChangeStep.of(self.case.plan).head

    @property
    def is_made(self) -> bool:
        """A pull request has made it, so the table has the new name beside the old one."""
        return self.head is not None

    @property
    def is_of_table(self) -> bool:
        return self.stated.column is None

    @property
    def drops_table(self) -> bool:
        return self.is_of_table and self.operation == "drop"

    @property
    def subject(self) -> str:
        return self.column.name or self.table.name

    @property
    def columns(self) -> tuple[Column, ...]:
        """The one column, or all of the table's."""
        return self.table.columns if self.is_of_table else (self.column,)

    @cached_property
    def members(self) -> tuple[Asset, ...]:
        return self.case.snapshot.with_siblings(self.table.urn)

    @cached_property
    def dialect(self) -> str:
        return dialect_of(*(member.platform for member in self.members))

    @cached_property
    def stored_column(self) -> Column:
        """dbt records a type without its size, and no nullability, so the warehouse's is best."""
        stored = (m.column(self.column.name) for m in self.members if dialect_of(m.platform))
        return next(filter(None, stored), self.column)

    @cached_property
    def database(self) -> DatabaseFacts:
        return database_of(self.case)

    @cached_property
    def live(self) -> LiveTable | None:
        """The table as the user's database has it, if that was asked."""
        return next(filter(None, (self.database.tables.get(m.urn) for m in self.members)), None)

    @cached_property
    def live_column(self) -> LiveColumn | None:
        return self.live.column(self.column.name) if self.live and not self.is_new else None

    @property
    def count_key(self) -> str:
        return f"{self.stated.action} in {self.table.urn}"

    @property
    def count(self) -> Count | None:
        """Of the real rows that stand in the way."""
        return self.database.counts.get(self.count_key)

    @cached_property
    def live_views(self) -> dict[str, Dependent]:
        """By URN, the catalog's readers that the database has as views on this table."""
        if self.live is None:
            return {}
        assets = self.case.snapshot.assets
        readers = (e.urn for e in self.impact.assets if not e.siblings and e.urn in assets)
        own = (urn for urn in readers if assets[urn].platform == "postgres")
        return {urn: view for urn in own if (view := self.live.view(name_of(urn)))}

    @cached_property
    def impact(self) -> Impact:
        if self.operation == "require" or (self.is_new and self.operation != "add"):
            return Impact((), ())
        name = None if self.is_of_table else self.column.name
        change: Change | None = self.stated.model_copy(update={"column": name})
        if self.operation == "recompute" or (self.is_made and self.operation == "rename"):
            change = None  # No reader will bind otherwise than it does now.
        snapshot, policy = self.case.snapshot, self.case.policy.impact
        return trace_impact(
            snapshot, self.table.urn, [name] if name else None, policy, change=change
        )

    @cached_property
    def is_breaking(self) -> bool:
        """Whether a reader of what changes can fail."""
        if self.operation == "add":
            return bool(self.impact.consumers("exposed"))
        if self.is_new or self.operation in ("require", "recompute"):
            return False
        if self.operation == "retype":
            return not is_widening(self.stored_column.native_type, self.to, self.dialect)
        return True

    @cached_property
    def views_follow(self) -> bool:
        """Only PostgreSQL's views read it. They follow a rename, and keep their own names."""
        direct = {entry.urn for entry in self.impact.consumers("exposed") if entry.via == "direct"}
        return self.operation == "rename" and bool(direct) and direct <= self.live_views.keys()

    @cached_property
    def broken(self) -> list[AssetImpact]:
        """The readers that can fail. A model's new cast converts each value, and loses no row."""
        exposed = self.impact.consumers("exposed") if self.is_breaking else []
        if self.views_follow:
            return []
        if not (self.head and self.operation == "retype"):
            return exposed
        if may_be_used_alike(self.stored_column.native_type, self.to, self.dialect):
            return []
        found = computing_with(self.case.snapshot, self.table.urn, self.column.name, exposed)
        # A reader that the pull request edits was written for the new type.
        edited = set(self.head.edited)
        return [
            e for e in found if edited.isdisjoint((e.urn, *e.siblings)) and not is_dbt_reader(e.urn)
        ]


def resolve_changes(case: Case) -> list[ResolvedChange]:
    """Follow the set in order. Raises InputError for a change that could not be made."""
    resolved: list[ResolvedChange] = []
    for change in ChangeStep.of(case.plan).change_set:
        try:
            resolved.append(_resolved(change, case, resolved))
        except InputError as error:
            raise InputError(f"{change.place}: {error}" if change.place else str(error)) from None
    return resolved


def _resolved(change: Change, case: Case, earlier: Sequence[ResolvedChange]) -> ResolvedChange:
    members = case.snapshot.with_siblings(change.dataset)
    table = members[0]
    if table.presence != "live":
        raise InputError(f"`{table.urn}` is not a live dataset: check the name or re-ingest")
    dropped = [each.table.urn for each in earlier if each.drops_table]
    if any(member.urn in dropped for member in members):
        raise InputError(f"an earlier change drops `{table.name}`: put this one before it")
    case = replace(case, snapshot=_without(case.snapshot, dropped))
    own = [each for each in earlier if each.table in members and not each.is_of_table]
    columns = _columns_after(members, own)
    resolved = ResolvedChange(
        case, change, table, _NO_COLUMN, names=tuple(columns), dropped=tuple(dropped)
    )
    if change.operation == "retype" and resolved.dialect and not change.path:
        _require_type(resolved.to, resolved.dialect)
    if change.column is None:
        return resolved
    if change.operation == "add":
        return replace(resolved, column=Column(change.column, "", resolved.to), is_new=True)
    found = matching_names(change.column, columns)
    if len(found) != 1:
        remedy = "check the name or re-ingest"
        if table.column(change.column):
            remedy = "an earlier change drops or renames it"
        raise InputError(f"no column `{change.column}` in `{table.name}`: {remedy}")
    column = columns[found[0]]
    is_new = any(each.is_new and each.column is column for each in own)
    return replace(resolved, column=column, is_new=is_new)


def _columns_after(
    members: Sequence[Asset], changes: Sequence[ResolvedChange]
) -> dict[str, Column]:
    """Return each column under the name that the changes leave it with."""
    columns: dict[str, Column] = {}
    for member in members:
        # One sibling's `AMOUNT` and another's `amount` are one column.
        known = {name.lower() for name in columns}
        columns |= {each.name: each for each in member.columns if each.name.lower() not in known}
    for change in changes:
        if change.operation in ("drop", "rename"):
            columns = {name: each for name, each in columns.items() if each is not change.column}
        if change.operation == "rename":
            columns[change.to] = change.column
        if change.operation == "add":
            columns[change.column.name] = change.column
    return columns


def _without(snapshot: Snapshot, urns: Sequence[str]) -> Snapshot:
    """A view that the set has dropped by then is no longer a reader."""
    members = (member for urn in urns for member in snapshot.with_siblings(urn))
    gone = {member.urn: replace(member, presence="removed") for member in members}
    return replace(snapshot, assets={**snapshot.assets, **gone}) if gone else snapshot


def _require_type(name: str, dialect: str) -> None:
    """A script may name a type of the user's own; in a command, an unknown one is a slip."""
    if parse_type(name, dialect) is None:
        raise InputError(f"`{name}` is not a {dialect} type: check its spelling")
