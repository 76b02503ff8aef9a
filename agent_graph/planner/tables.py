"""Logical tables: siblings are one table, which a platform or a namespace can pick a member of."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from operator import add

from agent_graph.datahub.discovery import Discovery
from guards.core.names import segments
from guards.core.snapshot import Asset
from guards.core.urns import entity_type, key_parts, name_of, platform_of
from guards.core.words import words_of


@dataclass(frozen=True, slots=True)
class LogicalTable:
    members: tuple[Asset, ...]
    """The one that stands for the table comes first."""

    @property
    def urn(self) -> str:
        return self.members[0].urn

    @property
    def columns(self) -> list[str]:
        """A member with no schema of its own borrows a sibling's."""
        columns = next((member.columns for member in self.members if member.columns), ())
        return list(dict.fromkeys(column.name for column in columns))

    def led_by(self, urns: Iterable[str]) -> "LogicalTable":
        wanted = set(urns)
        return LogicalTable(tuple(sorted(self.members, key=lambda each: each.urn not in wanted)))


@dataclass(frozen=True, slots=True)
class Qualifiers:
    platforms: tuple[str, ...] = ()
    environments: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(str(self))

    def __str__(self) -> str:
        return " ".join((*self.environments, *self.platforms, *self.namespaces))

    def __add__(self, other: "Qualifiers") -> "Qualifiers":
        return Qualifiers(*map(add, astuple(self), astuple(other)))

    def allow(self, urn: str) -> bool:
        environment = key_parts(urn)[-1]
        return (
            (not self.platforms or platform_of(urn).lower() in self.platforms)
            and (not self.environments or environment in self.environments)
            and all(in_namespace(urn, name) for name in self.namespaces)
        )

    def narrow(self, tables: Iterable[LogicalTable]) -> list[LogicalTable]:
        allowed = ((t, [m.urn for m in t.members if self.allow(m.urn)]) for t in tables)
        return [table.led_by(urns) for table, urns in allowed if urns]


def logical_tables(urns: Sequence[str], discovery: Discovery) -> list[LogicalTable]:
    """Merge siblings, in the order given, and leave out what is soft-deleted or not stored."""
    assets = discovery.assets(urns) if urns else {}
    tables: list[LogicalTable] = []
    seen: set[str] = set()
    for urn in urns:
        if urn not in seen and assets[urn].presence == "live":
            members = _with_siblings(urn, urns, assets)
            # A change happens in the warehouse; dbt only describes it.
            members.sort(key=lambda m: (platform_of(m.urn) == "dbt", m.urn not in urns, m.urn))
            tables.append(LogicalTable(tuple(members)))
            seen.update(member.urn for member in members)
    return tables


def in_namespace(urn: str, name: str) -> bool:
    """Whether the name is one of the dataset's containers, or a run of them."""
    parts, wanted = segments(name_of(urn))[:-1], words_of(name)
    return any(
        words_of(" ".join(parts[start:end])) == wanted
        for start in range(len(parts))
        for end in range(start + 1, len(parts) + 1)
    )


def label_of(urn: str) -> str:
    """A short name that Warrant would accept back: `snowflake:shop.orders`."""
    if entity_type(urn) != "dataset":
        return urn
    return f"{platform_of(urn)}:{name_of(urn)}"


def _with_siblings(urn: str, others: Sequence[str], assets: Mapping[str, Asset]) -> list[Asset]:
    group = [urn]
    for member in group:
        # A pairing is sometimes stored on one side only.
        claimants = (other for other in others if member in assets[other].siblings)
        for sibling in (*assets[member].siblings, *claimants):
            if sibling not in group and sibling in assets and assets[sibling].presence == "live":
                group.append(sibling)
    return [assets[member] for member in group]
