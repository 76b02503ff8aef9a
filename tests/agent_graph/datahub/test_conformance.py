"""What Warrant sends, against DataHub's own schemas. The embedded catalog would accept more."""

import json
from contextlib import closing
from functools import cache
from importlib.resources import files

import httpx
import pytest
from datahub.emitter.aspect import ASPECT_MAP
from datahub.emitter.serialization_helper import post_json_transform, pre_json_transform
from datahub.metadata.schema_classes import KEY_ASPECTS
from graphql import build_schema, execute_sync, parse, validate

from agent_graph.adapters import dbt
from agent_graph.config.settings import Settings
from agent_graph.datahub import aspects
from agent_graph.datahub.connection import Connection
from agent_graph.datahub.tools import DOCUMENT_TOOLS, READ_TOOLS
from agent_graph.local_catalog import serve_catalog
from agent_graph.runtime.doctor import diagnose
from agent_graph.runtime.request import Request
from guards.core.errors import UnavailableError
from guards.core.urns import dataset_urn
from tests.support.approvals import DROP, TABLE
from tests.support.faults import intercepted
from tests.support.metadata import SHARED_DATA
from tests.support.proxy import graphql_of, is_from_mcp, proxy_to
from tests.support.runs import change

SCHEMAS = SHARED_DATA / "datahub-schema"
needs_schemas = pytest.mark.skipif(not SCHEMAS.is_dir(), reason=f"{SCHEMAS.name} is absent")
ORDERS = dataset_urn("postgres", "shop.orders")
RAW_ORDERS = dataset_urn("snowflake", "warehouse.raw.raw_orders")
_QUERIES = [
    parse(path.read_text()) for path in (files("agent_graph.datahub") / "queries").iterdir()
]
OPERATIONS = {query.definitions[0].name.value: query for query in _QUERIES}
TOOL_CALLS = {
    "search": {"query": "orders"},
    "get_entities": {"urns": [ORDERS]},
    "list_schema_fields": {"urn": ORDERS},
    "get_lineage": {"urn": ORDERS, "upstream": False},
    "get_lineage_paths_between": {"source_urn": ORDERS, "target_urn": RAW_ORDERS},
    "get_dataset_queries": {"urn": ORDERS},
    "search_documents": {"query": "orders"},
    "grep_documents": {"urns": ["urn:li:document:none"], "pattern": "a"},
}


@cache
def schema_of(release):
    text = "\n".join(p.read_text("utf-8") for p in sorted((SCHEMAS / release).glob("*.graphql")))
    return build_schema(text, assume_valid=True)


def refusals(release, body):
    """Validate the document, and then its variables."""
    document = parse(body["query"])
    found = validate(schema_of(release), document)
    asked = {"variable_values": body.get("variables"), "operation_name": body.get("operationName")}
    ran = found or execute_sync(schema_of(release), document, **asked)
    return [{"message": e.message} for e in found or ran.errors or () if not e.path]


@pytest.fixture
def whole_life(catalog, open_warrant, raises_incident):
    """Judge, approve and undo a change, which takes every kind of request."""

    def run(handler):
        warrant = open_warrant(catalog(TABLE))
        with intercepted(handler):
            report = warrant.run(DROP)
            assert (report.verdict, report.gaps) == ("low_risk", ())
            assert warrant.approve(report.run).decision_status == 0
            assert warrant.undo(report.run).decision_status == 0
            assert warrant.holds().answer == "not_held"

    return run


class AsRelease:
    """Answers as that release would: with its number, and only to what its schema has."""

    def __init__(self, release):
        self.release, self.accepted, self.refused = release, set(), set()

    def __call__(self, request, forward):
        if request.url.path == "/config":
            versions = {"acryldata/datahub": {"version": self.release}}
            return httpx.Response(200, json=forward().json() | {"versions": versions})
        if body := graphql_of(request):
            errors = refusals(self.release, body)
            if not is_from_mcp(request):
                name = parse(body["query"]).definitions[0].name.value
                (self.refused if errors else self.accepted).add(name)
            if errors:
                return httpx.Response(200, json={"errors": errors})
        return forward()


@pytest.fixture
def server(release, tmp_path, monkeypatch):
    monkeypatch.setattr(dbt, "has_dbt", lambda: False)  # For `doctor`, since dbt takes seconds.
    with serve_catalog(["demo"], tmp_path / "gms") as served, proxy_to(served.url) as proxy:
        proxy.handler = AsRelease(release)
        yield proxy


def failed_checks(server, tmp_path):
    report = diagnose(Settings(home=tmp_path / "home", gms_url=server.url, planner="rules"))
    return [check.name for check in report.checks if check.state == "fail"]


