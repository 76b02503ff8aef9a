"""What every topic gives back, and the lookups that they share."""

from collections.abc import Iterable
from dataclasses import dataclass

from guards.core.case import Case, ReportTable
from guards.core.snapshot import Asset, Snapshot


@dataclass(frozen=True, slots=True)
class Answer:
    message: str
    sources: tuple[str, ...]
    tables: tuple[ReportTable, ...] = ()


def logical_tables(snapshot: Snapshot, urns: Iterable[str]) -> list[tuple[Asset, ...]]:
    """Group assets with their siblings, each once, and leave out the deleted."""
    seen: set[str] = set()
    groups = []
    # The warehouse member stands for a pair, so it is met first.
    for urn in sorted(urns, key=lambda urn: (snapshot.assets[urn].platform == "dbt", urn)):
        if urn not in seen and snapshot.assets[urn].presence in ("live", "unread"):
            groups.append(snapshot.with_siblings(urn))
            seen.update(member.urn for member in groups[-1])
    return groups


def owner_names(snapshot: Snapshot, urn: str) -> str:
    return ", ".join(sorted({owner.name for owner in snapshot.owners(urn)}))


def urns_of(assets: Iterable[Asset]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(asset.urn for asset in assets))


def table_of(
    title: str, header: tuple[str, ...], rows: Iterable[tuple[str, ...]]
) -> tuple[ReportTable, ...]:
    """No table at all when there are no rows."""
    kept = tuple(rows)
    return (ReportTable(title, header, kept),) if kept else ()


def nothing(case: Case, what: str) -> str:
    if case.snapshot.gaps:
        return f"The evidence is incomplete, so it is not known whether there is any {what}."
    return f"The catalog records no {what}."
