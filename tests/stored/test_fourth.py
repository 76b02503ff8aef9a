"""`fourth/` is a home without its key: ledger 3, trace 2 plain and compressed, conversation 1."""

import io
import shutil
from pathlib import Path

import pytest

from agent_graph.audit.trace import read_trace

ASKING, PENDING, CONTAINED = "dd406fa030", "9864f54414", "a2f0893a9d"


@pytest.fixture(autouse=True)
def home(isolated, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("fourth") / "home.tar.xz", filter="data")
    monkeypatch.setenv("WARRANT_NOW", "2026-12-31T10:00:00Z")
    monkeypatch.setenv("WARRANT_CATALOG", "demo")


@pytest.mark.parametrize("name", [f"{CONTAINED}.jsonl", f"{PENDING}.jsonl.zst"])
def test_a_trace_opens_whole(name):
    trace = read_trace(Path("home/traces", name))
    assert (trace.format, trace.start["run"]) == (2, name.partition(".")[0])


def test_the_runs_that_waited_can_be_finished(cli):
    assert cli("resume", ASKING, "the shop one", "--json").json["outcome"] == "pass"
    approved = cli("approve", PENDING, "--json").json
    assert approved["approval"]["state"] == "approved"
    assert {write["state"] for write in approved["writes"]} <= {"applied", "skipped"}


def test_the_hold_stands_until_it_is_undone(cli):
    assert cli("show", CONTAINED, "--json").json["hold"]["state"] == "held"
    assert cli("holds", "fct_revenue").status == 1
    assert cli("undo", CONTAINED).status == 0
    assert cli("holds", "fct_revenue").status == 0


def test_the_conversation_goes_on(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"who owns it?")))
    assert "orders is owned by" in cli("chat").stdout
