import pytest

from agent_graph.datahub.connection import Connection
from agent_graph.runtime.request import Request
from guards.core.errors import UnavailableError
from guards.core.plan import Plan
from guards.core.urns import dataset_urn
from tests.support.metadata import dataset

ORDERS = dataset_urn("postgres", "shop.orders")


def drop(table, column="id"):
    return Request(plan=Plan(job="change", operation="drop", datasets=(table,), column=column))


@pytest.fixture
def warrant(catalog, open_warrant):
    return open_warrant(catalog(dataset(ORDERS, {"id": "INT"}, owners=["shop"])))


@pytest.fixture
def tamper(monkeypatch):
    """Pass one tool's replies through a function."""
    call = Connection.call_tool

    def install(tool, change):
        def tampered(self, name, arguments):
            reply = call(self, name, arguments)
            return change(reply) if name == tool else reply

        monkeypatch.setattr(Connection, "call_tool", tampered)

    return install


def fail(_):
    raise UnavailableError("denied", code="mcp_refused")


@pytest.mark.parametrize("change", [fail, lambda _: "prose"])
def test_a_failed_tool_is_a_gap_when_the_plan_can_still_be_grounded(warrant, tamper, change):
    tamper("search_documents", change)
    report = warrant.run(drop("orders"))
    assert report.outcome == "review"
    assert any("MCP server" in gap.message for gap in report.gaps)


@pytest.mark.parametrize("change", [fail, lambda _: {}])
def test_a_failed_search_is_an_error_and_never_not_found(warrant, tamper, change):
    tamper("search", change)
    assert warrant.run(drop("orders")).error["code"].startswith("mcp_")


def test_a_urn_needs_no_search_result(warrant, tamper):
    tamper("search", lambda _: {"total": 0})
    assert warrant.run(drop(ORDERS)).outcome == "pass"


def test_a_bare_name_from_a_search_that_was_cut_short_is_confirmed(warrant, tamper):
    tamper("search", lambda reply: reply | {"total": 9000})
    assert warrant.plan(drop("orders"))["candidates"] == [ORDERS]


def test_a_schema_is_paged_to_its_last_column(catalog, open_warrant):
    columns = {f"c{n:03}": "INT" for n in range(600)}
    report = open_warrant(catalog(dataset(ORDERS, columns))).run(drop("orders", "c599"))
    assert (report.outcome, report.gaps) == ("pass", ())
