import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import httpx
import pytest
import respx
from standardwebhooks import Webhook

from agent_graph.runtime.replay import replay
from agent_graph.runtime.request import Request
from guards.core.canonical import sha256
from guards.core.urns import dataset_urn
from tests.support import metadata as m
from tests.support.incidents import actions, assertion_event, contain

ORDERS, MART = dataset_urn("duckdb", "wh.main.fct_orders"), dataset_urn("duckdb", "wh.main.mart")
CHECK = "urn:li:assertion:range"
RANGE = {"operator": "GREATER_THAN_OR_EQUAL_TO", "parameters": {"value": "0"}}
SHOP = [
    *m.dataset(ORDERS, {"id": "INT", "amount": "INT"}),
    *m.dataset(MART, {"total": "INT"}, edges=[(ORDERS, "amount", "total")]),
    *m.assertion(CHECK, ORDERS, "amount", **RANGE),
]
SECRET = "whsec_" + "c2VjcmV0" * 4


@pytest.fixture
def receive(cli, catalog, tmp_path):
    source = catalog(SHOP)

    def run(event, *more):
        (tmp_path / "event.json").write_text(json.dumps(event))
        layers = [part for each in (source, *more) for part in ("--catalog", each)]
        return cli("incident", "contain", "--event", "event.json", *layers, "--json")

    return run


def incident_of(report):
    return next(write["urn"] for write in report["writes"] if write["kind"] == "incident")


def test_on_the_demo_one_branch_stops_its_staging_is_monitored_and_another_continues(open_warrant):
    goal = "order_total went negative in orders, what must stop?"
    report = open_warrant("demo").run(Request(goal=goal, out="held"))
    found = actions(report)
    assert [found[f"dbt {name}"] for name in ("fct_revenue", "stg_orders", "fct_shipments")] == [
        "quarantine",
        "monitor",
        "continue",
    ]
    plan = json.loads(Path("held/hold_plan.json").read_text())
    assert (plan["default"], len(plan["allow"] + plan["hold"])) == ("hold", len(report.impact))
    assert replay(Path(report.trace)).artifacts == report.artifacts


@m.needs_shared
def test_the_showcase_holds_what_is_exposed_and_nothing_behind_a_join_continues(open_warrant):
    warrant = open_warrant(m.SHOWCASE)
    total, key = (
        warrant.run(contain("snowflake:orders", c)) for c in ("order_total", "billing_address_id")
    )
    assert Counter((entry.exposure, entry.action) for entry in total.impact) == {
        ("exposed", "quarantine"): 18,
        ("clear", "continue"): 14,
        ("unknown", "require_review"): 5,
    }
    assert Counter(entry.action for entry in key.impact) == {"quarantine": 37}


@pytest.mark.parametrize(
    ("parameters", "status", "verdict"),
    [
        ({"assertionResult": "FAILURE"}, 1, "quarantine"),
        ({"runResult": "FAILURE", "asserteeUrn": None, "aserteeUrn": ORDERS}, 1, "quarantine"),
        ({"runResult": "FAILURE", "assertionResult": "SUCCESS"}, 0, "ignored"),
        ({"assertionResult": "ERROR"}, 3, "require_review"),
        ({}, 3, "require_review"),
    ],
)
def test_an_assertion_event_is_read_as_the_server_and_as_the_docs_write_it(
    receive, parameters, status, verdict
):
    done = receive(assertion_event(CHECK, ORDERS, **parameters))
    assert (done.status, done.json["verdict"], bool(done.json["writes"])) == (
        status,
        verdict,
        status == 1,
    )
    if status == 1:
        assert done.json["details"]["failures"][0]["rule"] == "amount >= 0"


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"entityType": "assertion", "entityUrn": CHECK}, "no `parameters`"),
        ({"entityType": "dataset", "entityUrn": ORDERS}, "no assertion and no incident"),
        ({"format": 2, "dataset": "x"}, "format"),
        ({"format": 1, "column": "x"}, "names no `dataset`"),
        ({"format": 1, "dataset": "fct_ordres"}, "name one of"),
        ({"results": []}, "cannot read"),
        ([], "one event"),
    ],
)
def test_an_event_that_cannot_be_used_gets_a_clear_refusal(receive, event, cause):
    done = receive(event)
    assert (done.status, cause in done.json["message"]) == (2, True)


def test_an_incident_event_is_completed_from_the_catalog(receive, catalog):
    event = {"entityType": "incident", "entityUrn": "urn:li:incident:1", "operation": "ACTIVE"}
    assert (
        receive(event, catalog(m.incident("urn:li:incident:1", ORDERS))).json["verdict"]
        == "quarantine"
    )
    assert receive(event | {"operation": "RESOLVED"}).json["verdict"] == "ignored"


def test_a_new_count_is_the_same_incident_and_our_own_never_triggers_us(receive, cli):
    event = {"format": 1, "dataset": "fct_orders", "column": "amount", "rule": "amount >= 0"}
    first = receive(event | {"count": 3}).json
    assert cli("approve", "last").status == 0
    second = receive(event | {"count": 70, "rule": "AMOUNT>=0"}).json
    assert incident_of(second) == incident_of(first)
    states = {w["kind"]: w["state"] for w in cli("approve", "last", "--json").json["writes"]}
    assert (states["incident"], states["tag"]) == ("skipped", "skipped")
    info = json.dumps({"entities": [ORDERS], "status": {"state": "ACTIVE"}})
    echo = {"entityType": "incident", "entityUrn": incident_of(first), "aspect": {"value": info}}
    assert receive({"event": echo}).json["verdict"] == "ignored"


