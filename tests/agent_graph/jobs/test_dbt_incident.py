"""An incident from containment to release, with dbt's artifacts as the only catalog."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from agent_graph.adapters.output import write_texts
from agent_graph.datahub.records import protections
from agent_graph.local_catalog.journal import Journal
from agent_graph.local_catalog.proposals import propose
from agent_graph.local_catalog.store import Store
from guards.core.errors import InputError
from guards.core.urns import dataset_urn
from tests.support.holds import repaired
from tests.support.incidents import contain

MODEL, PRICE_TEST = "model.shop.sales", "test.shop.not_null_sales_price.1"
TABLE, NODE = dataset_urn("duckdb", "main.sales"), dataset_urn("dbt", "main.sales")


def not_null(column):
    return {
        "resource_type": "test",
        "name": f"not_null_sales_{column}",
        "package_name": "shop",
        "column_name": column,
        "attached_node": MODEL,
        "depends_on": {"nodes": [MODEL]},
        "test_metadata": {"name": "not_null", "kwargs": {"model": "{{ ref('sales') }}"}},
    }


@pytest.fixture
def target(tmp_path):
    model = {"resource_type": "model", "name": "sales", "package_name": "shop", "schema": "main"}
    model |= {"language": "sql", "raw_code": "select 1 as id, 2 as price"}
    tests = {PRICE_TEST: not_null("price"), "test.shop.not_null_sales_id.2": not_null("id")}
    metadata = {"dbt_schema_version": "/manifest/v12.json", "adapter_type": "duckdb"}
    columns = {name: {"name": name, "type": "INTEGER"} for name in ("id", "price")}
    documents = {
        "manifest.json": {"metadata": metadata, "nodes": {MODEL: model} | tests},
        "catalog.json": {"nodes": {MODEL: {"columns": columns}}},
    }
    write_texts(tmp_path / "target", {name: json.dumps(each) for name, each in documents.items()})
    return tmp_path / "target"


def dbt_ran(command, status, hour):
    results = {
        "metadata": {"dbt_version": "1.9.0", "generated_at": f"2030-01-01T{hour}:00:00.5Z"},
        "args": {"which": command},
        "results": [{"unique_id": PRICE_TEST, "status": status}],
    }
    Path("target/run_results.json").write_text(json.dumps(results))


def hold(warrant, table=TABLE):
    return warrant.approve(warrant.run(contain(table, "price", "price >= 0")).run)


def test_a_later_pass_of_the_failed_columns_test_earns_the_release(target, open_warrant):
    warrant = open_warrant(target)
    dbt_ran("build", "pass", 10)
    hold(warrant)
    proved = repaired(warrant, "last", "price")
    assert (proved.verdict, "`dbt build`" in proved.next_step) == ("verified", True)
    assert "has not run since the incident" in proved.message
    warrant.approve(proved.run)
    assert warrant.holds(TABLE).answer == "held"

    dbt_ran("build", "pass", 11)
    Path("fix.sql").write_text("select id, price from trusted")
    again = warrant.recover(
        "last", bad="bad.csv", trusted="good.csv", repairs=["fix.sql"], key=["id"]
    )
    warrant.approve(again.run)
    assert warrant.holds(TABLE).answer == "not_held"
    with warrant.reading() as context:
        assert len(protections(context.gms, [TABLE, NODE])) == 1


@pytest.mark.parametrize(
    ("command", "status", "results"),
    [
        ("test", "pass", ["SUCCESS"]),
        ("build", "fail", ["FAILURE"]),
        ("build", "warn", ["FAILURE"]),
        ("build", "error", ["ERROR"]),
        ("build", "skipped", []),
        ("generate", "success", []),
    ],
)
def test_only_a_test_that_ran_has_a_result(target, tmp_path, command, status, results):
    dbt_ran(command, status, 10)
    with closing(Store([str(target)], tmp_path)) as store, store.reading() as catalog:
        runs = catalog.runs.get(f"urn:li:assertion:{PRICE_TEST}", {})
        assert [run["result"]["type"] for run in runs.values()] == results


@pytest.mark.parametrize("text", ["", "[]", '{"args": {"which": "build"}, "results": [1]}'])
def test_damaged_results_are_named(target, tmp_path, text):
    (target / "run_results.json").write_text(text)
    with pytest.raises(InputError, match=r"run_results\.json.*run `dbt build` again"):
        Store([str(target)], tmp_path)


def test_the_folder_and_its_manifest_have_the_same_holds(target, open_warrant):
    hold(open_warrant(target))
    assert open_warrant(target / "manifest.json").holds(TABLE).answer == "held"


@pytest.mark.parametrize("opened", ["", "manifest.json"])
def test_writes_kept_under_each_spelling_are_joined_and_the_later_holds(target, tmp_path, opened):
    written = {
        target: [(TABLE, "early", 1), (NODE, "late", 4)],
        target / "manifest.json": [(NODE, "early", 2), (TABLE, "late", 3)],
    }
    aspect = "editableDatasetProperties"
    for name, writes in written.items():
        with closing(Journal(tmp_path, str(name))) as journal:
            for urn, text, time in writes:
                write = propose(urn, aspect, "UPSERT", {"description": text}, {})
                journal.append(write._replace(observed=time), 1)
    for _ in range(2):
        with closing(Store([str(target / opened)], tmp_path)) as store, store.reading() as catalog:
            found = [catalog.aspect(urn, aspect)["description"] for urn in (TABLE, NODE)]
            assert found == ["late", "late"]


@pytest.mark.parametrize(("first", "second"), [(TABLE, NODE), (NODE, TABLE)])
def test_siblings_share_one_hold(target, open_warrant, first, second):
    warrant = open_warrant(target)
    hold(warrant, first)
    assert hold(warrant, second).decision_status == 0
    assert [each.tables for each in warrant.holds(None).holds] == [(first,)]
