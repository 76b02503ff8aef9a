"""Laws of the walk over random graphs, and a second opinion from a naive reference."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from guards.core.policy import ImpactPolicy
from guards.core.snapshot import Asset, Gap, Snapshot, Sql
from guards.impact import trace_impact
from tests.support.graphs import COLUMNS, as_snapshot, graphs, table
from tests.support.snapshots import snapshot

CLEAR, UNKNOWN, EXPOSED = range(3)
LEVELS = {"clear": CLEAR, "unknown": UNKNOWN, "exposed": EXPOSED}


def walk(evidence):
    return trace_impact(evidence, table(0), ["a"], ImpactPolicy())


def levels(evidence):
    return {entry.urn: LEVELS[entry.exposure] for entry in walk(evidence).assets}


def reference(nodes):
    """Recompute every node from scratch, over and over, straight from the documented rules."""
    reached = {0}
    columns = {(0, "a"): EXPOSED}
    rows = {}
    overall = {0: EXPOSED}
    for _ in range(4 * len(nodes) + 4):
        for number, node in nodes.items():
            if not reached & set(node.inputs):
                continue
            reached.add(number)
            affected = {n for n in node.inputs if overall.get(n)}
            feeding = {n for refs in node.feeds.values() for n, _ in refs}
            blind = node.kind == "broken" or (node.kind == "edges" and affected - feeding)
            rows[number] = max(
                *(rows.get(n, CLEAR) for n in node.inputs),
                *(columns.get(ref, CLEAR) for ref in node.filters),
                UNKNOWN if affected and blind else CLEAR,
            )
            for column, refs in node.feeds.items():
                unexplained = UNKNOWN if affected and node.kind == "edges" else CLEAR
                columns[number, column] = max(
                    (columns.get(r, CLEAR) for r in refs), default=unexplained
                )
            overall[number] = max(rows[number], *(columns[number, column] for column in COLUMNS))
    return {table(number): overall[number] for number in reached - {0}}


@given(graphs())
@settings(max_examples=250)
def test_the_walk_agrees_with_a_naive_reference(nodes):
    assert levels(as_snapshot(nodes)) == reference(nodes)


@given(graphs(), st.randoms(use_true_random=False))
def test_order_does_not_matter(nodes, random):
    def shuffled(items):
        return tuple(random.sample(list(items), len(items)))

    evidence = as_snapshot(nodes)
    reordered = (
        replace(a, inputs=shuffled(a.inputs), edges=shuffled(a.edges), columns=shuffled(a.columns))
        for a in shuffled(evidence.assets.values())
    )
    assert walk(snapshot(*reordered)) == walk(evidence)


LOSSES = {
    "unread": lambda a: (Asset(a.urn, inputs=a.inputs, presence="unread"), False),
    "no lineage and no SQL": lambda a: (replace(a, edges=(), sql=()), False),
    "no edges": lambda a: (replace(a, edges=()), False),
    "no schema": lambda a: (replace(a, columns=()), False),
    "SQL cut short": lambda a: (
        replace(a, sql=tuple(Sql(f"{s.text[:30]} ... [truncated") for s in a.sql)),
        False,
    ),
    "one column's edges": lambda a: (
        replace(a, edges=tuple(e for e in a.edges if e.column != "a")),
        False,
    ),
    "some edges, with a gap": lambda a: (replace(a, edges=a.edges[::2]), True),
}


@given(graphs(), st.data())
@settings(max_examples=250)
def test_less_evidence_never_clears_an_exposed_asset(nodes, data):
    whole = as_snapshot(nodes)
    assets, gaps = dict(whole.assets), []
    for number in data.draw(st.lists(st.sampled_from(sorted(nodes)), min_size=1, unique=True)):
        lose = LOSSES[data.draw(st.sampled_from(sorted(LOSSES)))]
        assets[table(number)], leaves_gap = lose(assets[table(number)])
        gaps += [Gap(table(number), "cut short")] * leaves_gap
    after = levels(Snapshot(assets, tuple(gaps)))
    assert all(after[each] != CLEAR for each, level in levels(whole).items() if level == EXPOSED)


@given(graphs())
def test_every_path_follows_real_edges_from_the_target(nodes):
    evidence = as_snapshot(nodes)
    for entry in walk(evidence).assets:
        assert (entry.path[0], entry.path[-1]) == (table(0), entry.urn)
        hops = zip(entry.path, entry.path[1:], strict=False)
        assert all(source in evidence.assets[consumer].inputs for source, consumer in hops)
