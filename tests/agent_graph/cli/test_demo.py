import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from agent_graph.cli.streams import console
from agent_graph.demo import workspace
from agent_graph.demo.tour import Stop
from agent_graph.demo.view import print_stop

ELSEWHERE = {
    "DATAHUB_GMS_URL": "not an address",
    "WARRANT_DATABASE_URL": "not a database",
    "WARRANT_WEBHOOK_URL": "not a webhook",
    "WARRANT_POLICY": "missing.toml",
    "WARRANT_CATALOG": "missing.json",
}
"""Each of these would fail any run that read it."""


@pytest.fixture(autouse=True)
def without_dbt(monkeypatch):
    monkeypatch.setitem(sys.modules, "dbt", None)


def source(file, monkeypatch):
    printed = subprocess.run(["sh", "-c", f". ./{file} && env -0"], capture_output=True, text=True)
    after = dict(entry.split("=", 1) for entry in printed.stdout.split("\0") if entry)
    for name in os.environ.keys() - after.keys():
        monkeypatch.delenv(name)
    for name in ("WARRANT_HOME", "PATH"):
        monkeypatch.setenv(name, after[name])


def test_the_tour_runs_every_job_and_its_workspace_works(cli, tmp_path, monkeypatch, capsys):
    for name, value in ELSEWHERE.items():
        monkeypatch.setenv(name, value)
    before = dict(os.environ)
    done = cli("demo", "--json", "--out", "it's mine")
    assert done.status == 0, done.json["message"]
    assert (dict(os.environ), Path.cwd()) == (before, tmp_path)
    assert not any(Path(home).exists() for home in ("home", ".warrant"))
    stops = [Stop(**stop) for stop in done.json["stops"]]
    jobs = {stop.report.plan["job"] for stop in stops if stop.report.plan}
    assert jobs >= {
        "change",
        "fixtures",
        "model",
        "lease",
        "incident",
        "recovery",
        "drift",
        "question",
        "check",
    }

    for number, stop in enumerate(stops):
        print_stop(stop, number, console())
    screen = capsys.readouterr().out
    assert all(f"$ {stop.command}\n" in screen for stop in stops)
    assert "not run: dbt build of the sample project (dbt is not installed" in screen
    assert "fct_revenue: reads order_amount" in " ".join(screen.split())
    assert len(screen.splitlines()) < 100

    monkeypatch.chdir(done.json["workspace"])
    source("env.sh", monkeypatch)
    assert cli("show", stops[0].report.run).status == 0
    tried = re.findall(r"^warrant (.*?)(?:  # (\w+))?$", Path("README.md").read_text(), re.M)
    assert len(tried) > 10
    for arguments, verdict in tried:
        if arguments not in ("serve", "chat"):
            done = cli(*shlex.split(arguments), "--json")
            assert done.json["verdict"] == verdict if verdict else done.status == 0, arguments
    assert_serves(stops[1].report.run)

    reader = Path("shop/models/marts/fct_revenue.sql")
    reader.write_text(reader.read_text().replace("order_amount", "gross_amount"))
    assert cli("check", "--project-dir", "shop").status == 0
    leased = reader.with_name("fct_shipments.sql")
    leased.write_text(f"-- Edited.\n{leased.read_text()}")
    assert "file-changed" in cli("check", "--project-dir", "shop").stdout


def assert_serves(run):
    command = [sys.executable, "-c", "from agent_graph.cli import main; main()", "serve"]
    with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().split()[1]
            with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as client:
                client.get(link)
                assert run in client.get(httpx.URL(link).join("/runs")).text
        finally:
            server.terminate()


@pytest.mark.slow
def test_without_git_the_gate_is_shown_as_not_run(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    done = cli("demo")
    assert (done.status, done.stderr) == (0, "")
    assert "--project-dir shop\n    not run: Git is not installed" in done.stdout
    assert "cd warrant-demo && source env.sh" in done.stdout


def test_a_run_that_errors_fails_the_tour(cli, monkeypatch):
    monkeypatch.setattr("agent_graph.runtime.nodes.observe.job_named", lambda *_: 1 / 0)
    done = cli("demo")
    assert done.status == 2
    assert "the tour stopped at `warrant run" in done.stderr
    assert "ZeroDivisionError" in done.stderr


def test_an_outcome_that_the_tour_did_not_promise_fails_it(cli, monkeypatch):
    texts = workspace._texts
    lenient = {
        "warrant.toml": 'catalog = "demo"\nplanner = "rules"\npolicy = "policy.toml"\n',
        "policy.toml": '[rules.breaking-lineage]\nseverity = "pass"\n',
    }
    monkeypatch.setattr(workspace, "_texts", lambda folder: texts(folder) | lenient)
    done = cli("demo", "--json")
    assert (done.status, done.json["error"]["code"]) == (2, "tour_failed")
    assert "should give block" in done.json["message"]


def test_nothing_of_the_user_s_is_overwritten(cli):
    first = workspace.create(None)
    (first / "README.md").write_text("mine")
    assert workspace.create(None) == Path("warrant-demo-2")
    for taken in (first, first / "README.md"):
        assert cli("demo", "--out", taken).status == 2
    assert (first / "README.md").read_text() == "mine"


def test_git_does_not_see_the_workspace():
    subprocess.run(["git", "init", "--quiet"], check=True)
    with workspace.entered(workspace.create(None)):
        workspace.open_branch()
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""
