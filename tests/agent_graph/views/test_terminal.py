import re

import pytest

from agent_graph.views.phrases import short_names
from guards.core.urns import dataset_urn


@pytest.mark.parametrize("goal", ["drop orders.coupon", "orders.order_total went negative"])
def test_a_report_leads_with_the_next_step_and_its_totals_agree_with_its_lists(cli, goal):
    said = cli("run", goal, "--catalog", "demo").stdout
    _, total, next_step = said.splitlines()[:3]
    assert next_step.startswith("Next: ")
    assert int(total.split()[0]) == sum(map(int, re.findall(r"^\S.* \((\d+)\)$", said, re.M)))
    assert "raw_orders" in said
    assert not ("dbt raw_orders" in said and "snowflake raw_orders" in said)


def test_a_name_is_short_only_where_no_other_table_shares_it():
    urns = [dataset_urn("trino", name) for name in ("eu.shop.a", "us.shop.a", "eu.shop.b")]
    assert list(map(short_names(urns), urns)) == [
        "trino:eu.shop.a",
        "trino:us.shop.a",
        "trino:shop.b",
    ]
