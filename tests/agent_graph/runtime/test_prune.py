from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from sqlmodel import select

from agent_graph.audit.tables import StoredEvidence
from agent_graph.runtime import engine
from agent_graph.runtime.replay import replay
from agent_graph.runtime.request import Request
from tests.support.approvals import DROP, TABLE
from tests.support.events import needs_postgres, new_database
from tests.support.holds import SALES, SHOP, failure, held, repaired
from tests.support.runs import change

BLOCKED = change(SALES, "price")


@pytest.fixture
def source(catalog):
    return catalog(*SHOP, TABLE)


def pruned(warrant):
    pruner = warrant.pruner(0)
    return pruner.apply(pruner.plan())


def test_it_shows_first_and_removes_only_when_told(open_warrant, source, cli):
    report = open_warrant(source).run(BLOCKED)
    assert cli("prune", "--yes", "--json").json["runs"] == []
    shown = cli("prune", "--older-than", "0").stdout
    assert (report.run in shown, "add --yes" in shown, Path(report.trace).exists()) == (True,) * 3
    assert "Removed 1 run" in cli("prune", "--older-than", "0", "--yes").stdout
    assert (cli("show", report.run).status, Path(report.trace).exists()) == (2, False)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=needs_postgres)])
def database(request):
    with new_database() if request.param == "postgres" else nullcontext() as url:
        yield url


def test_what_is_needed_stays_and_can_still_be_used(open_warrant, source, database):
    with open_warrant(source, database_url=database) as warrant:
        old, hold = warrant.run(BLOCKED).run, held(warrant, "price").run
        waiting, passport = warrant.run(failure("units")).run, warrant.run(DROP).run
        asking = warrant.run(Request(goal="who owns the zebras table?")).run
        signed = warrant.approve(passport).warrant
        done = pruned(warrant)
        assert (done.runs, done.kept) == (
            [old],
            {
                hold: "its hold is in force",
                waiting: "it waits for a decision",
                passport: "its warrant is live",
                asking: "it waits to be resumed",
            },
        )
        assert warrant.verify(signed).outcome == "pass"
        assert warrant.resume(asking, "sales").outcome == "pass"
        assert replay(Path(warrant.approve(waiting).trace)).approval.state == "approved"
        assert warrant.approve(repaired(warrant, hold, "price").run).decision_status == 0


def test_with_the_last_run_goes_all_evidence_but_no_signed_record(open_warrant, source):
    warrant = open_warrant(source)
    warrant.undo(held(warrant, "price").run)
    signed = warrant.approve(warrant.run(DROP).run).warrant
    later = open_warrant(source, now=datetime.now(UTC) + timedelta(days=40))
    assert (len(pruned(later).runs), later.runs(), Path(signed).exists()) == (2, [], True)
    assert later.pruner(0).engine.ledger.rows(select(StoredEvidence.digest)) == []


def test_a_revoked_passport_stays_revoked(open_warrant, source):
    warrant = open_warrant(source)
    signed = warrant.approve(warrant.run(DROP).run).warrant
    warrant.revoke(signed, "not now")
    assert (len(pruned(warrant).runs), warrant.verify(signed).outcome) == (2, "block")


def test_an_approval_that_was_cut_off_stays_after_it_has_expired(open_warrant, source):
    warrant = open_warrant(source)
    run = warrant.run(failure("price")).run
    with patch.object(engine, "record_stop", side_effect=SystemExit), pytest.raises(SystemExit):
        warrant.approve(run)
    later = open_warrant(source, now=datetime.now(UTC) + timedelta(days=40))
    assert list(pruned(later).kept) == [run]
    assert later.undo(run).decision_status == 0


def test_a_run_that_began_after_the_list_was_shown_stays(open_warrant, source):
    warrant = open_warrant(source)
    warrant.run(BLOCKED)
    pruner = warrant.pruner(0)
    shown, newer = pruner.plan(), warrant.run(BLOCKED)
    pruner.apply(shown)
    assert [run.id for run in warrant.runs()] == [newer.run]
    assert warrant.explain(newer.run).verdict == "blocked"
