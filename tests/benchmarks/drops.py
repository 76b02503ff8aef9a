"""How often the verdict on a drop differs from what PostgreSQL does, on a schema that you load.

WARRANT_TEST_SAMPLE_URL names a copy of a database, and WARRANT_TEST_SAMPLE_CATALOG the file that
DataHub's connector wrote for it. Each drop is rolled back.
"""

import os
import random
from tempfile import TemporaryDirectory

from agent_graph.config.settings import Settings
from agent_graph.runtime.service import Warrant
from tests.benchmarks.measure import Result
from tests.support.drops import columns_of, compare

MOST_COLUMNS = 300


def measure():
    address = os.environ.get("WARRANT_TEST_SAMPLE_URL")
    if not address:
        print("drops: skipped, since WARRANT_TEST_SAMPLE_URL is not set")
        return
    columns = columns_of(address)
    columns = random.Random(0).sample(columns, min(len(columns), MOST_COLUMNS))
    catalog = (os.environ["WARRANT_TEST_SAMPLE_CATALOG"],)
    with (
        TemporaryDirectory() as home,
        Warrant(Settings(home=home, catalog=catalog, warehouse_url=address)) as warrant,
    ):
        tally = compare(warrant, address, columns)
    yield Result("drops: columns", len(columns), detail=str(dict(tally.pairs)))
    for name, found in (("false passes", tally.false_passes), ("harm unblocked", tally.unblocked)):
        yield Result(f"drops: {name}", len(found), 0, detail=str(found))
    share = 100 * len(tally.needless) / len(columns)
    yield Result("drops: % needlessly stopped", share, 3, detail=str(tally.needless))
