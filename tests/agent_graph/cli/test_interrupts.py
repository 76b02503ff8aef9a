"""A real SIGINT, sent as a terminal sends it: to a real process and to its children."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from agent_graph.adapters.dbt import has_dbt
from tests.support import interrupted
from tests.support.processes import PROCESSES

DEMO = ("--catalog", "demo")
DROP = ("change", "drop", "orders", "coupon", *DEMO)


def interrupt(moment, *arguments):
    """Run the command, press Ctrl-C at the moment, and return its status and all it printed."""
    process = PROCESSES.Process(
        target=interrupted.command, args=(moment, arguments, dict(os.environ), Path.cwd())
    )
    process.start()
    try:
        deadline = time.monotonic() + 90
        while not Path("reached").exists():
            assert process.is_alive(), Path("printed").read_text()
            assert time.monotonic() < deadline
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGINT)
        process.join(40)
        return process.exitcode, Path("printed").read_text()
    finally:
        process.kill()


def resumed(cli, moment, *arguments):
    status, printed = interrupt(moment, *arguments)
    if moment == "write" and printed.endswith("interrupted: repeat the command to finish it\n"):
        assert cli(*arguments).status == 0
        return cli("show", arguments[1], "--json").json
    line = re.fullmatch(r"error: .*interrupted: continue with `warrant (resume \w+)`\n", printed)
    assert (status, bool(line)) == (2, True), printed
    return cli(*line[1].split(), "--json").json


@pytest.mark.parametrize("module", ["typer", "sqlmodel"])
@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_during_start_up(module, flags):
    code = (
        "import os, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"due = [('import', {module!r})]\n"
        "def hook(event, of):\n"
        "    if event == 'import' and (event, of[0]) in due:\n"
        "        due.clear(), os.kill(os.getpid(), signal.SIGINT)\n"
        "sys.addaudithook(hook)\n"
        "from agent_graph.cli import main; main()"
    )
    command = [sys.executable, "-c", code, *DROP, *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (130, "" if flags else "interrupted\n")
    assert not flags or json.loads(done.stdout)["error"]["code"] == "interrupted"


@pytest.mark.parametrize("moment", ["mcp_read", "gms_read"])
def test_while_the_catalog_stalls(cli, moment):
    report = resumed(cli, moment, *DROP)
    assert (report["verdict"], report["gaps"]) == ("blocked", [])
    assert cli("replay", report["trace"]).status == 0


def test_during_a_query_that_duckdb_ends_with_its_own_error(cli):
    assert resumed(cli, "query", "fixtures", "products", *DEMO)["verdict"] == "verified"


def test_when_a_library_swallows_it_and_waits_on(cli):
    assert resumed(cli, "swallowed", *DROP)["verdict"] == "blocked"


@pytest.mark.slow
@pytest.mark.skipif(not has_dbt(), reason="dbt is not installed")
def test_during_a_dbt_proof(cli):
    report = resumed(cli, "dbt", "change", "drop", "raw_customers", "phone", *DEMO, "--out", "m")
    assert {c["name"]: c["state"] for c in report["checks"]}[
        "dbt build of the sample project"
    ] == "pass"
    assert cli("verify", "m/manifest.json").status == 0


def test_during_write_back(cli):
    run = cli("incident", "contain", "orders", "order_total", *DEMO, "--json").json["run"]
    report = resumed(cli, "write", "approve", run)
    assert report["approval"]["state"] == "approved"
    assert {write["state"] for write in report["writes"]} == {"applied", "skipped"}
