"""What becomes of an event, with a worker in this process."""

import threading
from contextlib import ExitStack
from unittest.mock import patch

import httpx
import pytest
from sqlalchemy import text

from agent_graph.event_queue import worker
from agent_graph.event_queue.attempt import attempt
from agent_graph.event_queue.worker import working
from agent_graph.jobs.incident_events import event_in, json_object
from agent_graph.runtime.engine import Engine
from guards.core.errors import InputError
from guards.records.writeback.eligibility import PRE_APPROVER
from tests.support import events as e
from tests.support.faults import failing, intercepted, operation_of
from tests.support.incidents import contain

AWAY = httpx.Response(400, text="index closed")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=e.needs_postgres)])
def database(request):
    with ExitStack() as stack:
        yield stack.enter_context(e.new_database()) if request.param == "postgres" else None


@pytest.fixture
def team(open_warrant, catalog, tmp_path):
    def opened(policy="", count=1, **settings):
        (tmp_path / "policy.toml").write_text(policy)
        file = catalog(*e.tables(count, chained=True))
        return open_warrant(file, policy=tmp_path / "policy.toml", **settings)

    return opened


def accept(warrant, number=0, **more):
    event = event_in(json_object(e.event(number, **more), "test"), "test")
    return warrant.event_queue().accept(f"event-{number}", "digest", event)


def try_once(warrant, run, number=1):
    attempt(warrant.event_queue(), run, number, "here", back_off=(60,))
    return listed(warrant, run)


def listed(warrant, run):
    return warrant.event_queue().listing(1, run_id=run)["events"][0]


def refusing_writes(request, forward):
    is_write = request.method == "POST" and "/entity/incident" in request.url.path
    return AWAY if is_write and "batchGet" not in request.url.path else forward()


def stages(event):
    return [stage["name"] for stage in event["stages"]]


def test_approval_stays_with_a_person(team):
    warrant = team()
    run = accept(warrant)
    with pytest.raises(InputError, match=f"warrant events {run}"):
        warrant.show(run)
    event = try_once(warrant, run)
    assert stages(event) == ["received", "started", "judged", "waiting"]
    assert (event["state"], event["verdict"]) == ("done", "quarantine")
    assert {write.state for write in warrant.show(run).writes} == {"proposed"}
    assert {write.state for write in warrant.approve(run).writes} == {"applied"}


def test_a_policy_that_pre_approves_only_some_kinds_writes_nothing(team):
    warrant = team('[approval]\npre_approved = ["incident", "document"]')
    event = try_once(warrant, accept(warrant))
    assert event["approval"] == "pending"
    assert "does not pre-approve the kind tag and tag_definition" in event["stages"][-1]["detail"]


def test_a_column_that_the_catalog_lacks_needs_a_person(team):
    warrant = team(e.PRE_APPROVING)
    event = try_once(warrant, accept(warrant, column="amuont"))
    assert (event["verdict"], event["approval"]) == ("quarantine", "pending")
    assert "no column `amuont`" in event["stages"][-1]["detail"]


def test_the_policy_s_name_gives_a_person_no_more_than_the_policy_allows(team):
    warrant = team("[approval]\nsecond_person = true")
    refused = warrant.approve(warrant.run(contain(e.table(0))).run, by=PRE_APPROVER)
    assert "the policy pre-approves nothing" in refused.message
    assert {write.state for write in refused.writes} == {"proposed"}


def test_pre_approved_writes_are_applied_once_and_the_run_replays(team, database, cli):
    warrant = team(e.PRE_APPROVING, database_url=database)
    run = accept(warrant)
    first = try_once(warrant, run)
    assert try_once(warrant, run) == first
    report = warrant.show(run)
    assert report.approval.by == PRE_APPROVER
    assert {write.state for write in report.writes} == {"applied"}
    assert cli("replay", report.trace).status == 0


def test_a_failed_read_is_retried_and_never_pre_approved(team):
    warrant = team(e.PRE_APPROVING)
    run = accept(warrant)
    with intercepted(failing("ScrollLineage", AWAY)):
        event = try_once(warrant, run)
    assert (event["state"], event["approval"]) == ("retrying", "pending")
    assert "could not be read" in warrant.approve(run, by=PRE_APPROVER).message
    event = try_once(warrant, run, 2)
    assert (event["state"], event["approval"]) == ("done", "approved")
    assert not warrant.show(run).gaps


@pytest.mark.parametrize("action", ["approve", "reject"])
def test_a_retry_leaves_a_person_s_decision_alone(team, action):
    warrant = team(e.PRE_APPROVING)
    run = accept(warrant)
    with intercepted(failing("ScrollLineage", AWAY)):
        try_once(warrant, run)
        decided = getattr(warrant, action)(run, by="on-call")
    assert decided.approval.by == "on-call"
    assert try_once(warrant, run, 2)["state"] == "done"
    assert warrant.show(run) == decided


