"""A snapshot taken apart into facts, and put together again from some of them.

Which assets exist and which feed which is the background of a decision, and always stays.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from guards.core.case import AssetImpact, Case
from guards.core.snapshot import Asset, Snapshot
from guards.core.urns import name_of
from guards.core.words import counted, listed
from guards.jobs.change.step import ChangeStep

_LISTS = ("edges", "sql", "texts", "labels", "incidents", "queries", "owners", "assertions")


@dataclass(frozen=True, slots=True, eq=False)
class Fact:
    subject: str
    field: str
    """The field of the asset, or of the snapshot, that holds `values`."""
    values: tuple[Any, ...]
    text: str


def targets_of(case: Case) -> set[str]:
    return {member.urn for urn in case.plan.datasets for member in case.snapshot.with_siblings(urn)}


def columns_of(case: Case) -> set[str]:
    """The columns that the step names, in lower case."""
    step = ChangeStep.of(case.plan)
    return {name.lower() for name in (step.column, *(c.column for c in step.changes)) if name}


def facts_of(case: Case, impact: Sequence[AssetImpact]) -> list[Fact]:
    """`impact` has the columns that the decision found affected, whose edges are told apart."""
    snapshot, targets = case.snapshot, targets_of(case)
    affected = {entry.urn: {column.lower() for column in entry.columns} for entry in impact}
    affected |= dict.fromkeys(targets, columns_of(case))
    facts = [Fact(gap.subject, "gaps", (gap,), gap.message) for gap in snapshot.gaps]
    for urn, asset in snapshot.assets.items():
        facts += _lineage_facts(asset, affected, is_target=urn in targets)
        facts += _governance_facts(asset)
        if urn in targets and (at := snapshot.ingested_at.get(urn)):
            facts.append(
                Fact(urn, "ingested_at", (at,), f"was ingested at {at:%Y-%m-%d %H:%M} UTC")
            )
    return facts


def with_only(snapshot: Snapshot, targets: Collection[str], facts: Sequence[Fact]) -> Snapshot:
    held: defaultdict[str, defaultdict[str, tuple[Any, ...]]] = defaultdict(
        lambda: defaultdict(tuple)
    )
    for fact in facts:
        held[fact.subject][fact.field] += fact.values
    return Snapshot(
        assets={
            urn: _asset_with(asset, held.get(urn, {}), is_target=urn in targets)
            for urn, asset in snapshot.assets.items()
        },
        gaps=tuple(fact.values[0] for fact in facts if fact.field == "gaps"),
        ingested_at={fact.subject: fact.values[0] for fact in facts if fact.field == "ingested_at"},
    )


def around(snapshot: Snapshot, urn: str, impact: Sequence[AssetImpact]) -> Snapshot:
    """Keep only what can bear on one asset: itself, what leads to it, and their inputs."""
    downstream = {entry.urn for entry in impact}
    kept, pending = set(), [urn]
    while pending:
        for asset in snapshot.with_siblings(pending.pop()):
            if asset.urn not in kept:
                kept.add(asset.urn)
                passes_on = asset.urn in downstream or asset.presence != "live"
                pending += (each for each in asset.inputs if passes_on and each in snapshot.assets)
    return replace(snapshot, assets={u: a for u, a in snapshot.assets.items() if u in kept})


def _lineage_facts(
    asset: Asset, affected: Mapping[str, Collection[str]], *, is_target: bool
) -> Iterator[Fact]:
    others = []
    for edge in asset.edges:
        if edge.source_column.lower() in affected.get(edge.source, ()):
            source = f"{name_of(edge.source).rpartition('.')[2]}.{edge.source_column}"
            text = f"takes {edge.column} from {source}" if edge.column else f"reads {source}"
            yield Fact(asset.urn, "edges", (edge,), text)
        else:
            others.append(edge)
    if others:
        text = f"has {counted(len(others), 'column edge')} from unaffected columns"
        yield Fact(asset.urn, "edges", tuple(others), text)
    for sql in asset.sql:
        yield Fact(
            asset.urn, "sql", (sql,), "has this SQL: " + " ".join(sql.text.split())[:60] + "…"
        )
    yield from (Fact(asset.urn, "texts", (each,), f"has {each.place}") for each in asset.texts)
    if asset.columns and not is_target:
        yield Fact(
            asset.urn,
            "columns",
            asset.columns,
            f"has a schema of {counted(len(asset.columns), 'column')}",
        )


def _governance_facts(asset: Asset) -> Iterator[Fact]:
    urn = asset.urn
    yield from (Fact(urn, "labels", (each,), f"is marked {each.name}") for each in asset.labels)
    for column in asset.columns:
        for label in column.labels:
            yield Fact(
                urn,
                "column_labels",
                ((column.name, label),),
                f"has {column.name} marked {label.name}",
            )
    yield from (
        Fact(urn, "incidents", (i,), f"has the incident {i.title}") for i in asset.incidents
    )
    yield from (
        Fact(urn, "queries", (q,), f"is queried by {q.name or q.urn}") for q in asset.queries
    )
    if asset.owners:
        yield Fact(
            urn, "owners", asset.owners, f"is owned by {listed([o.name for o in asset.owners])}"
        )
    if asset.assertions:
        yield Fact(
            urn,
            "assertions",
            asset.assertions,
            f"has {counted(len(asset.assertions), 'assertion')}",
        )
    if asset.description:
        yield Fact(urn, "description", (asset.description,), "has a description")


def _asset_with(asset: Asset, held: Mapping[str, tuple[Any, ...]], *, is_target: bool) -> Asset:
    columns = asset.columns if is_target else held.get("columns", ())
    labels = held.get("column_labels", ())
    lists: dict[str, Any] = {name: held.get(name, ()) for name in _LISTS}
    return replace(
        asset,
        description="".join(held.get("description", ())),
        columns=tuple(
            replace(column, labels=tuple(label for name, label in labels if name == column.name))
            if column.labels
            else column
            for column in columns
        ),
        **lists,
    )
