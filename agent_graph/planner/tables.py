"""Logical tables: siblings are one table, which a platform or a namespace can pick a member of."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from agent_graph.datahub.discovery import Discovery
from agent_graph.planner.places import is_in
from guards.core.names import leaf
from guards.core.snapshot import Asset
from guards.core.urns import entity_type, name_of, platform_of


@dataclass(frozen=True, slots=True)
class LogicalTable:
    members: tuple[Asset, ...]
    """The one that stands for the table comes first."""

    @property
    def urn(self) -> str:
        return self.members[0].urn

    @property
    def title(self) -> str:
        return self.members[0].name or leaf(self.urn)

    @property
    def columns(self) -> list[str]:
        """A member with no schema of its own borrows a sibling's."""
        columns = next((member.columns for member in self.members if member.columns), ())
        return list(dict.fromkeys(column.name for column in columns))

    def led_by(self, wanted: Collection[str]) -> "LogicalTable":
        return LogicalTable(tuple(sorted(self.members, key=lambda each: each.urn not in wanted)))


Tables = list[LogicalTable]


def urns(tables: Iterable[LogicalTable]) -> list[str]:
    return list(dict.fromkeys(table.urn for table in tables))


def within(places: Collection[str], tables: Iterable[LogicalTable]) -> Tables:
    there = ((table, [m.urn for m in table.members if is_in(m.urn, places)]) for table in tables)
    return [table.led_by(members) for table, members in there if members]


def logical_tables(wanted: Sequence[str], discovery: Discovery) -> Tables:
    """Merge siblings, in the order given, and leave out what is soft-deleted or not stored."""
    assets = discovery.assets(wanted) if wanted else {}
    live = {urn for urn, asset in assets.items() if asset.presence == "live"}
    tables, seen = [], set[str]()
    for group in ([urn] for urn in wanted if urn not in seen and urn in live):
        for urn in group:  # A pairing is sometimes stored on one side only.
            others = {*assets[urn].siblings, *(u for u in wanted if urn in assets[u].siblings)}
            group += (others & live).difference(group)
        # A change happens in the warehouse; dbt only describes it.
        group.sort(key=lambda urn: (platform_of(urn) == "dbt", urn not in wanted, urn))
        tables.append(LogicalTable(tuple(assets[urn] for urn in group)))
        seen.update(group)
    return tables


def label_of(urn: str) -> str:
    """A short name that Warrant would accept back: `snowflake:shop.orders`."""
    return f"{platform_of(urn)}:{name_of(urn)}" if entity_type(urn) == "dataset" else urn