@pytest.mark.slow
@needs_schemas
@pytest.mark.parametrize(
    ("release", "lacking"),
    [
        ("v0.14.1", set(TOOL_CALLS)),
        ("v1.0.0", {"get_dataset_queries", *DOCUMENT_TOOLS}),
        ("v1.3.0.1", DOCUMENT_TOOLS),
        ("v1.4.0.3", set()),
        ("v1.5.0", set()),
    ],
)
def test_the_mcp_servers_reads_suit_the_release(server, lacking, tmp_path):
    assert TOOL_CALLS.keys() == READ_TOOLS
    failed = set()
    with closing(Connection(Settings(home=tmp_path, gms_url=server.url))) as connection:
        for tool, arguments in TOOL_CALLS.items():
            try:
                reply = connection.call_tool(tool, arguments)
            except UnavailableError:
                failed.add(tool)
            else:  # A batch succeeds even when items in it fail.
                failed.update(tool for item in reply if isinstance(item, dict) and "error" in item)
    assert failed == lacking


@pytest.mark.slow
@needs_schemas
@pytest.mark.parametrize("release", ["v1.4.0.3", "v1.5.0"])
def test_every_request_of_both_clients_suits_a_release_with_documents(
    server, open_warrant, raises_incident, tmp_path
):
    warrant = open_warrant(gms_url=server.url)
    report = warrant.run(change("shop.orders", "gift_message"))
    assert (report.verdict, report.gaps) == ("low_risk", ())
    assert warrant.approve(report.run).decision_status == 0
    assert warrant.undo(report.run).decision_status == 0
    for goal in ("deprecate shop.orders", "make Finance the owner of shop.orders"):
        annotation = warrant.run(Request(goal=goal)).run
        assert warrant.approve(annotation).decision_status == 0, goal
        assert warrant.undo(annotation).decision_status == 0, goal
    assert failed_checks(server, tmp_path) == []
    assert (server.handler.accepted, server.handler.refused) == (OPERATIONS.keys(), set())


@pytest.mark.slow
@needs_schemas
@pytest.mark.parametrize("release", ["v1.0.0", "v1.3.0.1"])
def test_a_release_without_documents_is_read_with_no_gap(server, open_warrant, tmp_path):
    warrant = open_warrant(gms_url=server.url)
    for request in (change("shop.orders", "gift_message"), Request(goal="who owns shop.orders?")):
        report = warrant.run(request)
        assert (report.outcome, report.gaps) == ("pass", ())
    assert failed_checks(server, tmp_path) == []
    assert server.handler.refused == {"FilteredUrns"}  # Only when it asks for documents.


@needs_schemas
@pytest.mark.parametrize("release", ["v0.14.1"])
def test_doctor_fails_on_a_release_that_the_mcp_server_cannot_search(
    server, open_warrant, tmp_path
):
    assert open_warrant(gms_url=server.url).run(change("shop.orders", "id")).outcome == "error"
    assert failed_checks(server, tmp_path) == ["server version"]


@needs_schemas
@pytest.mark.parametrize("release", ["v0.14.1", "v1.0.0", "v1.3.0.1", "v1.4.0.3", "v1.5.0"])
def test_each_of_our_queries_is_valid_in_the_release(release):
    invalid = {name for name, query in OPERATIONS.items() if validate(schema_of(release), query)}
    # These are sent again without `filterNonLatestVersions`.
    assert invalid == ({"ScrollEntities", "ScrollLineage"} if release == "v0.14.1" else set())


def is_within(sent, kept):
    if isinstance(sent, dict):
        return all(name in kept and is_within(value, kept[name]) for name, value in sent.items())
    if isinstance(sent, list):
        return len(sent) == len(kept) and all(map(is_within, sent, kept))
    return sent == kept


def test_every_created_aspect_is_whole_and_has_no_unknown_field(whole_life):
    created = []

    def noting(request, forward):
        if "createIfNotExists" in request.url.params:
            name = request.url.path.rpartition("/")[2]
            created.append((name, json.loads(request.content)["value"]))
        return forward()

    whole_life(noting)
    names = {name for name, _ in created}
    assert names == {"tagProperties", "propertyDefinition", "documentInfo", "incidentInfo"}
    for name, value in created:
        record = ASPECT_MAP[name].from_obj(post_json_transform(value))
        assert record.validate()
        assert is_within(value, pre_json_transform(record.to_obj())), name


def test_every_aspect_that_is_read_belongs_to_its_entity():
    """DataHub passes over a name that it does not know, so a misspelt one would read as absent."""
    asked = [(kind, aspects.asset_aspects(kind)) for kind in aspects.MAIN_ASPECT]
    for kind, names in (*asked, *aspects._DETAIL.items()):
        key = KEY_ASPECTS[kind]
        assert set(names) <= {key.ASPECT_NAME, *key.ASPECT_INFO["entityAspects"]}, kind
