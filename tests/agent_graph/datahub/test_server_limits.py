"""What a real DataHub refuses, cuts short or leaves unindexed. The embedded catalog does too."""

import json

import httpx
import pytest

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.audit.recorder import Recorder
from agent_graph.config.settings import Settings
from agent_graph.datahub import paging
from agent_graph.datahub.connection import Connection
from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.gms import Gms
from agent_graph.datahub.holds import read_holds_or_raise
from agent_graph.datahub.long_documents import MOST_INDEXED_BYTES, as_contents, whole_text
from agent_graph.datahub.names import datasets_named
from agent_graph.datahub.records import filtered_urns
from agent_graph.datahub.tools import Tools
from agent_graph.local_catalog.api import paging as served
from guards.core.errors import UnavailableError
from guards.core.urns import dataset_urn
from tests.support import metadata as m
from tests.support.approvals import DROP, ORDERS, TABLE
from tests.support.faults import editing, intercepted, operation_of
from tests.support.incidents import contain
from tests.support.runs import exposures

STG = dataset_urn("postgres", "shop.stg")


@pytest.fixture
def clients(tmp_path):
    opened = []

    def connect(path):
        opened.append(Connection(Settings(home=tmp_path / "home", catalog=(path,))))
        recorder = Recorder(EvidenceStore(), str)
        return Tools(recorder, opened[-1].call_tool), Gms(recorder, opened[-1].send)

    yield connect
    for connection in opened:
        connection.close()


def test_many_long_names_are_found_though_one_search_for_them_is_refused(catalog, clients):
    names = [f"monthly_recurring_revenue_by_customer_segment_and_region_{n}" for n in range(14)]
    names.append("x" * 600)
    urns = {name: dataset_urn("postgres", f"shop.{name}") for name in names}
    tools, gms = clients(catalog(*map(m.dataset, urns.values())))
    with pytest.raises(UnavailableError, match="over 500 characters"):
        tools.read("search", query=" ".join(names[:14]))
    found = datasets_named({name: [name] for name in names}, Discovery(tools, gms))
    assert {name: (each.urns, each.complete) for name, each in found.items()} == {
        name: ([urn], True) for name, urn in urns.items()
    }


@pytest.mark.parametrize(("count", "gaps"), [(3, 0), (6, 1)])
def test_a_total_that_stops_at_the_cap_is_a_gap(catalog, open_warrant, monkeypatch, count, gaps):
    monkeypatch.setattr(served, "SEARCH_WINDOW", 4)
    monkeypatch.setattr(paging, "COUNTED_UP_TO", 4)
    monkeypatch.setattr(paging, "PAGE_SIZE", 2)
    queries = (
        m.query(f"urn:li:query:{n}", "select id from orders", [ORDERS]) for n in range(count)
    )
    monkeypatch.setattr("agent_graph.datahub.radius._SEARCH_RESULTS", 4)
    report = open_warrant(catalog(TABLE, *queries)).run(DROP)
    assert [gap.message for gap in report.gaps] == [
        "its observed queries could not be read: DataHub lists no more than 4"
    ] * gaps


def test_a_consumer_whose_entry_holds_only_its_urn_is_a_gap(catalog, open_warrant):
    def emptied(reply):
        reply[:] = [{"urn": STG} if each["urn"] == STG else each for each in reply]

    stg = m.dataset(STG, {"note": "TEXT"}, edges=[(ORDERS, "note", "note")])
    with intercepted(editing("/dataset/batchGet", emptied)):
        report = open_warrant(catalog(TABLE, stg)).run(DROP)
    assert (report.outcome, exposures(report)) == ("review", {STG: "unknown"})
    assert [gap.subject for gap in report.gaps] == [STG]


@pytest.mark.parametrize(
    "text", ["short", "words\n\n" + "x" * 90_000, "\N{GRINNING FACE}" * 30_000]
)
def test_a_document_of_any_length_is_kept_whole_in_terms_that_fit(text):
    info = as_contents(text)
    terms = [info["contents"]["text"], *map("=".join, info.get("customProperties", {}).items())]
    assert max(len(term.encode()) for term in terms) <= MOST_INDEXED_BYTES
    assert whole_text(info) == text


def test_a_document_with_too_long_a_text_is_not_indexed(catalog, clients):
    def document(name, size):
        info = {"contents": {"text": "x" * size}, "status": {"state": "PUBLISHED"}}
        info |= {"created": m.STAMP, "lastModified": m.STAMP, "relatedAssets": [{"asset": ORDERS}]}
        return m.aspect(f"urn:li:document:{name}", "documentInfo", info)

    _, gms = clients(catalog(TABLE, document("fits", 32_766), document("long", 32_767)))
    assert filtered_urns(gms, ["DOCUMENT"], "relatedAssets", [ORDERS]) == ["urn:li:document:fits"]


def critical_readers(count):
    urns = (dataset_urn("postgres", f"shop.{'long_' * 25}{n}") for n in range(count))
    edges = [(ORDERS, "note", "note")]
    return [m.dataset(urn, {"note": "TEXT"}, edges=edges, tags=["critical"]) for urn in urns]


def test_a_hold_on_hundreds_of_assets_is_indexed_at_once_and_found(catalog, open_warrant, clients):
    created = {}

    def noting(request, forward):
        if "createIfNotExists" in request.url.params:
            created[request.url.path.rpartition("/")[2]] = json.loads(request.content)
        return forward()

    path = catalog(TABLE, *critical_readers(250))
    warrant = open_warrant(path)
    with intercepted(noting):
        assert warrant.approve(warrant.run(contain(ORDERS, "note")).run).decision_status == 0
    assert len(whole_text(created["documentInfo"]["value"])) > MOST_INDEXED_BYTES
    assert all(each["headers"]["X-DataHub-Sync-Index-Update"] for each in created.values())
    holds = read_holds_or_raise(clients(path)[1])
    assert (len(holds.holds), holds.gaps) == (1, ())


def test_a_user_who_may_tag_and_may_not_raise_an_incident_writes_nothing(catalog, open_warrant):
    def as_an_editor(request, forward):
        if operation_of(request) != "GrantedPrivileges":
            return forward()
        granted = {"privileges": ["VIEW_ENTITY_PAGE", "EDIT_ENTITY_TAGS", "EDIT_ENTITY_INCIDENTS"]}
        return httpx.Response(200, json={"data": {"getGrantedPrivileges": granted}})

    warrant = open_warrant(catalog(TABLE, *critical_readers(1)))
    run = warrant.run(contain(ORDERS, "note")).run
    with intercepted(as_an_editor):
        refused = warrant.approve(run)
    assert {write.state for write in refused.writes} == {"proposed", "failed"}
    assert "CREATE_ENTITY on incident entities" in refused.model_dump_json()
    assert {write.state for write in warrant.approve(run).writes} == {"applied"}
