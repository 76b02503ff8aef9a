"""The walk: find everything downstream, then assess tables until nothing changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from guards.core.case import AssetImpact, each_once
from guards.core.changes import Change
from guards.core.policy import ImpactPolicy
from guards.core.snapshot import Asset, Snapshot
from guards.dbt.assets import FROM_MANIFEST
from guards.impact.assess import CLEAR_REASONS, Assessor
from guards.impact.reach import EXPOSED, EXPOSURES, Reach
from guards.impact.rebinding import layout_after
from guards.impact.tables import Tables, name_parts

Consumers = Mapping[str, list[str]]
Paths = dict[str, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class Impact:
    assets: tuple[AssetImpact, ...]
    """One entry a URN, nearest first, the target's own siblings included."""
    absent: tuple[str, ...]
    """Downstream URNs that are soft-deleted or have nothing stored. They are not consumers."""

    def consumers(self, exposure: str) -> list[AssetImpact]:
        """Return one entry for each logical table, since a pair of siblings is one consumer."""
        return each_once(entry for entry in self.assets if entry.exposure == exposure)


def trace_impact(
    snapshot: Snapshot,
    target: str,
    columns: Sequence[str] | None,
    policy: ImpactPolicy,
    *,
    change: Change | None = None,
    reorder: tuple[Sequence[str], Sequence[str]] | None = None,
) -> Impact:
    """`columns` are the target's affected columns; with None, the whole table is affected.

    With the `change`, or a `reorder` of the target's names from one list to the other, each
    reader's SQL is also bound to the tables as they would be afterwards.
    """
    assets = _before(snapshot, target, change, reorder[0] if reorder else ())
    operation = change.operation if change else None
    if operation == "require" or (operation == "add" and "." not in "".join(columns or ())):
        columns = []  # No value that is read today changes.
    consumers: defaultdict[str, list[str]] = defaultdict(list)
    for urn, asset in assets.items():
        for source in asset.inputs:
            consumers[source].append(urn)
    tables = Tables(assets, apart=_consumers_among_siblings(assets, consumers, target))
    paths = _downstream(tables, consumers, target)

    origin = Reach(tables.of(target), EXPOSED, path=(target,), via="sibling", basis="lineage")
    origin.reason = "it is the same table"
    if columns is None:
        origin.rows = EXPOSED
    for name in [column.name for column in origin.table.columns] if columns is None else columns:
        origin.mark(name, EXPOSED)
    before = layout = tables.layout(origin.table)
    if reorder:
        layout = tuple(sorted(before, key=_place_in(reorder[1])))
    elif change:
        layout = layout_after(before, change)
    origin.layout = layout if layout != before else ()
    reaches = dict.fromkeys(tables.members(target), origin)

    unusual = [a for a in assets.values() if a.presence != "live" or a.sql]
    unusual = [a for a in (*unusual, *map(assets.__getitem__, tables.merged)) if a.urn in paths]
    in_doubt = [gap.subject for gap in snapshot.gaps if gap.subject in paths]
    in_doubt += (asset.urn for asset in unusual if asset.presence == "unread")
    doubted = {tables.of(urn).urn for urn in in_doubt}
    assessor = Assessor(
        tables,
        reaches,
        target,
        doubted,
        needs_sql=policy.clear_basis == "sql",
        operation=operation,
    )
    _watch_own_evidence(tables, consumers, unusual)
    if operation != "require":
        _spread(assessor, tables, consumers, paths, reaches, doubted)

    absent = sorted({a.urn for a in unusual if a.presence in ("removed", "missing")} - {target})
    for urn in (target, *absent):
        del paths[urn]
    return Impact(tuple(_entries(assets, tables, paths, reaches)), tuple(absent))


def _before(
    snapshot: Snapshot, target: str, change: Change | None, order: Sequence[str]
) -> Mapping[str, Asset]:
    """The catalog may already show the added column, or the new order."""
    added = (change.column or "").lower() if change and change.operation == "add" else None
    if not (added or order):
        return snapshot.assets
    assets, place = dict(snapshot.assets), _place_in(order)
    for member in snapshot.with_siblings(target):
        kept = [column for column in member.columns if column.name.lower() != added]
        kept.sort(key=lambda column: place(column.name))
        assets[member.urn] = replace(member, columns=tuple(kept))
    return assets


def _place_in(names: Sequence[str]) -> Callable[[str], int]:
    places = {name.lower(): place for place, name in enumerate(names)}
    return lambda name: places.get(name.lower(), len(places))


