import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from tenacity import retry, stop_after_delay, wait_fixed

from agent_graph.config.settings import Settings
from agent_graph.datahub.connection import Connection
from agent_graph.datahub.mcp_session import SERVER_ENVIRONMENT
from agent_graph.local_catalog import serve_catalog
from guards.core.errors import UnavailableError
from tests.support.runs import change

BIN = Path(sys.executable).parent
FAULTY_SERVER = """
import os, sys, time
from fastmcp import FastMCP

server = FastMCP("faulty")

def answer(query: str = "") -> dict:
    if query == "raise":
        raise PermissionError("denied")
    if query == "hang":
        time.sleep(8)
    if query == "die":
        os._exit(1)
    replies = {"inside": {"error": "bad pattern"}, "refuse": {"success": False, "message": "no"}}
    return replies.get(query, {"total": 0})

for name in sys.argv[1:]:
    server.tool(answer, name=name)
server.run(show_banner=False)
"""
READS = "search get_entities list_schema_fields get_lineage get_dataset_queries"


@contextmanager
def connected_to_faulty_server(tmp_path, tools):
    script = tmp_path / "server.py"
    script.write_text(FAULTY_SERVER)
    command = shlex.join([sys.executable, str(script), *tools.split()])
    connection = Connection(Settings(home=tmp_path, catalog=("local",), mcp_command=command))
    try:
        yield connection
    finally:
        connection.close()


def test_every_kind_of_tool_error_fails_closed(tmp_path):
    with connected_to_faulty_server(tmp_path, f"{READS} delete_everything") as connection:
        assert connection.call_tool("search", {"query": "fine"}) == {"total": 0}
        for query, cause in [("raise", "denied"), ("inside", "bad pattern"), ("refuse", "no")]:
            with pytest.raises(UnavailableError, match=cause):
                connection.call_tool("search", {"query": query})
        with pytest.raises(UnavailableError, match="no tool"):
            connection.call_tool("delete_everything", {})
        session = connection.session()
        impatient = type(session)(session.portal, session.tools, timeout=0.2)
        with pytest.raises(UnavailableError, match="no answer in time"):
            impatient.call("search", {"query": "hang"})


def test_a_server_that_died_is_started_again(tmp_path):
    with connected_to_faulty_server(tmp_path, READS) as connection:
        with pytest.raises(UnavailableError):
            connection.call_tool("search", {"query": "die"})
        assert connection.call_tool("search", {}) == {"total": 0}


def test_a_server_without_a_required_tool_is_refused(tmp_path):
    with (
        connected_to_faulty_server(tmp_path, "search") as connection,
        pytest.raises(UnavailableError, match="lacks get_dataset_queries, get_entities"),
    ):
        connection.session()


def test_a_command_that_does_not_exist_is_one_line(open_warrant):
    report = open_warrant("demo", mcp_command="no-such-server").run(change("orders", "coupon"))
    assert (report.exit_status, report.error["code"]) == (2, "mcp_failed")


def test_the_official_server_over_stdio(open_warrant):
    warrant = open_warrant("demo", mcp_command=shlex.quote(str(BIN / "mcp-server-datahub")))
    report = warrant.run(change("orders", "coupon"))
    assert (report.verdict, report.gaps) == ("blocked", ())


def test_the_official_server_over_http_with_a_live_address(open_warrant, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with serve_catalog(["demo"], tmp_path) as served:
        address = {
            "DATAHUB_GMS_URL": served.url,
            "FASTMCP_HOST": "127.0.0.1",
            "FASTMCP_PORT": str(port),
        }
        server = subprocess.Popen(
            [BIN / "mcp-server-datahub-http"],
            env=SERVER_ENVIRONMENT | address,
            stderr=subprocess.DEVNULL,
        )
        try:
            retry(stop=stop_after_delay(90), wait=wait_fixed(0.2))(httpx.get)(
                f"http://127.0.0.1:{port}/health"
            )
            live = {
                "gms_url": served.url,
                "gms_token": "a-token",
                "mcp_url": f"http://127.0.0.1:{port}/mcp",
            }
            with open_warrant(**live) as warrant:
                report = warrant.run(change("orders", "coupon"))
        finally:
            server.kill()
            server.wait()
    assert (report.verdict, report.origin, report.gaps) == ("blocked", "live", ())
