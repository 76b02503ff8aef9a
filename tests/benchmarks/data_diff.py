"""The data diff of a model of 1,000,000 rows, beside running its two queries."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from agent_graph.executors.duckdb_executor import open_duckdb
from agent_graph.executors.warehouse import open_warehouse
from guards.dbt.files import read_projects
from guards.jobs.check.data.measure import count_differences
from guards.jobs.check.data.scratch import ScratchSides
from guards.jobs.check.data.warehouse import WarehouseSides
from guards.jobs.check.diff import Comparison, find_changes
from tests.benchmarks.measure import medians, ratio
from tests.support.postgres import run

ROWS = 1_000_000
MODEL = "model.shop.sales"
SEEDS = {
    "orders": "select n as id, n % 50000 as customer, 'status ' || n % 5 as status, "
    f"date '2024-01-01' + cast(n % 365 as int) as sold from generate_series(1, {ROWS}) t(n)",
    "payments": f"select n % {ROWS} + 1 as order_id, n % 997 as cents "
    f"from generate_series(1, {2 * ROWS}) t(n)",
}
SALES = """
    with paid as (
        select order_id, sum(cents) as cents, count(*) as payments
        from {{ ref('payments') }} group by order_id
    )
    select id, customer, status, sold, payments, CENTS as cents
    from {{ ref('orders') }} as orders left join paid on paid.order_id = orders.id
"""


def comparison(dialect):
    files = {
        "dbt_project.yml": "name: shop",
        "seeds/orders.csv": "id,customer,status,sold\n",
        "seeds/payments.csv": "order_id,cents\n",
        "models/a.yml": "models: [{name: sales, columns: [{name: id, data_tests: [unique]}]}]",
    }
    forms = ("cents", "least(cents, 1900)")
    sides = (files | {"models/sales.sql": SALES.replace("CENTS", form)} for form in forms)
    return Comparison(*read_projects(*sides), dialect)


def diff(sides, given):
    [counts] = count_differences(sides, given, find_changes(given))
    assert (counts.rows_after, list(counts.changed)) == (ROWS, ["cents"]), counts


def in_duckdb():
    given, seconds = comparison("duckdb"), []

    def timed(work):
        with TemporaryDirectory() as folder, open_duckdb(600, Path(folder)) as executor:
            sides = ScratchSides(executor, given, "duckdb", lambda seed, _: SEEDS[seed.name])
            for name in SEEDS:
                sides.rows(f"seed.shop.{name}", "base")
            started = time.process_time()
            work(sides)
            seconds.append(time.process_time() - started)

    whole, queries = medians(
        lambda: timed(lambda sides: diff(sides, given)),
        lambda: timed(lambda sides: [sides.rows(MODEL, side) for side in ("base", "head")]),
        rounds=3,
        clock=lambda: sum(seconds),
    )
    return ratio("data diff in DuckDB / building both sides", whole, queries, 2)


def in_postgres(url):
    given, tables = comparison("postgres"), {f"seed.shop.{name}": name for name in SEEDS}
    for name, query in SEEDS.items():
        run(url, f"create table {name} as {query}; analyze {name}")
    with open_warehouse(url, 600) as executor:
        sides = WarehouseSides(executor, given, tables, None)
        queries = [
            f"explain (analyze, timing off) select * from {sides.rows(MODEL, side)} as side"
            for side in ("base", "head")
        ]
        times = medians(
            lambda: diff(sides, given), lambda: list(map(executor.execute, queries)), rounds=3
        )
    run(url, f"drop table {', '.join(SEEDS)}")
    return ratio("data diff in PostgreSQL / running both queries", *times, 2)


def measure():
    yield in_duckdb()
    if url := os.environ.get("WARRANT_TEST_DATABASE_URL"):
        yield in_postgres(url)
