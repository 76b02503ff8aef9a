"""The real command, with the MCP SDK's client, on runs that a user made."""

import json
import logging
import os
import re
import sqlite3
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.test_docs import block


@contextmanager
def connected(log):
    """Started as the manual's configuration says."""
    entry = json.loads(block("docs/agents.md", "json"))["mcpServers"]["warrant"]
    command = str(Path(sys.executable).with_name(entry["command"]))
    server = StdioServerParameters(command=command, args=entry["args"], env=dict(os.environ))
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(stdio_client(server, log)) as streams,
        portal.wrap_async_context_manager(ClientSession(*streams)) as session,
    ):
        portal.call(session.initialize)
        yield portal, session


def catalog_writes(home):
    """The embedded catalog is its files, which never change, and these rows."""
    [path] = (home / "catalogs").glob("*.sqlite")
    with closing(sqlite3.connect(path)) as journal:
        return journal.execute("SELECT * FROM writes").fetchall()


@pytest.mark.slow
def test_a_client_calls_every_tool_and_the_catalog_is_unchanged(cli, tmp_path, caplog):
    def user(*arguments):
        return cli(*arguments, "--catalog", "demo", "--json").json

    blocked = user("change", "drop", "orders", "coupon")
    passed = user("change", "drop", "orders", "gift_message")
    approved = user("approve", passed["run"])
    user("explain", passed["run"], "--out", "bundle")
    Path("coupons.sql").write_text("select coupon from orders")
    assert user("lease", "take", "coupons.sql")["outcome"] == "pass"
    before, called = catalog_writes(tmp_path / "home"), set()
    assert before

    with (tmp_path / "stderr").open("w") as log, connected(log) as (portal, session):

        def call(name, **arguments):
            called.add(name)
            result = portal.call(session.call_tool, name, arguments)  # It checks the schema.
            assert not result.isError, result.content
            assert json.loads(result.content[0].text) == result.structuredContent
            return result.structuredContent

        tools = portal.call(session.list_tools).tools
        run = blocked["run"]
        assert call("list_runs")["runs"][-1]["run"] == run

        explained = call("explain_decision", run=run, limit=50)
        assert explained["verdict"] == "blocked"
        assert {each["urn"]: each["exposure"] for each in explained["assets"]["items"]} == {
            each["urn"]: each["exposure"] for each in blocked["impact"]
        }
        details = user("explain", run)["details"]
        cut = call("get_causal_cut", run=run)["facts"]["items"]
        assert [each["fact"] for each in cut] == [each["fact"] for each in details["cut"]] != []
        gaps = call("rank_gaps", run=run)["gaps"]["items"]
        assert [each["urn"] for each in gaps] == [each["subject"] for each in details["missing"]]
        facts = call("list_facts", run=run, asset=cut[0]["asset"], limit=50)["facts"]
        assert cut[0]["fact"] in facts["items"]

        readers = [each for each in explained["assets"]["items"] if each.get("via") != "sibling"]
        edits = [{"action": "remove_asset", "asset": each["urn"]} for each in readers]
        simulation = call("simulate_context_change", run=run, edits=edits)
        assert simulation["simulation"] is True
        assert simulation["actual"]["verdict"] == "blocked" != simulation["simulated"]["verdict"]
        assert "breaking-lineage" in simulation["rules_cleared"]
        assert call("explain_decision", run=run, limit=50) == explained

        assert call("verify_warrant", warrant=approved["warrant"])["verdict"] == "valid"
        assert call("verify_warrant", warrant="bundle")["verdict"] == "valid"
        chain = call("verify_chain", warrant="bundle")
        assert [each["kind"] for each in chain["records"]] == ["bundle", "passport"]
        assert chain["verdict"] == "valid"
        assert call("get_record_state", run=passed["run"])["state"] == "in_force"
        assert call("check_lease", paths=["coupons.sql"])["verdict"] == "valid"

        assert call("list_holds", dataset="products")["answer"] == "not_held"

        judged = call("judge_change", operation="drop", dataset="orders", column="gift_message")
        assert judged["outcome"] == "pass"
        assert call("get_record_state", run=judged["run"])["state"] == "awaiting_approval"
        assert portal.call(session.call_tool, "approve", {"run": judged["run"]}).isError
        assert catalog_writes(tmp_path / "home") == before

        # The person takes over, with the command that the agent was given.
        command = re.search(r"`warrant (approve .*?)`", judged["approval"])[1]
        assert cli(*command.split()).status == 0
        assert call("get_record_state", run=judged["run"])["state"] == "in_force"

    assert called == {tool.name for tool in tools}
    recording = {tool.name for tool in tools if not tool.annotations.readOnlyHint}
    assert recording == {"judge_change", "check_lease"}
    # The client logs any line on stdout that is not the protocol.
    assert [each for each in caplog.records if each.levelno >= logging.ERROR] == []
    assert (tmp_path / "stderr").read_text() == ""
