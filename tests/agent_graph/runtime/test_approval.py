import io
import sys
from datetime import timedelta
from pathlib import Path

import httpx
import pytest

from agent_graph.datahub import writer
from agent_graph.datahub.connection import Connection
from agent_graph.runtime.replay import replay
from guards.core.errors import UnavailableError
from guards.core.urns import dataset_urn, field_urn
from tests.support import metadata as m
from tests.support.approvals import DROP, HUMAN_TEXT, NOW, ORDERS, TABLE, stored
from tests.support.faults import editing, failing, intercepted
from tests.support.runs import change

STG = dataset_urn("postgres", "shop.stg")


def states(report):
    return {write.state for write in report.writes}


def write_of(report, kind):
    return next(write for write in report.writes if write.kind == kind)


@pytest.fixture
def source(catalog):
    return catalog(TABLE)


@pytest.fixture
def untouched(source, tmp_path):
    def check(report):
        held = stored(
            {"home": tmp_path / "home", "catalog": [source]}, {w.urn for w in report.writes}
        )
        return "arrant" not in repr(list(held.values()))

    return check


def test_a_run_writes_nothing_then_one_approval_applies_and_a_second_skips(
    open_warrant, source, untouched, raises_incident
):
    proposed = open_warrant(source).run(DROP)
    assert (states(proposed), proposed.warrant, untouched(proposed)) == ({"proposed"}, None, True)
    tomorrow = open_warrant()
    first, second = (
        tomorrow.approve(proposed.run, digest=proposed.digest),
        tomorrow.approve(proposed.run),
    )
    assert (states(first), states(second)) == ({"applied"}, {"skipped"})
    assert (first.decision_status, second.decision_status, untouched(first)) == (0, 0, False)
    assert first.approval == second.approval


def test_the_official_server_reads_back_what_was_written(open_warrant, source):
    warrant = open_warrant(source)
    report = warrant.approve(warrant.run(DROP).run)
    document = write_of(report, "document").urn
    tools = warrant._engine.unrecorded().tools
    entity = repr(tools.read("get_entities", urns=[ORDERS]))
    for mark in ("Warrant-Change-Approved", "change_approved", "The change to drop note", document):
        assert mark in entity
    found = tools.read("grep_documents", urns=[document], pattern="Approved by tester")
    assert found["total_matches"] == 1


def test_human_text_survives_and_each_column_keeps_one_block(open_warrant, source, tmp_path):
    warrant = open_warrant(source)
    for request in (DROP, change(ORDERS, "id"), change(ORDERS, "note", "rename", "memo")):
        assert warrant.approve(warrant.run(request).run).decision_status == 0
    [entity] = stored({"home": tmp_path / "home", "catalog": [source]}, [ORDERS])[ORDERS]
    human, note, other = entity["editableDatasetProperties"]["value"]["description"].split("\n\n")
    assert (human, "rename note to memo" in note, "drop id" in other) == (HUMAN_TEXT, True, True)


def test_the_same_decision_run_again_writes_nothing_new(open_warrant, source):
    warrant = open_warrant(source)
    warrant.approve(warrant.run(DROP).run)
    assert states(warrant.approve(warrant.run(DROP).run)) == {"skipped"}


@pytest.mark.parametrize(
    ("movement", "says"),
    [
        (m.common(ORDERS, tags=["PII"]), "tag or term PII was added"),
        (
            m.aspect(field_urn(ORDERS, "note"), "globalTags", m.tag_list(["PII"])),
            "on column note, tag or term PII was added",
        ),
        (m.common(ORDERS, owners=["finance"]), "owner shop was removed"),
        (m.dataset(STG, upstreams=[ORDERS]), "postgres stg joined the lineage"),
        (m.incident("urn:li:incident:1", ORDERS), "incident Bad rows was added"),
    ],
)
def test_moved_evidence_refuses_and_says_what_moved(
    open_warrant, source, untouched, movement, says
):
    proposed = open_warrant(source).run(DROP)
    m.write_catalog(Path(source), TABLE, movement)
    refused = open_warrant().approve(proposed.run)
    assert (refused.decision_status, says in refused.message, untouched(proposed)) == (
        1,
        True,
        True,
    )


