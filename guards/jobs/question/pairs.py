"""Questions about two assets: how they join, how one leads to the other, and how they differ."""

from collections.abc import Iterator
from itertools import product

from guards.core.case import Case
from guards.core.errors import InputError
from guards.core.names import leaf
from guards.core.snapshot import Asset
from guards.core.words import listed
from guards.jobs.question.answer import Answer, nothing, owner_names, table_of, urns_of
from guards.jobs.question.lineage import downstream_of
from guards.jobs.question.step import QuestionStep


def join(case: Case) -> Answer:
    pairs = _pairs(case)
    for one, other in pairs:
        if declared := [*_foreign_keys(case, one, other), *_foreign_keys(case, other, one)]:
            return Answer(f"By a foreign key: {listed(declared)}.", urns_of([one, other]))
    one, other = pairs[0]
    shared = [c.name for c in one.columns if other.column(c.name)]
    keys = [name for name in shared if name.lower().endswith(("_id", "_key", "_code"))]
    if not keys:
        what = f"foreign key or shared key column between {one.title} and {other.title}"
        return Answer(nothing(case, what), urns_of([one, other]))
    message = (
        f"No foreign key is recorded, but {one.title} and {other.title} both have {listed(keys)}. "
        "Where that may be null, only a LEFT JOIN keeps the row."
    )
    return Answer(message, urns_of([one, other]))


def _foreign_keys(case: Case, child: Asset, parent: Asset) -> Iterator[str]:
    parents = urns_of(case.snapshot.with_siblings(parent.urn))
    for member in case.snapshot.with_siblings(child.urn):
        for key in (key for key in member.foreign_keys if key.parent in parents):
            equal = zip(key.columns, key.parent_columns, strict=False)
            on = " AND ".join(f"{leaf(child.urn)}.{a} = {leaf(parent.urn)}.{b}" for a, b in equal)
            may_be_null = any((c := member.column(name)) and c.nullable for name in key.columns)
            yield f"`{on}`, with a LEFT JOIN since it may be null" if may_be_null else f"`{on}`"


def path(case: Case) -> Answer:
    platform, snapshot = QuestionStep.of(case.plan).platform, case.snapshot
    if platform:
        starts, ends = list(case.plan.datasets), []
        ends = [urn for urn, asset in snapshot.assets.items() if asset.platform == platform]
    else:
        starts, ends = ([asset.urn for asset in side] for side in _sides(case))
    found = _shortest(case, starts, ends) or _shortest(case, ends, starts)
    if not found:
        titles = listed([snapshot.assets[urn].title for urn in case.plan.datasets])
        what = f"lineage from {titles} to {platform}" if platform else f"lineage between {titles}"
        return Answer(nothing(case, what), case.plan.datasets)
    return Answer(" → ".join(asset.title for asset in found), urns_of(found))


def _shortest(case: Case, starts: list[str], ends: list[str]) -> list[Asset]:
    """Walk back from the nearest end, one hop nearer the start each time."""
    snapshot = case.snapshot
    members = [member for urn in starts for member in snapshot.with_siblings(urn)]
    reached = [*((0, snapshot.with_siblings(u)) for u in starts), *downstream_of(snapshot, members)]
    hops, group = next(
        ((h, g) for h, g in reached if h and not set(urns_of(g)).isdisjoint(ends)), (0, ())
    )
    found = list(group[:1])
    while hops:
        inputs = {urn for member in group for urn in member.inputs}
        nearer = ((h, g) for h, g in reached if h < hops and not inputs.isdisjoint(urns_of(g)))
        hops, group = next(nearer, (0, ()))
        found[:0] = group[:1]
    return found


def compare(case: Case) -> Answer:
    snapshot, (one, other) = case.snapshot, _pairs(case)[0]
    rows, readers = [], {}
    for asset, rest in ((one, other), (other, one)):
        members = snapshot.with_siblings(asset.urn)
        readers[asset.title] = len(downstream_of(snapshot, members))
        marks = sorted({label.name for member in members for label in member.labels})
        marks += ["deprecated"] if any(m.deprecation is not None for m in members) else []
        own = [column.name for column in asset.columns if not rest.column(column.name)]
        owners = owner_names(snapshot, asset.urn) or "none"
        rows.append((asset.title, owners, listed(marks, 6), str(readers[asset.title]), listed(own)))
    header = ("Table", "Owners", "Tags and terms", "Downstream", "Only its columns")
    most = max(readers, key=lambda title: readers[title])
    message = (
        f"More depends on {most}. Their owners, tags and columns are below."
        if len(set(readers.values())) > 1
        else f"As much depends on {one.title} as on {other.title}."
    )
    return Answer(message, urns_of([one, other]), table_of("Side by side", header, rows))


def _sides(case: Case) -> tuple[list[Asset], list[Asset]]:
    """Each name may have fitted copies of its table. The first name's come first."""
    assets = [case.snapshot.assets[urn] for urn in case.plan.datasets]
    if len(assets) < 2:
        raise InputError("that question is about two tables: name both")
    names = [(asset.name or leaf(asset.urn)).lower() for asset in assets]
    cut = next((place for place, name in enumerate(names) if name != names[0]), 1)
    return assets[:cut], assets[cut:]


def _pairs(case: Case) -> list[tuple[Asset, Asset]]:
    """Those on one platform first."""
    return sorted(product(*_sides(case)), key=lambda pair: pair[0].platform != pair[1].platform)