def test_a_retry_does_not_write_again_what_a_person_is_undoing(team):
    warrant = team(e.PRE_APPROVING)
    run = accept(warrant)
    with intercepted(refusing_writes):
        assert try_once(warrant, run)["state"] == "retrying"
    with intercepted(lambda request, forward: AWAY):
        undoing = warrant.undo(run, by="on-call")
    assert undoing.approval.state == "undoing"
    assert try_once(warrant, run, 2)["state"] == "done"
    assert warrant.show(run) == undoing


def test_an_attempt_that_is_cut_off_leaves_no_report_of_the_one_before(team):
    warrant = team()
    run = accept(warrant)
    with intercepted(failing("ScrollLineage", AWAY)):
        assert try_once(warrant, run)["approval"] == "pending"
    with patch.object(Engine, "advance", side_effect=SystemExit), pytest.raises(SystemExit):
        try_once(warrant, run, 2)
    assert listed(warrant, run)["approval"] is None
    with pytest.raises(InputError, match="no report yet"):
        warrant.approve(run)
    assert stages(try_once(warrant, run, 2))[-3:] == ["resumed", "judged", "waiting"]


@pytest.mark.parametrize("reply", [None, AWAY], ids=["succeeds", "fails"])
def test_a_worker_that_lost_its_lock_does_not_reopen_what_another_finished(team, database, reply):
    warrant = team(database_url=database)
    run, queue = accept(warrant), warrant.event_queue()

    def overtaken(request, forward):
        if (event := queue.event_of(run)).state == "running":
            queue.record(event, "finished", "elsewhere", "done")
        return reply or forward()

    with intercepted(overtaken):
        event = try_once(warrant, run)
    assert (event["state"], stages(event)) == ("done", ["received", "started", "finished"])


@e.needs_postgres
def test_losing_the_sessions_that_hold_its_locks_costs_no_attempt(team):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"

    def disconnecting(request, forward):
        if operation_of(request) == "ScrollLineage":
            warrant.event_queue().ledger.rows(
                text(f"SELECT pg_terminate_backend(pid, 5000) {others} AND query LIKE '%advisory%'")
            )
        return forward()

    with e.new_database() as database:
        warrant = team(database_url=database)
        run = accept(warrant)
        with intercepted(disconnecting):
            assert stages(try_once(warrant, run)) == ["received", "started", "judged", "waiting"]


def test_an_event_about_no_table_is_a_dead_letter_at_once(team):
    warrant = team()
    event = try_once(warrant, accept(warrant, dataset="no_such_table"))
    assert event["state"] == "dead"
    assert "no_such_table" in event["stages"][-1]["detail"]


def test_an_event_that_keeps_killing_workers_is_a_dead_letter(team):
    warrant = team()
    run, queue = accept(warrant), warrant.event_queue()
    for stage in ["started", *["resumed"] * 4]:
        queue.record(queue.event_of(run), stage, "", "running")
    assert "5 workers died" in try_once(warrant, run)["stages"][-1]["detail"]


def test_an_outage_backs_off_to_a_dead_letter_that_a_person_can_retry(
    team, database, cli, monkeypatch
):
    warrant = team(e.PRE_APPROVING, database_url=database)
    monkeypatch.setenv("WARRANT_DATABASE_URL", database or "")
    with working(warrant.event_queue(), back_off=(0.01, 0.02)):
        with intercepted(lambda request, forward: AWAY):
            run = accept(warrant)
            e.until(lambda: listed(warrant, run)["state"] == "dead")
        assert stages(listed(warrant, run))[1:] == ["started", "failed"] * 2 + ["started", "dead"]
        assert "index closed" in cli("events", "--state", "dead").stdout

        assert cli("events", run, "--retry").status == 0
        e.until(lambda: listed(warrant, run)["state"] == "done")
    assert warrant.show(run).approval.state == "approved"
    assert "only a dead letter" in cli("events", run, "--retry").stderr
    assert "by tester" in cli("events", run).stdout


def test_a_worker_that_is_stopped_does_not_wait_for_an_attempt_for_ever(team):
    warrant, began, exited = team(), threading.Event(), threading.Event()
    accept(warrant)
    with (
        patch.object(worker, "_GRACE_SECONDS", 1),
        patch.object(worker, "attempt", lambda *_: (began.set(), exited.wait(30))),
        patch("os._exit", lambda _: exited.set()),
        working(warrant.event_queue()),
    ):
        assert began.wait(30)
    assert exited.is_set()


def test_events_along_one_lineage_do_not_refuse_each_other_for_good(team):
    warrant = team(e.PRE_APPROVING, count=6)
    runs = [accept(warrant, number) for number in range(6)]
    with working(warrant.event_queue(), back_off=(0.01,) * 5):
        e.until(lambda: all(listed(warrant, run)["state"] in ("done", "dead") for run in runs))
    assert {listed(warrant, run)["approval"] for run in runs} == {"approved"}
