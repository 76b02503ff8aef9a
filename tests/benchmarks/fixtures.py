"""Three linked tables as CSV and Parquet: Warrant against Mimesis, Faker and DuckDB's own COPY."""

import csv
import resource
import time
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from faker import Faker
from mimesis import Generic

from agent_graph.adapters.fixture_files import write_rows
from guards.builders.fixtures import create_tables, specify
from guards.builders.fixtures.settings import FixtureSettings
from guards.core.snapshot import Asset, Column, Snapshot
from guards.core.urns import dataset_urn
from tests.benchmarks.measure import WARRANT, Result, medians, peak_mebibytes, ratio
from tests.support.metadata import dataset, write_catalog

TABLES = {
    "customers": {
        "customer_id": "BIGINT",
        "first_name": "TEXT",
        "last_name": "TEXT",
        "email": "TEXT",
        "phone": "TEXT",
        "city": "TEXT",
        "created_at": "TIMESTAMP",
    },
    "orders": {
        "order_id": "BIGINT",
        "customer_id": "BIGINT",
        "ordered_at": "TIMESTAMP",
        "status": "TEXT",
        "order_total": "DECIMAL(12,2)",
    },
    "order_items": {
        "order_id": "BIGINT",
        "line_no": "INTEGER",
        "product_name": "TEXT",
        "quantity": "INTEGER",
        "unit_price": "DECIMAL(10,2)",
        "ship_date": "DATE",
    },
}
ROWS = {"customers": 100_000, "orders": 300_000, "order_items": 600_000}
URNS = {name: dataset_urn("postgres", f"shop.{name}") for name in TABLES}
STATUSES = ("active", "pending", "completed", "cancelled")
YEARS = [datetime.fromisoformat(f"{year}-01-01") for year in (2023, 2024, 2025)]


def measure():
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "out")
        folder.mkdir()
        ready = duckdb.connect(config={"threads": 1})
        create_tables(ready, specification())
        ours, copy = medians(
            lambda: write_rows(specification(), folder),
            lambda: copy_tables(ready, folder),
            rounds=7,
            clock=time.process_time,
        )
        yield ratio("fixtures: 1,000,000 rows / DuckDB's COPY", ours, copy, 2)
        ours, mimesis, faker = medians(
            lambda: write_rows(specification(), folder),
            lambda: write_by_row(mimesis_values(), folder),
            lambda: write_by_row(faker_values(), folder),
            rounds=3,
            clock=time.process_time,
        )
        yield ratio("fixtures: Mimesis / Warrant", mimesis, ours, 8, at_least=True)
        yield ratio("fixtures: Faker / Warrant", faker, ours, 10, at_least=True)
        used = children_cpu()
        yield whole_command(Path(scratch), 1)
        name = "fixtures: the command with proofs / Mimesis"
        yield ratio(name, children_cpu() - used, mimesis, 0.25)
        yield whole_command(Path(scratch), 10)


def specification():
    assets = {
        urn: Asset(
            urn,
            name=name,
            platform="postgres",
            columns=tuple(Column(column, column, kind) for column, kind in TABLES[name].items()),
        )
        for name, urn in URNS.items()
    }
    settings = FixtureSettings(tables={name: {"rows": rows} for name, rows in ROWS.items()})
    return specify(Snapshot(assets), [URNS["order_items"]], settings=settings)


def copy_tables(connection, folder):
    for name in TABLES:
        connection.execute(f"COPY {name} TO '{folder / name}.csv'")
        connection.execute(f"COPY {name} TO '{folder / name}.parquet' (COMPRESSION zstd)")


def mimesis_values():
    fake = Generic(seed=1)
    return {
        "first_name": fake.person.first_name,
        "last_name": fake.person.last_name,
        "phone": fake.person.phone_number,
        "city": fake.address.city,
        "moment": lambda year: fake.datetime.datetime(YEARS[year].year, YEARS[year].year),
        "status": lambda: fake.random.choice(STATUSES),
        "product": fake.text.word,
        "number": fake.numeric.integer_number,
        "price": lambda: fake.finance.price(1, 700),
    }


def faker_values():
    fake = Faker(use_weighting=False)  # Its quick mode.
    fake.seed_instance(1)
    return {
        "first_name": fake.first_name,
        "last_name": fake.last_name,
        "phone": fake.phone_number,
        "city": fake.city,
        "moment": lambda year: fake.date_time_between_dates(YEARS[year], YEARS[year + 1]),
        "status": lambda: fake.random_element(STATUSES),
        "product": fake.word,
        "number": fake.random_int,
        "price": lambda: fake.random_int(100, 70_000) / 100,
    }


def write_by_row(make, folder):
    """The same columns and links, with no nulls. DuckDB turns each CSV file into Parquet."""
    number = make["number"]
    with (
        (folder / "customers.csv").open("w", newline="") as customers_file,
        (folder / "orders.csv").open("w", newline="") as orders_file,
        (folder / "order_items.csv").open("w", newline="") as items_file,
    ):
        customers, orders, items = map(csv.writer, (customers_file, orders_file, items_file))
        for key in range(ROWS["customers"]):
            first, last = make["first_name"](), make["last_name"]()
            email = f"{first}.{last}{key}@example.com".lower()
            person = (key, first, last, email, make["phone"](), make["city"]())
            customers.writerow((*person, make["moment"](0)))
        for key in range(ROWS["orders"]):
            ordered, total = make["moment"](1), 0
            for line in range(1, 2 + key % 3):
                quantity, price = number(1, 6), make["price"]()
                total += quantity * price
                shipped = ordered.date() + timedelta(days=number(1, 3))
                items.writerow((key, line, make["product"](), quantity, price, shipped))
            customer = number(0, ROWS["customers"] - 1)
            orders.writerow((key, customer, ordered, make["status"](), round(total, 2)))
    with duckdb.connect(config={"threads": 1}) as connection:
        for name, columns in TABLES.items():
            rows = f"read_csv('{folder / name}.csv', header = false, columns = {columns})"
            connection.execute(
                f"COPY (FROM {rows}) TO '{folder / name}.parquet' (COMPRESSION zstd)"
            )


def whole_command(scratch, millions):
    catalog = write_catalog(scratch / "shop.json", *(dataset(URNS[n], TABLES[n]) for n in TABLES))
    settings = scratch / "fixtures.toml"
    settings.write_text("".join(f"tables.{n}.rows = {r * millions}\n" for n, r in ROWS.items()))
    started, used = time.perf_counter(), children_cpu()
    peak = peak_mebibytes(
        *("env", f"WARRANT_HOME={scratch / 'home'}", WARRANT, "fixtures", "order_items"),
        *("--catalog", catalog, "--settings", settings, "--out", scratch / f"{millions}m"),
    )
    taken = f"{time.perf_counter() - started:.1f} s, {children_cpu() - used:.1f} s of CPU"
    name = f"fixtures: command with proofs, {millions},000,000 rows, MiB"
    return Result(name, peak, 512 if millions == 10 else None, detail=taken)


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
