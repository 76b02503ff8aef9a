"""A decision is made once, and runs about the same failure share one hold."""

from datetime import timedelta
from pathlib import Path

import httpx
import pytest

from agent_graph.datahub.records import properties_of
from agent_graph.local_catalog import serve_catalog
from agent_graph.runtime.replay import replay
from agent_graph.runtime.request import Request
from guards.records.writeback.marks import PASSPORT
from tests.support import approvals as a
from tests.support import metadata as m
from tests.support.events import SECRET
from tests.support.faults import intercepted
from tests.support.holds import (
    BY_BOTH,
    BY_PRICE,
    BY_UNITS,
    SALES,
    SHOP,
    STAGED,
    failure,
    held,
    open_incidents,
    receiving,
    repaired,
    tags,
)
from tests.support.homes import files_holding
from tests.support.runs import change


@pytest.fixture
def source(catalog):
    return catalog(*SHOP)


@pytest.fixture
def warrant(open_warrant, source):
    return open_warrant(source)


def event(*columns):
    failures = [{"dataset": SALES, "column": c, "rule": f"{c} >= 0"} for c in columns]
    return Request(plan={"job": "incident"}, inputs={"event": {"format": 1, "failures": failures}})


def marks(warrant):
    with warrant.reading() as context:
        aspects = ["globalTags", "structuredProperties", "editableDatasetProperties"]
        entity = context.gms.get(a.ORDERS, aspects)
    description = entity["editableDatasetProperties"]["value"]["description"]
    return len(entity["globalTags"]["value"]["tags"]), properties_of(entity), description


def test_a_released_hold_says_who_released_it_and_cannot_come_back(warrant):
    run = held(warrant, "price").run
    release = repaired(warrant, run, "price").run
    assert warrant.show(run).hold.state == "repair_verified"
    warrant.approve(release, by="on-call")
    shown, stale = warrant.show(run), warrant.approve(run)
    assert (shown.hold.state, shown.hold.run, shown.hold.by) == ("released", release, "on-call")
    assert [each.run for each in warrant.show(release).hold.runs] == [run, release]
    assert (stale.decision_status, "Already approved" in stale.message) == (0, True)
    for final in (run, release):
        assert not warrant.show(final).approval.can_undo
        assert warrant.undo(final).decision_status == 1
    assert (tags(warrant), open_incidents(warrant), warrant.show(run)) == ({}, [], shown)
    assert replay(Path(shown.trace)).writes == shown.writes


def test_a_repeat_or_a_refusal_leaves_the_record_as_it_was(warrant):
    approved = held(warrant, "price")
    trace = Path(approved.trace).read_bytes()
    statuses = [each(approved.run).decision_status for each in (warrant.approve, warrant.reject)]
    assert (statuses, warrant.show(approved.run)) == ([0, 1], approved)
    assert Path(approved.trace).read_bytes() == trace


def test_another_machine_s_undo_refuses_before_any_write(warrant, open_warrant, tmp_path):
    with warrant.reading() as context:
        context.gms.config()
        url = context.connection._gms_url()
    other = open_warrant(gms_url=url, home=tmp_path / "other")
    waiting = other.run(failure("price")).run
    warrant.undo(held(warrant, "price").run)
    refused = other.approve(waiting)
    assert (refused.decision_status, tags(warrant)) == (1, {})
    assert f"warrant again {waiting}" in refused.message
    anew = other.again(waiting)
    assert anew.plan["rule"] == "price >= 0"
    assert (other.approve(anew.run).decision_status, set(tags(warrant))) == (0, {BY_PRICE, BY_BOTH})


def test_an_undo_also_takes_off_what_another_run_added_to_the_hold(open_warrant, catalog):
    warrant = open_warrant(catalog(*SHOP, m.common(BY_PRICE, tags=["critical"])))
    narrow = held(warrant, "price", inputs={"severity": "low"})
    assert set(tags(warrant)) == {BY_PRICE}
    release = repaired(warrant, narrow.run, "price")
    held(warrant, "price")
    assert "the hold has changed" in warrant.approve(release.run).message
    warrant.undo(narrow.run)
    assert (tags(warrant), open_incidents(warrant)) == ({}, [])


def test_a_hold_on_two_failures_ends_the_hold_on_one_of_them(warrant):
    held(warrant, "price")
    both = warrant.approve(warrant.run(event("price", "units")).run)
    warrant.undo(both.run)
    assert (tags(warrant), open_incidents(warrant)) == ({}, [])


def test_no_tag_goes_on_before_its_incident(warrant):
    def denied(request, forward):
        return httpx.Response(403) if request.url.path.endswith("/incidentInfo") else forward()

    run = warrant.run(failure("price")).run
    with intercepted(denied):
        assert warrant.approve(run).decision_status == 2
    assert (tags(warrant), warrant.show(run).hold.state) == ({}, "proposed")
    assert (warrant.approve(run).hold.state, len(tags(warrant))) == ("held", 2)


