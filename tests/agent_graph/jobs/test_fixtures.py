"""The fixtures job, from a goal or a command to files on disk."""

import json
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import duckdb
import pytest

from agent_graph.adapters.dbt import dbt_build
from agent_graph.datahub.discovery import Discovery
from agent_graph.jobs import fixtures
from agent_graph.runtime.request import Request
from guards.core.urns import dataset_urn
from tests.support.metadata import SHOWCASE, aspect, assertion, dataset, needs_shared

ORDERS, CUSTOMERS, COUNTRIES, REPORT = (
    dataset_urn("postgres", f"shop.{name}")
    for name in ("orders", "customers", "countries", "report")
)
LAKE = dataset_urn("s3", "lake/orders")
SAMPLE = "jane.real@corp.test"


@pytest.fixture
def shop(catalog):
    profile = {
        "timestampMillis": 1,
        "fieldProfiles": [{"fieldPath": "email", "sampleValues": [SAMPLE]}],
    }
    return catalog(
        dataset(ORDERS, {"id": "INT", "customer_id": "INT", "mode": "TEXT"}, upstreams=[LAKE]),
        dataset(CUSTOMERS, {"id": "INT", "email": "TEXT", "country_id": "INT"}),
        dataset(COUNTRIES, {"id": "INT", "name": "TEXT"}),
        dataset(dataset_urn("postgres", "crm.customers"), {"id": "INT"}),
        dataset(REPORT, {"n": "INT"}, upstreams=[ORDERS]),
        dataset(LAKE, {"id": "int64"}),
        aspect(CUSTOMERS, "datasetProfile", profile),
        assertion(
            "urn:li:assertion:m", ORDERS, "mode", operator="IN", parameters={"value": '["x"]'}
        ),
    )


def run(warrant, *, settings=None, out=None, **plan):
    if settings is not None:
        Path("fixtures.toml").write_text(settings)
    inputs = {} if settings is None else {"settings": "fixtures.toml"}
    plan = {"job": "fixtures", "datasets": [ORDERS]} | plan
    return warrant.run(Request(plan=plan, inputs=inputs, out=out))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def test_the_command_writes_proves_replays_and_repeats_on_another_day(cli, shop, monkeypatch):
    command = ("fixtures", "postgres:orders", "--rows", 7, "--seed", 3, "--catalog", shop, "--json")
    report = cli(*command).json
    assert (report["outcome"], report["verdict"]) == ("pass", "verified")
    assert {check["state"] for check in report["checks"]} == {"pass"}
    assert "not anonymisation" in report["message"]
    assert report["sources"] == [ORDERS, CUSTOMERS, COUNTRIES]
    assert duckdb.execute("SELECT count(*) FROM 'fixtures/countries.parquet'").fetchall() == [(7,)]

    orders = json.loads(Path("fixtures/manifest.json").read_text())["details"]["tables"][0]
    rules = {rule["rule"]: (rule["source"], rule["inferred"]) for rule in orders["rules"]}
    assert rules["mode in (x)"] == ("assertion", False)
    assert rules["customer_id refers to customers.id"] == ("name", True)

    everything = [Path(report["trace"]).read_bytes(), *contents("fixtures").values()]
    assert not any(SAMPLE.encode() in content for content in everything)
    assert cli("replay", report["trace"]).status == 0

    monkeypatch.setenv("WARRANT_NOW", "2041-06-01T00:00:00Z")
    assert cli(*command, "--out", "later").status == 0
    assert contents("later") == contents("fixtures")

    assert cli("verify", "fixtures/manifest.json").status == 0
    Path("fixtures/orders.csv").write_text("id\n")
    assert cli("verify", "fixtures/manifest.json").status == 1


def test_settings_expansion_and_refusals(open_warrant, shop, monkeypatch):
    warrant = open_warrant(shop)

    report = run(
        warrant, expand="both", rows=4, settings="[tables.customers]\nrows = 2", out="wide"
    )
    made = {each["name"]: each["rows"] for each in report.details["tables"]}
    assert made == {"orders": 4, "report": 4, "s3_orders": 4, "customers": 2, "countries": 4}

    report = run(warrant, settings="tables.orders.columns.mode.unique = true")
    assert (report.verdict, report.exit_status) == ("rejected", 1)
    assert "`mode in (x)` (assertion)" in report.message

    report = run(warrant, settings="[tables.orders]\nrow = 2")
    assert report.outcome == "error"
    assert "`tables.orders.row`" in report.message

    write = fixtures.write_fixtures

    def write_an_orphan(specification, folder):
        files = write(specification, folder)
        with (folder / "orders.csv").open("a") as file:
            file.write("1,1,x\n")
        return files

    monkeypatch.setattr(fixtures, "write_fixtures", write_an_orphan)
    assert run(warrant).verdict == "rejected"
    assert not Path("fixtures").exists()


@pytest.mark.slow
@needs_shared
def test_the_showcase_gives_linked_tables_that_dbt_builds(open_warrant):
    goal = "Generate fixtures for the snowflake order_items table"
    report = open_warrant(SHOWCASE).run(Request(goal=goal))
    assert report.verdict == "verified"
    assert all("snowflake" in urn and ".order_entry." in urn for urn in report.sources)
    items, orders, customers, products = (
        f"read_csv('fixtures/{name}.csv', all_varchar = true)"
        for name in ("order_items", "orders", "customers", "products")
    )
    joined = (
        f"{items} JOIN {orders} USING (order_id) JOIN {customers} USING (customer_id) "
        f"JOIN {products} USING (product_id)"
    )
    assert duckdb.execute(f"SELECT count(*) FROM {joined}").fetchall() == [(25,)]
    modes = duckdb.execute(f"SELECT DISTINCT order_mode FROM {orders}").fetchall()
    assert {mode for (mode,) in modes} - {None} == {"online", "phone", "direct"}
    if find_spec("dbt"):
        assert dbt_build(Path("fixtures/dbt")).state == "pass"


def test_fixtures_are_not_verified_when_the_search_for_parents_is_cut_short(cli, shop, monkeypatch):
    search = Discovery.search

    def cut_short(*arguments, **options):
        return replace(search(*arguments, **options), total=501)

    monkeypatch.setattr(Discovery, "search", cut_short)
    report = cli("fixtures", ORDERS, "--catalog", shop, "--json").json
    assert (report["verdict"], report["artifacts"], report["warrant"]) == ("rejected", [], None)
    assert "of 501 possible parent tables were seen" in report["message"]
    assert not Path("fixtures").exists()
