"""The picture's laws, on random lineage with cycles and at the sizes where it folds."""

from datetime import UTC, datetime
from itertools import combinations

import pytest
from hypothesis import given

from agent_graph.views.run_page.boxes import boxes_of
from agent_graph.views.run_page.layout import BOX_HEIGHT, BOX_WIDTH, lay_out
from guards.core.case import Case
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.impact import trace_impact
from tests.benchmarks.impact import in_memory
from tests.support.graphs import as_snapshot, graphs, table
from tests.support.snapshots import asset, snapshot


def drawn(evidence, target, column):
    plan = Plan(job="change", datasets=(target,), column=column, operation="drop")
    case = Case(plan, evidence, Policy(), datetime(2030, 1, 1, tzinfo=UTC))
    impact = trace_impact(evidence, target, [column], case.policy.impact).assets
    boxes = boxes_of(impact, case)
    picture = lay_out(boxes)
    held = sorted((entry.urn, box.state) for box in boxes for entry in box.entries)
    assert held == sorted((entry.urn, entry.exposure) for entry in impact)
    assert all(link.source.column < link.target.column for link in picture.links)
    for x, y in picture.corners.values():
        assert 0 <= x <= picture.width - BOX_WIDTH
        assert 0 <= y <= picture.height - BOX_HEIGHT
    for (x, y), (other_x, other_y) in combinations(picture.corners.values(), 2):
        assert abs(x - other_x) > BOX_WIDTH or abs(y - other_y) > BOX_HEIGHT
    return picture


@given(graphs())
def test_every_asset_is_drawn_once_in_its_state_and_clear_of_the_others(nodes):
    picture = drawn(as_snapshot(nodes), table(0), "a")
    assert all(box.inputs or box.state == "source" for box in picture.corners)


@pytest.mark.parametrize("count", [40, 59, 60, 1000, 10_000])
def test_the_picture_stays_small(count):
    evidence = in_memory(count, 0.8)
    picture = drawn(evidence, next(iter(evidence.assets)), "amount")
    assert len(picture.corners) <= 60
    assert picture.height < 1500


@pytest.mark.parametrize(("parent", "boxes"), [(lambda n: 0, 10), (lambda n: n - 1, 41)])
def test_a_wide_fan_folds_and_a_long_chain_stands_up(parent, boxes):
    tables = (asset(table(n), "a", edges=[(table(parent(n)), "a", "a")]) for n in range(1, 41))
    picture = drawn(snapshot(asset(table(0), "a"), *tables), table(0), "a")
    assert (len(picture.corners), picture.width < 500) == (boxes, True)