def test_a_wrong_digest_an_old_run_or_a_changed_policy_refuses(
    open_warrant, source, untouched, tmp_path
):
    policy = tmp_path / "policy.toml"
    policy.write_text("[approval]\nsecond_person = true")
    proposed = open_warrant(source, policy=policy, now=NOW).run(DROP)

    def refusal(hours=1, by="second", digest=None):
        report = open_warrant(now=NOW + timedelta(hours=hours)).approve(
            proposed.run, by=by, digest=digest
        )
        return report.message if report.decision_status == 1 else None

    assert "digest" in refusal(digest="0" * 64)
    assert "digest" in refusal(digest=proposed.digest[:2])
    assert "digest" in refusal(digest="")
    assert "has expired" in refusal(hours=72)
    assert "second person" in refusal(by="Tester")
    policy.write_text("")
    assert "policy changed" in refusal()
    assert untouched(proposed)
    policy.write_text("# Two people.\n[approval]\nsecond_person = true")
    assert refusal(hours=71) is None


def test_a_second_and_different_answer_is_refused(open_warrant, source, untouched):
    warrant = open_warrant(source)
    rejected = warrant.reject(warrant.run(DROP).run)
    assert (rejected.approval.state, warrant.approve(rejected.run).decision_status) == (
        "rejected",
        1,
    )
    assert untouched(rejected)
    approved = warrant.approve(warrant.run(DROP).run)
    assert warrant.reject(approved.run).decision_status == 1
    assert warrant.show(approved.run).approval.state == "approved"


def test_a_blocked_request_cannot_be_approved(cli):
    assert (
        cli("change", "drop", "orders", "coupon", "--catalog", "demo", "--json").json["writes"]
        == []
    )
    done = cli("approve", "last")
    assert (done.status, "--out" in done.stderr) == (1, True)


@pytest.mark.parametrize("text", ['allow = ["*:snowflake,*"]', 'kinds = ["document"]'])
def test_nothing_outside_the_allow_list_is_proposed(open_warrant, source, tmp_path, text):
    (tmp_path / "policy.toml").write_text(f"[writeback]\n{text}")
    warrant = open_warrant(source, policy=tmp_path / "policy.toml")
    report = warrant.run(DROP)
    assert (report.writes, "Nothing can be written" in report.notes[-1]) == ((), True)
    assert warrant.approve(report.run).decision_status == 1


def test_an_outage_at_approval_exits_2_and_leaves_the_plan_open(open_warrant, source):
    warrant = open_warrant(source)
    run = warrant.run(DROP).run
    with intercepted(failing("ScrollLineage", httpx.Response(400))):
        assert warrant.approve(run).decision_status == 2
    assert states(warrant.approve(run)) == {"applied"}


def test_a_tool_that_denies_is_recorded_as_failed(open_warrant, source, monkeypatch):
    call = Connection.call_tool

    def unknown_tag(self, name, arguments):
        denied = {"tag_urns": ["urn:li:tag:undefined"]} if name == "add_tags" else {}
        return call(self, name, arguments | denied)

    warrant = open_warrant(source)
    monkeypatch.setattr(Connection, "call_tool", unknown_tag)
    report = warrant.approve(warrant.run(DROP).run)
    tag = write_of(report, "tag")
    assert (report.decision_status, tag.state, "undefined" in tag.detail) == (2, "failed", True)


def test_an_incident_that_was_stored_before_a_time_out_is_not_raised_again(
    open_warrant, source, raises_incident
):
    creates = []

    def store_then_time_out(request, forward):
        response = forward()
        if request.url.path.endswith("/incidentInfo"):
            creates.append(request)
            raise httpx.ReadTimeout("late")
        return response

    warrant = open_warrant(source)
    run = warrant.run(DROP).run
    with intercepted(store_then_time_out):
        reports = warrant.approve(run), warrant.approve(run)
    assert [write_of(report, "incident").state for report in reports] == ["applied", "skipped"]
    assert len(creates) == 1


