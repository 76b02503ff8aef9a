"""What feeds an asset or a column, and what reads it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from guards.core.case import Case
from guards.core.snapshot import Asset, Snapshot
from guards.core.words import counted, listed
from guards.impact import trace_impact
from guards.jobs.question.answer import Answer, logical_tables, owner_names, table_of, urns_of
from guards.jobs.question.step import QuestionStep

Reached = tuple[int, tuple[Asset, ...]]
"""A table with its siblings, after how many hops."""


def upstream(case: Case) -> Answer:
    whole = _table_answer(case, "upstream")
    if (column := QuestionStep.of(case.plan).column) is None:
        return whole
    snapshot, target = case.snapshot, case.plan.datasets[0]
    subject = f"{column} in {snapshot.assets[target].title}"
    origins = column_origins(snapshot, target, column)
    if not origins:
        message = f"No column lineage was found for {subject}, so this is for the whole table."
        return Answer(f"{message} {whole.message}", whole.sources, whole.tables)
    direct = [f"{name} in {asset.title}" for hops, asset, name in origins if hops == origins[0][0]]
    rows = ((str(hops), asset.title, name) for hops, asset, name in origins)
    return Answer(
        f"{subject} comes from {listed(direct)}.",
        urns_of([snapshot.assets[target], *(asset for _, asset, _ in origins)]),
        table_of("Upstream columns", ("Hops", "Asset", "Column"), rows),
    )


def downstream(case: Case) -> Answer:
    if (column := QuestionStep.of(case.plan).column) is not None:
        return _column_readers(case, column)
    return _table_answer(case, "downstream")


def upstream_of(snapshot: Snapshot, start: Sequence[Asset]) -> list[Reached]:
    return _by_hops(snapshot, start, {urn: asset.inputs for urn, asset in snapshot.assets.items()})


def downstream_of(snapshot: Snapshot, start: Sequence[Asset]) -> list[Reached]:
    consumers: defaultdict[str, list[str]] = defaultdict(list)
    for urn, asset in snapshot.assets.items():
        for source in asset.inputs:
            consumers[source].append(urn)
    return _by_hops(snapshot, start, consumers)


def _table_answer(case: Case, side: str) -> Answer:
    snapshot, platform = case.snapshot, QuestionStep.of(case.plan).platform
    members = snapshot.with_siblings(case.plan.datasets[0])
    found = (upstream_of if side == "upstream" else downstream_of)(snapshot, members)
    if platform:
        found = [each for each in found if any(m.platform == platform for m in each[1])]
    title = members[0].title
    where = f"on {platform} {side}" if platform else side
    if not found:
        message = f"The catalog records nothing {where} of {title}."
        if snapshot.gaps:
            message = f"The evidence is incomplete, so it is not known what is {side} of {title}."
        return Answer(message, urns_of(members))
    direct = listed([group[0].title for hops, group in found if hops == found[0][0]])
    verb = "is fed by" if side == "upstream" else "is read by"
    count = f"{'at least ' if snapshot.gaps else ''}{counted(len(found), 'asset')}"
    rows = ((str(hops), g[0].title, owner_names(snapshot, g[0].urn)) for hops, g in found)
    return Answer(
        f"{title} {verb} {direct}, with {count} {where} in all.",
        urns_of([*members, *(member for _, group in found for member in group)]),
        table_of(side.capitalize(), ("Hops", "Asset", "Owners"), rows),
    )


def _by_hops(
    snapshot: Snapshot, start: Sequence[Asset], links: Mapping[str, Sequence[str]]
) -> list[Reached]:
    """Breadth first over logical tables. A deleted asset is walked through, and not listed."""
    seen = set(urns_of(start))
    frontier, hops = set(seen), 0
    found: list[Reached] = []
    while frontier:
        hops += 1
        linked = {other for urn in frontier for other in links.get(urn, ())}
        linked = (linked - seen) & snapshot.assets.keys()
        frontier = {m.urn for urn in linked for m in snapshot.with_siblings(urn)} - seen
        found += ((hops, group) for group in logical_tables(snapshot, frontier))
        seen |= frontier
    return found


def column_origins(snapshot: Snapshot, urn: str, column: str) -> list[tuple[int, Asset, str]]:
    seen = {(member.urn, column.lower()) for member in snapshot.with_siblings(urn)}
    frontier, hops = sorted(seen), 0
    found = []
    while frontier:
        hops += 1
        edges = [
            edge
            for holder, name in frontier
            for edge in snapshot.assets[holder].edges
            if edge.column.lower() == name and edge.source in snapshot.assets
        ]
        frontier = []
        for edge in sorted(edges):
            members = snapshot.with_siblings(edge.source)
            keys = [(member.urn, edge.source_column.lower()) for member in members]
            if keys[0] not in seen:
                shown = min(members, key=lambda member: member.platform == "dbt")
                found.append((hops, shown, edge.source_column))
                frontier += keys
                seen.update(keys)
    return found


def _column_readers(case: Case, column: str) -> Answer:
    snapshot, target = case.snapshot, case.plan.datasets[0]
    impact = trace_impact(snapshot, target, [column], case.policy.impact)
    exposed, unknown = impact.consumers("exposed"), impact.consumers("unknown")
    members = snapshot.with_siblings(target)
    queries = {query.urn for member in members for query in member.queries}
    subject = f"{column} in {members[0].title}"
    if exposed:
        count = f"{'at least ' if snapshot.gaps else ''}{counted(len(exposed), 'asset')}"
        message = f"{subject} reaches {count}: {listed([entry.name for entry in exposed])}."
    elif unknown or snapshot.gaps:
        message = f"It is not known whether anything reads {subject}."
    else:
        message = f"No downstream asset in the catalog reads {subject}."
    if unknown:
        message += f" For {counted(len(unknown), 'downstream asset')}, the catalog cannot tell."
    if queries:
        message += f" The table is also seen in {counted(len(queries), 'query', 'queries')}."
    entries = [*exposed, *unknown]
    rows = (
        (entry.name, entry.exposure, entry.reason, ", ".join(entry.owners)) for entry in entries
    )
    return Answer(
        message,
        (*urns_of(members), *(entry.urn for entry in entries)),
        table_of("Downstream", ("Asset", "Exposure", "Why", "Owners"), rows),
    )
