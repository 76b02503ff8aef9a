"""Machines that share nothing but PostgreSQL and the catalog."""

from pathlib import Path

import pytest

from agent_graph.local_catalog import serve_catalog
from agent_graph.runtime.request import Request
from tests.support.events import free_port, needs_postgres, new_database


@needs_postgres
def test_a_run_is_asked_on_one_machine_answered_on_another_and_approved_on_a_third(
    open_warrant, tmp_path, cli
):
    with new_database() as database, serve_catalog(["demo"], tmp_path / "catalog") as served:
        shared = {"gms_url": served.url, "database_url": database}
        first, second, third = (open_warrant(home=tmp_path / name, **shared) for name in "abc")
        asked = first.run(Request(goal="who owns payments?\0"))
        assert second.resume(asked.run, "the shop one").outcome == "pass"
        proposed = second.run(Request(goal="get rid of legacy_code in customers"))
        assert {write.state for write in third.approve(proposed.run[:6]).writes} == {"applied"}
        shown = first.show(proposed.run)
    assert shown.approval.state == "approved"
    assert Path(shown.trace).is_relative_to(tmp_path / "a")
    assert cli("replay", shown.trace).status == 0
    assert not list(tmp_path.glob("[abc]/*.db"))


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgresql://warrant:hunter2-hunter2@127.0.0.1:{port}/x", "check WARRANT_DATABASE_URL"),
        ("postgresql://warrant:hunter2-hunter2@127.0.0.1:port/x", "is not an address"),
        ("mysql://warrant:hunter2-hunter2@127.0.0.1/x", "give postgresql://"),
    ],
)
def test_a_database_that_cannot_be_opened_is_one_line_without_the_password(
    cli, monkeypatch, address, cause
):
    monkeypatch.setenv("WARRANT_DATABASE_URL", address.format(port=free_port()))
    failed = cli("runs", "--json")
    assert (failed.status, cause in failed.json["message"]) == (2, True)
    assert "hunter2" not in failed.stdout + failed.stderr
