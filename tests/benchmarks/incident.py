"""Containing a large blast radius, and judging a large repair."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from agent_graph.adapters.repairs import RepairTrial, try_repairs
from agent_graph.config.settings import Settings
from agent_graph.runtime.service import Warrant
from guards.core.urns import dataset_urn
from guards.jobs.incident.rule import parse_rule
from tests.benchmarks.impact import NAMES, lineage
from tests.benchmarks.measure import Result, medians, ratio
from tests.support.incidents import contain
from tests.support.metadata import dataset, write_catalog
from tests.support.runs import change

TARGET = dataset_urn("snowflake", "shop.t0")
TYPES = {"id": "BIGINT", "amount": "DECIMAL(12,2)", "status": "VARCHAR", "day": "DATE"}
REPAIR = """select b.* replace (if(b.amount < 0, t.amount, b.amount) as amount)
from bad b left join trusted t using (id)"""


def measure_containment(folder):
    tables = lineage(10_000, 0.8)
    parts = [dataset(urn, dict.fromkeys(NAMES, "INT"), edges=edges) for urn, edges in tables]
    source = str(write_catalog(folder / "catalog.json", *parts))
    del parts
    with Warrant(Settings(home=folder / "home", catalog=(source,), planner="rules")) as warrant:
        report = warrant.approve(warrant.run(contain(TARGET, "amount")).run)
        assert (len(report.impact), report.decision_status) == (10_000, 0)
        times = medians(
            lambda: warrant.run(contain(TARGET, "amount")),
            lambda: warrant.run(change(TARGET, "amount")),
            rounds=3,
            clock=time.process_time,
        )
    yield ratio("containing 10,000 assets / their walk and reads", *times, 1.5)
    # DataHub's messages are limited to 5 MB by default, and Kafka's own to 1 MB.
    yield Result("its signed record, KiB", Path(report.warrant).stat().st_size / 1024, 1000)


def measure_repair(folder):
    rows = (
        "select i as id, {} as amount, 'paid' as status, date '2030-01-01' + (i % 365)::int as day"
    )
    amounts = {"trusted": "(i % 9973) / 4", "bad": "if(i % 100 = 0, -1, (i % 9973) / 4)"}
    files = {table: f"{table}.csv" for table in ("bad", "trusted")}
    for table, amount in amounts.items():
        duckdb.sql(f"{rows.format(amount)} from range(1000000) r(i)").write_csv(
            str(folder / files[table])
        )
    trial = RepairTrial(
        TYPES, ["amount"], (parse_rule("amount >= 0", "", list(TYPES)),), ["id"], 0.005
    )

    def judge():
        [candidate] = try_repairs(trial, folder, files, {"fix": REPAIR})["candidates"]
        assert (candidate["measures"]["failing"], candidate["measures"]["mismatched"]) == (
            10_000,
            0,
        )

    def read():
        with duckdb.connect(config={"threads": 1}) as connection:
            for table, name in files.items():
                connection.read_csv(str(folder / name)).create(table)

    times = medians(judge, read, rounds=3, clock=time.process_time)
    return ratio("judging a repair of 1,000,000 rows / reading them", *times, 10)


def measure():
    with TemporaryDirectory() as folder:
        yield measure_repair(Path(folder))
        yield from measure_containment(Path(folder))
