"""`second/` holds a ledger of format 2, with a dead letter and a queued event, and a web user."""

import shutil
from pathlib import Path

from agent_graph.event_queue.worker import working
from tests.support.events import until

DEAD, QUEUED = "5dc0673368", "a7fcd65fac"


def test_users_and_events_open_and_the_queued_one_is_worked_on(cli, open_warrant):
    shutil.unpack_archive(Path(__file__).with_name("second") / "home.tar.xz", filter="data")
    assert "on-call" in cli("users", "list").stdout
    events = cli("events", "--json").json["events"]
    assert [(each["run"], each["state"]) for each in events] == [(QUEUED, "queued"), (DEAD, "dead")]
    assert [stage["name"] for stage in events[1]["stages"]] == ["received", "started", "dead"]

    warrant = open_warrant()
    with working(warrant.event_queue()):
        until(lambda: warrant.event_queue().listing(1)["counts"]["done"])
    assert warrant.show(QUEUED).approval.state == "pending"