def test_an_old_approval_of_a_change_does_not_replace_a_newer_one(open_warrant, catalog):
    warrant = open_warrant(catalog(a.TABLE))
    older = warrant.approve(warrant.run(a.DROP).run)
    newer = warrant.approve(warrant.run(change(a.ORDERS, "id")).run)
    standing = marks(warrant)
    warrant.approve(older.run)
    assert marks(warrant) == standing
    undone = warrant.undo(older.run)
    count, properties, description = marks(warrant)
    assert (count, properties[PASSPORT]) == (1, standing[1][PASSPORT])
    assert ("drop note" in description, "drop id" in description) == (False, True)
    assert (undone.earlier_writes, "the signed record" in undone.message) == (older.writes, True)
    warrant.undo(newer.run)
    assert marks(warrant) == (0, {}, "")


def test_a_run_that_waited_too_long_is_expired_and_waits_no_more(open_warrant, source, cli):
    run = open_warrant(source, now=a.NOW).run(failure("price")).run
    later = open_warrant(now=a.NOW + timedelta(hours=72))
    assert (later.show(run).approval.state, later.approve(run).decision_status) == ("expired", 1)
    assert cli("runs", "--waiting", "--json").json["runs"] == []


def test_an_unknown_column_is_said_with_its_near_matches(warrant):
    request = event("price")
    request.inputs["event"]["failures"][0] = {"dataset": SALES, "column": "prise"}
    assert "no column `prise`, so every column is suspect. Was `price` meant?" in (
        warrant.run(request).message
    )


def test_the_owners_hear_once_of_a_hold_and_once_of_its_release(open_warrant, source, tmp_path):
    with receiving() as (url, messages):
        warrant = open_warrant(source, slack_webhook=url, site_url="https://warrant.example/")
        proposed = warrant.run(failure("price"))
        assert (proposed.writes[-1].kind, messages) == ("message", [])
        for run in (proposed.run, proposed.run, warrant.run(failure("price")).run):
            assert warrant.approve(run).decision_status == 0
        release = warrant.approve(repaired(warrant, proposed.run, "price").run)
    hold, released = (each["text"].splitlines() for each in messages)
    assert hold == [
        "On hold: price of shop.sales breaks price &gt;= 0.",
        "finance: postgres by_both and postgres by_price",
        f"https://warrant.example/runs/{proposed.run}",
    ]
    assert (released[0].startswith("Released"), released[1]) == (True, hold[1])
    assert replay(Path(release.trace)).writes == release.writes
    assert files_holding(tmp_path / "home", "a-secret-path") == []


def test_a_channel_that_is_down_does_not_keep_the_hold_from_standing(open_warrant, source):
    with receiving(500) as (url, _):
        warrant = open_warrant(source, slack_webhook=url)
        report = warrant.approve(warrant.run(failure("price")).run)
    assert (report.writes[-1].state, report.hold.state) == ("failed", "held")


def test_an_undo_tells_the_orchestrator(open_warrant, source):
    with receiving() as (url, plans):
        warrant = open_warrant(source, webhook_url=url, webhook_secret=SECRET)
        approved = held(warrant, "units")
        warrant.undo(approved.run)
    hold, release = plans
    assert (hold["hold"], STAGED in hold["allow"]) == ([BY_BOTH, BY_UNITS], True)
    assert release == {"format": 1, "type": "release", "hold": approved.writes[0].value["id"]}


def test_runs_are_found_by_words_job_table_outcome_and_waiting(warrant, cli):
    decided, waiting = held(warrant, "price").run, warrant.run(failure("units")).run
    asked = warrant.run(Request(plan={"job": "question", "topic": "owner", "datasets": [STAGED]}))

    def found(*arguments):
        return [each["run"] for each in cli("runs", "--json", *arguments).json["runs"]]

    assert found("--waiting") == found("UNITS", "--table", "sales") == [waiting]
    assert found("--job", "incident") == found("--outcome", "block") == [waiting, decided]
    assert (found("--table", "stg_"), found("%")) == ([asked.run], [])


@pytest.mark.parametrize("revoked_in", ["home", "another home"])
def test_a_repeated_approval_of_a_revoked_passport_is_refused(open_warrant, catalog, revoked_in):
    with serve_catalog([catalog(a.TABLE)], Path("catalog")) as served:
        warrant = open_warrant(gms_url=served.url)
        approved = warrant.approve(warrant.run(a.DROP).run)
        assert warrant.approve(approved.run).decision_status == 0
        other = open_warrant(gms_url=served.url, home=Path(revoked_in).absolute())
        other.revoke(approved.warrant, "not this week")
        again = warrant.approve(approved.run)
    assert (again.decision_status, "revoked: not this week" in again.message) == (1, True)