def test_an_incident_that_the_server_cannot_list_is_unverified(
    open_warrant, source, raises_incident, monkeypatch
):
    monkeypatch.setattr(writer, "INDEX_WAITS", (0.01,))
    warrant = open_warrant(source)
    run = warrant.run(DROP).run
    unlisted = lambda reply: reply["data"]["entities"][0]["incidents"].update(total=0, incidents=[])  # noqa: E731
    with intercepted(editing("DatasetIncidents", unlisted)):
        report = warrant.approve(run)
    assert (report.decision_status, write_of(report, "incident").state) == (2, "unverified")


def test_undo_removes_tags_and_resolves_incidents_and_a_recurrence_is_new(
    open_warrant, source, raises_incident, tmp_path
):
    warrant = open_warrant(source)
    proposed = warrant.run(DROP)
    assert warrant.undo(proposed.run).decision_status == 1
    incident = write_of(warrant.approve(proposed.run), "incident").urn
    undone = warrant.undo(proposed.run)
    assert [(w.kind, w.state) for w in undone.writes] == [
        ("property_removal", "applied"),
        ("description_removal", "applied"),
        ("tag_removal", "applied"),
        ("incident_resolution", "applied"),
        ("document", "applied"),
    ]
    held = stored({"home": tmp_path / "home", "catalog": [source]}, [ORDERS, incident])
    assert held[ORDERS][0]["globalTags"]["value"]["tags"] == []
    assert held[incident][0]["incidentInfo"]["value"]["status"]["state"] == "RESOLVED"
    assert "undone" in warrant.verify(undone.warrant).message
    assert warrant.undo(proposed.run).decision_status == 0
    assert warrant.approve(proposed.run).decision_status == 1
    assert write_of(warrant.run(DROP), "incident").urn != incident


def test_a_replay_reaches_the_same_statement_and_neither_signs_nor_writes(
    open_warrant, source, monkeypatch
):
    warrant = open_warrant(source)
    approved = warrant.approve(warrant.run(DROP).run)

    def forbidden(*_, **__):
        raise UnavailableError("a replay reached outside")

    for name in ("send", "call_tool"):
        monkeypatch.setattr(Connection, name, forbidden)
    monkeypatch.setattr("agent_graph.runtime.warrants.signing.signing_key", forbidden)
    replayed = replay(Path(approved.trace))
    assert (replayed.digest, replayed.writes, replayed.warrant) == (
        approved.digest,
        approved.writes,
        None,
    )


def test_in_chat_only_the_literal_command_approves(cli, source, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("drop orders.note\nyes, approve it\n"))
    assert "applied" not in cli("chat", "--catalog", source).stdout
    monkeypatch.setattr(sys, "stdin", io.StringIO("drop orders.note\n/approve\n"))
    assert "Writes: 9 applied" in cli("chat", "--catalog", source).stdout


@m.needs_shared
def test_a_showcase_package_is_approved_once_while_its_request_stays_blocked(
    open_warrant, tmp_path, monkeypatch
):
    monkeypatch.setattr("agent_graph.adapters.dbt.find_spec", lambda name: None)
    (tmp_path / "policy.toml").write_text("[change]\nraise_incident = true")
    warrant = open_warrant(m.SHOWCASE, policy=tmp_path / "policy.toml")
    request = change("snowflake:customers", "cust_email", "rename", "contact_email", out="package")
    run = warrant.run(request).run
    first, second = warrant.approve(run), warrant.approve(run)
    assert (first.verdict, states(first), states(second)) == ("blocked", {"applied"}, {"skipped"})
    entity = repr(
        warrant._engine.unrecorded().tools.read("get_entities", urns=first.plan["datasets"])
    )
    for mark in (
        "Warrant-Migration-Approved",
        "migration_approved",
        "A staged migration",
        "INCIDENTS",
    ):
        assert mark in entity
    assert warrant.verify("package/warrant.json").verdict == "valid"
