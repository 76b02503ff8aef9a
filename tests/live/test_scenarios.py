"""The same commands against any DataHub; by default, a `warrant catalog serve` process."""

import csv
from pathlib import Path

import pytest

from guards.records.writeback.marks import PASSPORT, QUARANTINE, TAG_PREFIX
from tests.live.shop import DESCRIPTION, eventually


@pytest.fixture
def warrant(cli, shop):
    def run(*arguments, status=0):
        done = cli(*arguments, "--json")
        shop.adopt({"writes": []} | done.json)
        assert (done.status, done.json.get("gaps", [])) == (status, []), done.json["message"]
        return done.json

    return run


def written(report, kind):
    return [write["urn"] for write in report["writes"] if write["kind"] == kind]


def states(report):
    return {write["state"] for write in report["writes"]}


def test_questions_and_fixtures_find_a_table_by_its_name(warrant, shop):
    table = f"{shop.namespace}_orders"
    answer = warrant("run", f"who owns {table}?")
    assert (answer["origin"], answer["plan"]["datasets"]) == ("live", [shop.orders])
    assert f"{shop.namespace}_team" in answer["message"]

    assert warrant("fixtures", table, "--rows", 20, "--out", "rows")["verdict"] == "verified"
    path = Path("rows", f"{table}.csv")
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines()))
    assert (list(rows[0]), len({row["id"] for row in rows})) == (["id", "amount", "note"], 20)


def test_a_change_is_judged_approved_once_verified_and_undone(warrant, shop):
    blocked = warrant("change", "drop", shop.orders, "amount", status=1)
    exposures = {each["urn"]: each["exposure"] for each in blocked["impact"]}
    assert exposures == {shop.revenue: "exposed", shop.chart: "exposed", shop.shipments: "clear"}

    run = warrant("change", "drop", shop.orders, "note")["run"]
    assert shop.tags(shop.orders) == set()
    approved = warrant("approve", run)
    assert "applied" in states(approved)
    assert states(warrant("approve", run)) == {"skipped"}

    [document] = written(approved, "document")
    assert shop.tags(shop.orders) == {f"{TAG_PREFIX}Change-Approved"}
    assert shop.aspect(document, "documentInfo")["relatedAssets"] == [{"asset": shop.orders}]
    properties = shop.aspect(shop.orders, "structuredProperties")["properties"]
    assert PASSPORT in {each["propertyUrn"] for each in properties}
    description = shop.aspect(shop.orders, "editableDatasetProperties")["description"]
    assert description.startswith(f"{DESCRIPTION}\n\n**Warrant**")
    warrant("verify", document)
    warrant("replay", approved["trace"])

    warrant("undo", run)
    assert shop.tags(shop.orders) == set()
    warrant("verify", document, status=1)


def test_a_lease_holds_until_a_column_that_it_uses_changes(warrant, shop):
    Path("total.sql").write_text(f"select sum(amount) from {shop.namespace}_orders")
    warrant("lease", "take", "total.sql")
    shop.retype("note", "VARCHAR(80)")
    assert warrant("lease", "verify")["verdict"] == "valid"
    shop.retype("amount", "TEXT")
    assert warrant("lease", "verify", status=1)["verdict"] == "regenerate_required"


def test_an_incident_is_raised_read_back_verified_and_undone(warrant, shop):
    rule = ("--rule", "amount >= 0")
    run = warrant("incident", "contain", shop.orders, "amount", *rule, status=1)["run"]
    approved = warrant("approve", run)
    assert TAG_PREFIX + QUARANTINE in shop.tags(shop.revenue)
    assert shop.tags(shop.shipments) == set()
    assert shop.open_incidents(shop.orders) & set(written(approved, "incident"))
    warrant("verify", *written(approved, "document"))

    warrant("undo", run)
    assert shop.tags(shop.revenue) == set()

    def is_resolved():
        assert shop.open_incidents(shop.orders) == set()

    eventually(is_resolved)