def dbt(project, *arguments):
    command = [Path(sys.executable).with_name("dbt"), *arguments, "--profiles-dir", "."]
    quiet = os.environ | {"DO_NOT_TRACK": "1"}
    return subprocess.run(
        command, cwd=project, env=quiet, capture_output=True, text=True, check=False
    )


@pytest.mark.slow
def test_real_dbt_results_are_contained_and_real_dbt_obeys_the_selector_and_the_test(
    cli, catalog, tmp_path
):
    models = {
        "orders": "{{ config(alias='fct_orders') }} select 1 as id, null::int as amount",
        "revenue": "select amount from {{ ref('orders') }}",
        "shipments": "select id from {{ ref('orders') }}",
        "not_in_the_catalog": "select id from {{ ref('shipments') }}",
        "elsewhere": "select 1 as id",
    }
    files = {f"models/{name}.sql": sql for name, sql in models.items()} | {
        "dbt_project.yml": "{name: shop, profile: shop}",
        "profiles.yml": "shop: {target: a, outputs: {a: {type: duckdb, path: wh.duckdb}}}",
        "models/t.yml": "models: [{name: orders, columns: [{name: amount, tests: [not_null]}]}]",
    }
    project = tmp_path / "shop"
    (project / "models").mkdir(parents=True)
    for path, text in files.items():
        (project / path).write_text(text)
    assert dbt(project, "build").returncode == 1

    def model(name, table, columns, **rest):
        about = {"dbt_unique_id": f"model.shop.{name}"}
        return m.dataset(
            dataset_urn("dbt", f"wh.main.{table}"),
            dict.fromkeys(columns, "INT"),
            properties=about,
            **rest,
        )

    orders = dataset_urn("dbt", "wh.main.fct_orders")
    source = catalog(
        model("orders", "fct_orders", ["id", "amount"]),
        model("revenue", "revenue", ["amount"], edges=[(orders, "amount", "amount")]),
        model("shipments", "shipments", ["id"], edges=[(orders, "id", "id")]),
    )
    results = project / "target" / "run_results.json"
    done = cli(
        "incident", "contain", "--event", results, "--catalog", source, "--out", project, "--json"
    )
    assert [entry["action"] for entry in done.json["impact"]] == ["quarantine", "continue"]
    listed = dbt(project, "ls", "--selector", "warrant_may_run", "--quiet", "--output", "name")
    assert listed.stdout.split() == ["elsewhere", "shipments"]
    assert "Got 1 result" in dbt(project, "test", "--select", "test_type:singular").stdout

    results.write_text(
        json.dumps(json.loads(results.read_text()) | {"args": {"which": "generate"}})
    )
    assert (
        "runs no test" in cli("incident", "contain", "--event", results, "--catalog", source).stderr
    )


@pytest.mark.parametrize("exact", [True, False])
def test_the_orchestrator_must_acknowledge_exactly_before_anything_is_written(
    open_warrant, catalog, exact
):
    received = []

    def orchestrator(request):
        received.append(Webhook(SECRET).verify(request.content, dict(request.headers)))
        digest = sha256(request.content) if exact else "something else"
        return httpx.Response(200, json={"id": request.headers["webhook-id"], "sha256": digest})

    url = "https://orchestrator.example/hold"
    warrant = open_warrant(catalog(SHOP), webhook_url=url, webhook_secret=SECRET)
    with respx.mock(using="httpx") as router:
        router.post(url).mock(side_effect=orchestrator)
        router.route(host="127.0.0.1").pass_through()
        run = warrant.run(contain(ORDERS, "amount")).run
        assert received == []
        first, second = warrant.approve(run), warrant.approve(run)
    assert (received[0]["hold"], len(received)) == ([MART], 1 if exact else 2)
    assert [write.state for write in first.writes] == (
        ["applied"] * 7 if exact else ["failed"] + ["proposed"] * 6
    )
    assert second.writes[0].state == ("skipped" if exact else "failed")
    assert SECRET not in Path(first.trace).read_text()


def test_explain_names_the_deciding_facts_of_a_run_and_of_an_asset(cli):
    cli("change", "drop", "orders", "order_total", "--catalog", "demo")
    whole, one = (
        cli("explain", "last", *asset, "--json").json["details"] for asset in ([], ["fct_revenue"])
    )
    assert (whole["decision"], one["decision"]) == ("blocked", "exposed")
    assert all(fact["without"] != "exposed" for fact in one["cut"])
    assert "board_extract" in whole["missing"][0]["subject"]
    assert "dbt fct_revenue" in cli("explain", "last", "fct_revnue").stderr


@pytest.mark.parametrize("symptom", ["duplicate", "null and duplicate"])
def test_duplicates_in_plain_words_let_nothing_continue(open_warrant, symptom):
    goal = f"orders has {symptom} order_id values, what should we pause?"
    assert set(actions(open_warrant("demo").run(Request(goal=goal))).values()) == {
        "quarantine",
        "monitor",
    }
