"""Outages and odd answers over real HTTP, to Warrant's own client and to the MCP server."""

import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import partial

import httpx
import pytest
import tenacity

from agent_graph.local_catalog import serve_catalog
from agent_graph.runtime.request import Request
from guards.core.plan import Plan
from guards.core.urns import dataset_urn
from tests.support import metadata as m
from tests.support.approvals import DROP, ORDERS, TABLE
from tests.support.proxy import graphql_of, is_from_mcp, proxy_to
from tests.support.runs import change, exposures

STG = dataset_urn("postgres", "shop.stg")
CHART = "urn:li:chart:(looker,notes)"
READS_ID = m.dataset(STG, {"id": "INT"}, edges=[(ORDERS, "id", "id")])
BY_NAME = change("orders", "note")
CLIENTS = pytest.mark.parametrize("mcp", [False, True], ids=["own client", "MCP server"])


@pytest.fixture
def waits(monkeypatch):
    """The seconds that retries would have slept."""
    slept = []
    monkeypatch.setattr(tenacity.nap, "time", type("Clock", (), {"sleep": slept.append}))
    return slept


@pytest.fixture
def source(catalog):
    return catalog(TABLE, READS_ID)


@pytest.fixture
def proxy(source, tmp_path, waits):
    with serve_catalog([source], tmp_path / "server") as served, proxy_to(served.url) as proxy:
        yield proxy


@pytest.fixture
def warrant(proxy, open_warrant):
    return open_warrant(gms_url=proxy.url, gms_token="a-secret-token")


def only(mcp, handler):
    """`/config` needs no token and no database, so it answers through most outages."""

    def chosen(request, forward):
        is_hit = is_from_mcp(request) == mcp and request.url.path != "/config"
        return handler(request, forward) if is_hit else forward()

    return chosen


def status(code, **headers):
    return lambda *_: httpx.Response(code, headers=headers, json={"error": "no"})


def beside_data(error):
    def handler(request, forward):
        if not graphql_of(request):
            return forward()
        return httpx.Response(200, json=forward().json() | {"errors": [error]})

    return handler


def edited(word, edit):
    """Change the reply to each request that has the word in its path or its body."""

    def handler(request, forward):
        if word not in f"{request.url.path} {request.content.decode()}":
            return forward()
        reply = forward().json()
        edit(reply)
        return httpx.Response(200, json=reply)

    return handler


def said(report):
    return [report.message] if report.error else [gap.message for gap in report.gaps]


def test_with_no_fault_the_change_passes_and_both_clients_send_the_token(warrant, proxy):
    assert warrant.run(BY_NAME).exit_status == 0
    sent = {(is_from_mcp(each), each.headers["authorization"]) for each in proxy.requests}
    assert sent == {(False, "Bearer a-secret-token"), (True, "Bearer a-secret-token")}


@CLIENTS
@pytest.mark.parametrize(
    ("fault", "remedies"),
    [
        (status(401), ["set DATAHUB_GMS_TOKEN"]),
        (status(403), ["the privilege"]),
        (status(429), ["run again later"]),
        (status(500), ["run again later"]),
        (status(503), ["run again later"]),
        (beside_data({"message": "a shard\nfailed"}), ["log of GMS", "warrant doctor"]),
        (
            beside_data({"message": "Unauthorized", "extensions": {"code": 403}}),
            ["the privilege", "warrant doctor"],
        ),
    ],
    ids=["401", "403", "429", "500", "503", "partial", "partly denied"],
)
def test_an_outage_never_passes_and_names_its_remedy(warrant, proxy, mcp, fault, remedies):
    proxy.handler = only(mcp, fault)
    report = warrant.run(BY_NAME)
    assert report.exit_status in (2, 3)
    assert said(report)
    for line in said(report):
        assert "\n" not in line
        assert any(remedy in line for remedy in remedies), line


@pytest.mark.parametrize("word", ["query DatasetAssertions", "searchAcrossEntities"])
def test_fixtures_are_not_verified_after_a_failed_read(warrant, proxy, word):
    proxy.handler = edited(word, lambda reply: reply.update(errors=[{"message": "down"}]))
    report = warrant.run(Request(plan=Plan(job="fixtures", datasets=("orders",), rows=3)))
    assert (report.exit_status, report.artifacts) == (2, ())


def in_seconds(seconds):
    return format_datetime(datetime.now(UTC) + timedelta(seconds=seconds), usegmt=True)


@CLIENTS
@pytest.mark.parametrize("spelt", [str, in_seconds], ids=["seconds", "date"])
def test_a_rate_limit_is_waited_out(warrant, proxy, waits, mcp, spelt):
    refusals = [429]

    def limited(request, forward):
        if not refusals:
            return forward()
        return httpx.Response(refusals.pop(), headers={"Retry-After": spelt(9)})

    proxy.handler = only(mcp, limited)
    assert warrant.run(BY_NAME).exit_status == 0
    [waited] = waits
    assert 5 < waited <= 9


@CLIENTS
def test_a_long_rate_limit_ends_the_run_and_says_when_to_come_back(warrant, proxy, waits, mcp):
    proxy.handler = only(mcp, status(429, **{"Retry-After": "3600"}))
    report = warrant.run(BY_NAME)
    assert (report.exit_status, "run again in 3,600 s" in report.message) == (2, True)
    assert sum(waits) < 1


