"""The impact walk in memory."""

import gc
import random
import sys
import time
from collections import defaultdict, deque

from guards.core.policy import ImpactPolicy
from guards.core.snapshot import Asset, Column, ColumnEdge, Snapshot
from guards.core.urns import dataset_urn
from guards.impact import trace_impact
from tests.benchmarks.measure import Result, medians, peak_mebibytes, ratio

NAMES = ("id", "amount", "note")


def lineage(count, carried):
    """Yield (URN, edges) for tables with one or two earlier parents and an edge into each column.

    `carried` is the chance that a table's `amount` comes from its parent's `amount`.
    """
    draw = random.Random(1)
    urns = [dataset_urn("snowflake", f"shop.t{number}") for number in range(count + 1)]
    yield urns[0], []
    for number in range(1, count + 1):
        first, second = urns[draw.randrange(number)], urns[draw.randrange(number)]
        source = "amount" if draw.random() < carried else "id"
        other = second if draw.random() < 0.5 else first
        yield (
            urns[number],
            [(first, "id", "id"), (first, source, "amount"), (other, "note", "note")],
        )


def in_memory(count, carried):
    columns = tuple(Column(name, name, "INT") for name in NAMES)
    return Snapshot(
        {
            urn: Asset(
                urn,
                name=f"t{number}",
                platform="snowflake",
                columns=columns,
                inputs=tuple(sorted({edge[0] for edge in edges})),
                edges=tuple(ColumnEdge(*edge) for edge in edges),
            )
            for number, (urn, edges) in enumerate(lineage(count, carried))
        }
    )


def breadth_first(snapshot, target):
    consumers = defaultdict(list)
    for asset in snapshot.assets.values():
        for source in asset.inputs:
            consumers[source].append(asset.urn)
    parents, queue = {target: None}, deque([target])
    while queue:
        source = queue.popleft()
        for urn in consumers[source]:
            if urn not in parents:
                parents[urn] = source
                queue.append(urn)
    return parents


def walk(snapshot):
    impact = trace_impact(snapshot, next(iter(snapshot.assets)), ["amount"], ImpactPolicy())
    assert len(impact.assets) == len(snapshot.assets) - 1
    return impact


def measure_walk(carried, goal):
    snapshot = in_memory(100_000, carried)
    exposed = sum(entry.exposure == "exposed" for entry in walk(snapshot).assets)
    target = next(iter(snapshot.assets))
    # Collecting before each, so that neither pays for the garbage of the other.
    actions = (
        gc.collect,
        lambda: walk(snapshot),
        gc.collect,
        lambda: breadth_first(snapshot, target),
    )
    name = f"impact of 100,000 assets, {exposed:,} exposed / plain walk"
    return ratio(name, *medians(*actions, clock=time.process_time)[1::2], goal)


def measure():
    yield measure_walk(0.8, 5)
    yield measure_walk(1, None)
    peak = peak_mebibytes(sys.executable, "-m", __name__)
    yield Result("impact of 100,000 assets, all exposed, peak MiB", peak, 300)


if __name__ == "__main__":
    walk(in_memory(100_000, 1))
