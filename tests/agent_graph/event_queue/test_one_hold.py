"""A real server and two workers, with an orchestrator: stale and doubled decisions."""

import json
from contextlib import ExitStack
from functools import partial

import httpx
import pytest

from agent_graph.local_catalog import serve_catalog
from tests.support import events as e
from tests.support import holds as h
from tests.support.approvals import DROP, ORDERS, TABLE, stored
from tests.support.processes import PROCESSES
from tests.support.runs import change


@pytest.mark.slow
@pytest.mark.parametrize("store", ["sqlite", pytest.param("postgres", marks=e.needs_postgres)])
def test_stale_and_doubled_decisions_leave_one_hold(catalog, open_warrant, tmp_path, store):
    with ExitStack() as stack:
        served = stack.enter_context(serve_catalog([catalog(*h.SHOP, TABLE)], tmp_path / "catalog"))
        orchestrator, plans = stack.enter_context(h.receiving())
        settings = {"webhook_url": orchestrator, "webhook_secret": e.SECRET}
        if store == "postgres":
            settings["database_url"] = stack.enter_context(e.new_database())
        environment = {f"WARRANT_{name.upper()}": value for name, value in settings.items()}
        environment |= {"DATAHUB_GMS_URL": served.url, "WARRANT_EVENT_SECRET": e.SECRET}
        port = e.free_port()
        commands = (["serve", "--port", port, "--no-worker"], ["worker"], ["worker"])
        for number, command in enumerate(commands):
            home = tmp_path / (f"machine-{number}" if store == "postgres" else "home")
            values, log = environment | {"WARRANT_HOME": home}, tmp_path / f"{number}.log"
            stack.enter_context(e.running(PROCESSES, command, values, log))
        url = f"http://127.0.0.1:{port}"
        e.until(lambda: e.is_healthy(url))
        warrant = open_warrant(gms_url=served.url, **settings)
        judged = partial(send, url, warrant)

        # One failure under two ids: once the first is undone, the second writes nothing.
        first, second = judged(a="price", b="price")
        assert warrant.approve(first).decision_status == warrant.undo(first).decision_status == 0
        assert warrant.approve(second).decision_status == 1
        assert (h.tags(warrant), h.open_incidents(warrant)) == ({}, [])
        assert [plan["type"] for plan in plans] == ["hold", "release"]

        # Two columns of one table, both judged before either is approved.
        price, units = judged(c="price", d="units")
        assert [warrant.approve(run).decision_status for run in (price, units)] == [0, 0]
        assert h.tags(warrant)[h.BY_BOTH] == ["Hold", "Hold", "Quarantine"]

        # A released hold is approved again.
        assert warrant.approve(h.repaired(warrant, price, "price").run).decision_status == 0
        assert "Already approved" in warrant.approve(price).message
        assert set(h.tags(warrant)) == h.REACHED["units"]
        assert [hold.run for hold in warrant.holds().holds] == [units]
        assert [plan["type"] for plan in plans[2:]] == ["hold", "hold", "release"]
        events = {each["run"]: each["hold"] for each in warrant.event_queue().listing(9)["events"]}
        assert events == {first: "withdrawn", second: "withdrawn", price: "released", units: "held"}

        # An older change is approved again after a newer one.
        older = warrant.approve(warrant.run(DROP).run)
        assert warrant.approve(warrant.run(change(ORDERS, "id")).run).decision_status == 0
        standing = stored({"gms_url": served.url}, [ORDERS])
        assert warrant.approve(older.run).decision_status == 0
        assert stored({"gms_url": served.url}, [ORDERS]) == standing


def send(url, warrant, **columns_by_id):
    """Return the events' runs, once the workers have judged them."""
    runs = []
    for event_id, column in columns_by_id.items():
        fields = {"format": 1, "dataset": h.SALES, "column": column, "rule": f"{column} >= 0"}
        signed = e.signed(event_id, json.dumps(fields).encode())
        runs.append(httpx.post(f"{url}/v1/events", **signed, timeout=60).json()["run"])
    listing = warrant.event_queue().listing
    e.until(lambda: all(listing(1, run_id=run)["events"][0]["waits"] for run in runs))
    return runs