@pytest.mark.parametrize("header", ["soon", "-1", "9" * 400, "Fri, 25 Dec 2026 10:00:00"])
def test_an_unreadable_retry_after_is_passed_over(warrant, proxy, header):
    proxy.handler = status(429, **{"Retry-After": header})
    assert warrant.run(DROP).message.endswith("run again later")


@pytest.mark.parametrize("total", [0, 5], ids=["index lag", "empty page"])
def test_a_table_that_search_does_not_give_is_never_judged(warrant, proxy, total):
    def unlisted(reply):
        reply["data"]["searchAcrossEntities"].update(total=total, searchResults=[])

    proxy.handler = edited("searchAcrossEntities", unlisted)
    report = warrant.run(BY_NAME)
    assert (report.exit_status, report.verdict) == (2, None)


def test_a_listed_consumer_whose_metadata_is_left_out_is_unknown(warrant, proxy, source, tmp_path):
    m.write_catalog(tmp_path / source, TABLE, m.chart(CHART, fields=[(ORDERS, "note")]))
    proxy.handler = edited("/chart/batchGet", list.clear)
    report = warrant.run(DROP)
    assert (report.exit_status, exposures(report)) == (3, {CHART: "unknown"})


def test_a_consumer_that_graphql_cannot_name_is_a_gap(warrant, proxy):
    def nameless(reply):
        lineage = reply["data"]["entities"][0]["lineage"]
        lineage["relationships"].append({"entity": None})
        lineage["total"] += 1

    proxy.handler = edited("query Neighbours", nameless)
    report = warrant.run(DROP)
    assert (report.exit_status, "does not name" in report.gaps[0].message) == (3, True)


def test_a_soft_deleted_assertion_is_no_gap(warrant, source, tmp_path):
    gone = "urn:li:assertion:gone"
    failed = m.assertion(gone, ORDERS, "note", results=["FAILURE"]) + m.common(gone, removed=True)
    m.write_catalog(tmp_path / source, TABLE, failed)
    report = warrant.run(DROP)
    assert (report.verdict, report.gaps) == ("low_risk", ())


def test_a_run_that_search_never_lists_is_a_consumer_and_no_gap(warrant, proxy, source, tmp_path):
    run = "urn:li:dataProcessInstance:training"
    reads = {"inputs": [], "inputEdges": [{"destinationUrn": ORDERS}]}
    m.write_catalog(tmp_path / source, TABLE, m.aspect(run, "dataProcessInstanceInput", reads))
    proxy.handler = edited(
        "query ScrollLineage",
        lambda reply: reply["data"]["scrollAcrossLineage"].update(total=0, searchResults=[]),
    )
    report = warrant.run(DROP)
    assert (report.exit_status, exposures(report), report.gaps) == (3, {run: "unknown"}, ())


def lacking(name, request, forward):
    """Answer as graphql-java does, which quotes the whole argument before it names the field."""
    if name not in json.dumps(graphql_of(request)):
        return forward()
    message = f"Validation error: {'ObjectField{…} ' * 40} has no field '{name}'"
    error = {"message": message, "extensions": {"classification": "ValidationError"}}
    return httpx.Response(200, json={"errors": [error]})


def test_an_older_server_is_asked_again_without_its_unknown_options(warrant, proxy):
    proxy.handler = only(False, partial(lacking, "filterNonLatestVersions"))
    report = warrant.run(DROP)
    assert (report.verdict, exposures(report), report.gaps) == ("low_risk", {STG: "clear"}, ())


@pytest.mark.parametrize(("mcp", "field"), [(False, "runEvents"), (True, "searchAcrossEntities")])
def test_a_server_that_lacks_a_needed_field_leaves_a_gap(warrant, proxy, mcp, field):
    proxy.handler = only(mcp, partial(lacking, field))
    report = warrant.run(DROP)
    assert report.exit_status == 3
    assert report.gaps[0].message.endswith(("`warrant doctor`", "1.4 or later")), report.gaps


@CLIENTS
@pytest.mark.parametrize("code", [403, 503])
def test_a_refused_write_fails_the_approval_and_the_next_one_completes_it(
    warrant, proxy, mcp, code
):
    def refusing(request, forward):
        is_write = "createIfNotExists" in request.url.params or b"mutation " in request.content
        return httpx.Response(code) if is_write else forward()

    run = warrant.run(DROP).run
    proxy.handler = only(mcp, refusing)
    refused = warrant.approve(run)
    assert refused.decision_status != 0
    assert "failed" in {write.state for write in refused.writes}
    proxy.handler = None
    assert warrant.approve(run).decision_status == 0


@pytest.mark.parametrize("urn", ["urn:li:../../x?y:foo", "urn:li:dataset/..:foo"])
def test_a_urn_cannot_choose_the_path_of_a_request(warrant, proxy, urn):
    report = warrant.run(Request(goal=f"who owns `{urn}`"))
    assert (report.exit_status, report.error["code"]) == (2, "bad_input")
    assert {each.url.path for each in proxy.requests} <= {"/config", "/api/graphql"}
