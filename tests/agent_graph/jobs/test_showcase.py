"""The walk on DataHub's own showcase catalog, whose lineage real connectors wrote."""

from collections import Counter

import pytest

from tests.support.metadata import SHOWCASE, needs_shared
from tests.support.runs import change

EXPOSED_CLEAR_UNKNOWN = {
    ("snowflake:customers", "cust_email"): (12, 20, 5),
    ("snowflake:customers", "suggestions"): (1, 36, 0),
    ("snowflake:orders", "billing_address_id"): (37, 0, 0),
    ("snowflake:orders", "order_total"): (18, 14, 5),
    ("postgres:customers", "cust_email"): (16, 20, 5),
}


@needs_shared
@pytest.mark.slow
def test_each_column_reaches_what_it_should_with_no_gap(open_warrant):
    warrant, found = open_warrant(SHOWCASE), {}
    for table, column in EXPOSED_CLEAR_UNKNOWN:
        report = warrant.run(change(table, column))
        assert report.gaps == ()
        counts = Counter(entry.exposure for entry in report.impact)
        found[table, column] = (counts["exposed"], counts["clear"], counts["unknown"])
    assert found == EXPOSED_CLEAR_UNKNOWN
