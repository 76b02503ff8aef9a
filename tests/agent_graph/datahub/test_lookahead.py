"""Reads that are sent early wait together, and change nothing that a run records."""

import threading
from pathlib import Path

import httpx
import pytest

from agent_graph.audit.trace import read_trace
from agent_graph.datahub.lookahead import Lookahead
from agent_graph.local_catalog import serve_catalog
from tests.support.approvals import NOW
from tests.support.faults import failing, intercepted, operation_of
from tests.support.runs import change

DROP = change("orders", "coupon")


@pytest.fixture
def warrant(open_warrant, tmp_path):
    with serve_catalog(["demo"], tmp_path / "catalog") as served:
        yield open_warrant(gms_url=served.url, now=NOW)


def test_independent_reads_are_under_way_at_once(warrant):
    together = threading.Barrier(2, timeout=20)

    def meet(request, forward):
        if operation_of(request) in ("DatasetIncidents", "DatasetAssertions"):
            together.wait()
        return forward()

    with intercepted(meet):
        assert (warrant.run(DROP).verdict, together.broken) == ("blocked", False)


def test_the_trace_has_the_order_of_a_run_that_sends_nothing_early(warrant, monkeypatch):
    def requests():
        lines = read_trace(Path(warrant.run(DROP).trace)).lines
        return [line["exchange"]["request"] for line in lines if "exchange" in line]

    early = requests()
    monkeypatch.setattr(Lookahead, "expect", lambda *_: None)
    assert requests() == early


def test_an_early_read_that_fails_is_a_gap(warrant):
    with intercepted(failing("DatasetIncidents", httpx.Response(400))):
        assert any("incidents" in gap.message for gap in warrant.run(DROP).gaps)