def _consumers_among_siblings(
    assets: Mapping[str, Asset], consumers: Consumers, target: str
) -> Iterator[str]:
    """Twins can be wrongly paired, and a pairing must never remove a consumer."""
    origin = assets[target]
    for twin in (assets[urn] for urn in origin.siblings if urn in assets):
        if twin.urn in origin.inputs:
            continue
        selects_from_it = twin.sql and not origin.sql and target in twin.inputs
        is_another_table = name_parts(twin.urn)[-1] != name_parts(target)[-1] or (
            twin.platform == origin.platform and twin.urn.lower() != target.lower()
        )
        if selects_from_it or (
            is_another_table and twin.urn in _downstream(Tables(assets, assets), consumers, target)
        ):
            yield twin.urn


def _downstream(tables: Tables, consumers: Consumers, target: str) -> Paths:
    """Return a shortest path to each asset, in breadth-first order. A path ends at its asset."""
    paths: Paths = {urn: (target, urn) for urn in tables.members(target)}
    paths[target] = (target,)
    merged = tables.merged
    order = list(paths.values())
    for path in order:
        if following := consumers.get(path[-1]):
            following.sort()  # So that the order of the evidence never shows in the result.
            for urn in following:
                if urn not in paths:
                    for member in merged[urn].siblings if merged and urn in merged else (urn,):
                        paths[member] = longer = (*path, member)
                        order.append(longer)
    return paths


def _watch_own_evidence(
    tables: Tables, consumers: defaultdict[str, list[str]], assets: Sequence[Asset]
) -> None:
    """SQL can read a table that lineage does not list, and siblings can feed each other."""
    for urn in sorted({asset.urn for asset in assets}):
        table = tables.of(urn)
        for source in tables.mentioned_in(table) if table.sql else ():
            consumers[source].append(urn)
        if urn in tables.merged:
            consumers[urn].append(urn)


def _spread(
    assessor: Assessor,
    tables: Tables,
    consumers: Consumers,
    paths: Paths,
    reaches: dict[str, Reach],
    doubted: set[str],
) -> None:
    """Assess in breadth-first order, and go round again only for what a later table changed.

    A table's level only rises, so this ends on cycles too.
    """
    origin = set(reaches)
    due = doubted.union(*(consumers.get(urn, ()) for urn in origin))
    order: Iterable[str] = paths
    while due := due - origin:
        for urn in order:
            if urn not in due or urn in origin:
                continue
            due.remove(urn)
            table, earlier = tables.of(urn), reaches.get(urn)
            reach = assessor.assess(table, earlier)
            changed = reach.passes_on_more_than(earlier)
            if not reach.path:
                reach.path = paths[urn][:-1]
            for member in tables.members(urn):
                reaches[member] = reach
                if changed:
                    due.update(consumers.get(member, ()))
                elif reach.behind:  # Its outputs hold its edges, so they can change without it.
                    due.update(
                        u for u in consumers.get(member, ()) if tables.of(u).kind == "dataset"
                    )
        order = sorted(due)


def _unlisted_twins(
    assets: Mapping[str, Asset], merged: Mapping[str, Asset], paths: Paths
) -> set[str]:
    """A manifest's model and its table are one thing. The target, or else the model, is listed."""
    twins: set[str] = set()
    for table in merged.values():
        pair = [urn for urn in table.siblings if FROM_MANIFEST in assets[urn].properties]
        twins.update(
            sorted(pair, key=lambda urn: (urn in paths, assets[urn].platform != "dbt"))[1:]
        )
    return twins


def _entries(
    assets: Mapping[str, Asset], tables: Tables, paths: Paths, reaches: Mapping[str, Reach]
) -> Iterator[AssetImpact]:
    untouched, merged = CLEAR_REASONS["inputs"], tables.merged
    twins = _unlisted_twins(assets, merged, paths)
    for urn, path in paths.items():
        if urn in twins:
            continue
        asset = table = assets[urn]
        entry = AssetImpact(urn, "clear", None, "inputs", (), path, untouched, asset.title, ())
        if merged and urn in merged:
            table = merged[urn]
            entry.siblings = tuple(u for u in table.siblings if u != urn and u not in twins)
        if table.owners:
            entry.owners = tuple(owner.name for owner in table.owners)
        if reach := reaches.get(urn):
            entry.basis, entry.reason = reach.basis, reach.reason
            if level := reach.level:
                entry.exposure, entry.via, entry.path = (
                    EXPOSURES[level],
                    reach.via,
                    (*reach.path, urn),
                )
                entry.columns = tuple(sorted([c for c, at in reach.columns.items() if at == level]))
        if twins:
            entry.path = tuple(each for each in entry.path if each not in twins)
        yield entry
