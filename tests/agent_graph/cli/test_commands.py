import io
import json
import os
import subprocess
import sys

import pytest

from guards.core.urns import dataset_urn
from tests.support import metadata as m

DEMO = ("--catalog", "demo")
DESIGNED_KEYS = {
    *("format", "run", "origin", "planner", "trace", "plan", "outcome", "verdict", "score"),
    *("message", "sources", "error", "findings", "impact", "gaps", "checks", "artifacts"),
    *("warrant", "digest", "writes"),
}


@pytest.mark.parametrize(
    ("arguments", "status", "outcome"),
    [
        (["run", "can I drop orders.gift_message?"], 0, "pass"),
        (["change", "drop", "orders", "coupon"], 1, "block"),
        (["change", "rename", "orders", "gift_message", "coupon"], 1, "block"),
        (["change", "drop", "orders", "cupon"], 2, "clarify"),
        (["change", "retype", "orders", "coupon", "varchr"], 2, "error"),
        (["change", "retype", "orders", "coupon", "text; drop table x"], 2, "error"),
        (["change", "retype", "orders", "coupon", "text not null"], 2, "error"),
        (["change", "drop", "orders", "coupon", "--git-repo", "."], 2, "error"),
        (["change", "drop", "orders"], 1, "block"),
        (["change", "drop", "orders.gift_message"], 0, "pass"),
        (["change", "drop"], 2, "error"),
        (["run", "  "], 2, "error"),
        (["run", "x" * 5000], 2, "error"),
        (["show", "nothing"], 2, "error"),
    ],
)
def test_json_is_one_object_and_the_status_follows_it(cli, arguments, status, outcome):
    done = cli(*arguments, *DEMO, "--json")
    assert (done.status, done.json["outcome"]) == (status, outcome)
    assert done.json.keys() >= DESIGNED_KEYS


def test_a_misspelt_name_lists_the_near_matches(cli):
    assert "coupon" in cli("change", "drop", "orders", "cupon", *DEMO).stdout
    assert "shop.orders" in cli("change", "drop", "ordres", "coupon", *DEMO).stdout


def test_the_screen_has_the_verdict_reasons_owners_paths_and_next_step(cli):
    screen = cli("run", "can I drop orders.order_total?", *DEMO).stdout
    assert screen.startswith("BLOCKED")
    for part in ("breaking-lineage", "owners:", "path:", "Could not be established", "Next:"):
        assert part in screen
    assert len(screen.splitlines()) <= 45
    assert "\x1b" not in screen


def test_a_set_clock_ages_the_evidence_and_is_declared(cli, monkeypatch):
    monkeypatch.setenv("WARRANT_NOW", "2999-01-01T00:00:00Z")
    done = cli("change", "drop", "orders", "gift_message", *DEMO)
    assert done.status == 3
    assert "stale-evidence" in done.stdout
    assert "WARRANT_NOW" in done.stdout


def test_with_no_catalog_the_error_names_each_way(cli):
    done = cli("run", "can I drop orders.coupon?")
    assert (done.status, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    ways = ("target/", "connector", "--catalog demo", "DATAHUB_GMS_URL", ".datahubenv")
    assert all(way in done.stderr for way in ways)


def test_an_internal_error_never_exits_zero(cli, monkeypatch):
    monkeypatch.setattr("agent_graph.views.terminal.impact_sections", lambda *_: 1 / 0)
    monkeypatch.setattr("agent_graph.runtime.stops.compose", lambda *_: 1 / 0)
    done = cli("change", "drop", "orders", "gift_message", *DEMO, "--json")
    assert (done.status, done.json["error"]["code"]) == (2, "internal")


def test_catalog_text_stays_text_in_a_terminal(cli, catalog, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    orders, hostile = dataset_urn("hive", "orders"), dataset_urn("hive", "[red]x[/oops]\x1b[2J")
    path = catalog(m.dataset(orders, {"a": "INT"}), m.dataset(hostile, edges=[(orders, "a", "a")]))
    screen = cli("change", "drop", "orders", "a", "--catalog", path).stdout
    assert "[red]x[/oops]" in screen
    assert "\x1b[2J" not in screen


def test_runs_and_show_return_what_was_run(cli):
    first = cli("run", "can I drop orders.coupon?", *DEMO, "--json").json
    assert [(r["run"], r["verdict"]) for r in cli("runs", "--json").json["runs"]] == [
        (first["run"], "blocked")
    ]
    assert "can I drop orders.coupon?" in cli("runs").stdout
    assert cli("show", first["run"][:4], "--json").json == first
    everything = cli("show", "last").stdout
    assert all(entry["name"] in everything for entry in first["impact"])


def test_plan_reads_a_goal_a_line_and_records_no_run(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("drop orders.coupon\n\nbake a cake\n"))
    lines = cli("plan", *DEMO, "--json").stdout.splitlines()
    assert [json.loads(line)["job"] for line in lines] == ["change", "clarify"]
    assert cli("runs", "--json").json["runs"] == []


def test_loaded_files_are_used_only_when_named(cli, catalog):
    path = catalog(m.dataset(dataset_urn("hive", "orders"), {"a": "INT"}))
    assert cli("catalog", "load", path, "--json").json["entities"] == {"dataset": 1}
    assert cli("change", "drop", "orders", "a", "--catalog", "local").status == 0
    assert cli("change", "drop", "orders", "a").status == 2


@pytest.mark.slow
def test_doctor_passes_on_the_demo_and_gives_a_remedy_without_a_catalog(cli):
    healthy = cli("doctor", *DEMO, "--json")
    states = {check["name"]: check["state"] for check in healthy.json["checks"]}
    assert (healthy.status, states["catalog"], states["MCP server"]) == (0, "pass", "pass")
    lost = cli("doctor")
    assert lost.status == 2
    assert "--catalog demo" in lost.stdout + lost.stderr


def test_help_imports_none_of_the_stack():
    code = "import sys; from agent_graph.cli import main; sys.argv[1:] = ['--help']\n"
    code += "try: main()\nfinally: print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "change" in done.stdout
    assert not {"langgraph", "pydantic", "sqlglot", "httpx"} & set(done.stderr.split())


def test_a_run_that_fails_after_judging_leads_with_the_error(cli, tmp_path):
    (tmp_path / "file").touch()
    done = cli("fixtures", "customers", "--rows", "3", *DEMO, "--out", str(tmp_path / "file"))
    assert (done.status, done.stderr[:7]) == (2, "error: ")
    assert "VERIFIED" not in done.stdout + done.stderr


@pytest.mark.parametrize("write", ["streams.print_json(1)", "streams.console().print('x')"])
def test_a_closed_pipe_is_not_reported_as_a_block(write):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-c", f"from agent_graph.cli import streams; {write}"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
