from dataclasses import replace
from datetime import timedelta

import pytest

from guards.core.case import Case, Judgement
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.snapshot import Assertion, Column, Gap, Incident, Label, Owner, Query, Receipt, Sql
from guards.core.verdict import Verdict
from guards.records.warrants.record import Approval, Record
from guards.records.writeback.eligibility import PRE_APPROVER, Present, reasons_against, refusals
from guards.records.writeback.evidence import evidence_digest, what_moved
from guards.records.writeback.marks import TAG_PREFIX, description_block
from guards.records.writeback.plan import Write, WritePlan
from tests.support.snapshots import NOW, asset, snapshot, urn

ORDERS, OTHER = urn("orders[1]"), urn("other")
TABLE = asset(ORDERS, "id note", assertions=(Assertion("urn:li:assertion:1", result="SUCCESS"),))
TAG = Write("tag", ORDERS, "")
PLAN = WritePlan(Record(kind="passport", request={}, policy="policy"), None, (TAG,))
PASSED = Judgement(Verdict("pass", "low_risk"), "")


def case(evidence=None, **policy):
    evidence = evidence or snapshot(TABLE, asset(OTHER))
    return Case(Plan(job="change"), evidence, Policy.model_validate(policy), NOW)


def refused(under=None, by="approver", digest=PLAN.digest, **now):
    present = replace(Present(NOW, "policy", (), "requester"), **now)
    return list(refusals(PLAN, under or case(), Approval(by=by, at=NOW, digest=digest), present))


@pytest.mark.parametrize(
    "write",
    [
        Write("tag", OTHER, ""),
        Write("tag_removal", OTHER, ""),
        Write("description", OTHER, ""),
        Write("incident", "urn:li:incident:1", "", {"asset": OTHER}),
        Write("document", "urn:li:document:1", "", {"assets": [ORDERS, OTHER]}),
    ],
    ids=lambda write: write.kind,
)
def test_every_asset_that_a_write_marks_must_be_on_the_allow_list(write):
    plan = replace(PLAN, writes=(TAG, write))
    assert reasons_against(plan, case(writeback={"allow": [ORDERS, "*other*"]}), PASSED, []) == []
    (reason,) = reasons_against(plan, case(writeback={"allow": [ORDERS]}), PASSED, [])
    assert "other is outside" in reason


def test_one_kind_that_the_policy_lacks_bars_the_plan():
    assert reasons_against(PLAN, case(writeback={"kinds": ["tag"]}), PASSED, []) == []
    assert reasons_against(PLAN, case(writeback={"kinds": ["incident"]}), PASSED, [])


@pytest.mark.parametrize(
    ("holds", "fails", "cause"),
    [
        ({"digest": PLAN.digest[:12].upper()}, {"digest": PLAN.digest[:11]}, "digest"),
        ({}, {"digest": "0" * 64}, "digest"),
        ({"now": NOW + timedelta(hours=71)}, {"now": NOW + timedelta(hours=72)}, "72 hours"),
        ({}, {"policy_digest": "other"}, "policy changed"),
        ({}, {"changed_files": ["a.sql"]}, "files changed"),
    ],
)
def test_each_refusal_has_a_near_miss(holds, fails, cause):
    assert refused(**holds) == []
    (reason,) = refused(**fails)
    assert cause in reason


def test_a_second_person_is_anyone_but_the_requester():
    strict = case(approval={"second_person": True})
    assert (refused(by="requester"), refused(strict)) == ([], [])
    assert "second person" in refused(strict, by="Requester")[0]


def test_the_policy_approves_only_its_kinds_and_only_on_whole_evidence():
    whole, cut = Receipt("aspects", "", True), Receipt("lineage", "", False)

    def by_policy(kinds, *receipts):
        evidence = snapshot(TABLE, receipts=receipts, gaps=(Gap(ORDERS, "cut"),))
        return refused(case(evidence, approval={"pre_approved": kinds}), by=PRE_APPROVER)

    assert by_policy(["tag"], whole) == []
    assert by_policy([], whole) == ["the policy pre-approves nothing"]
    assert by_policy(["incident"], whole) == ["the policy does not pre-approve the kind tag"]
    assert by_policy(["tag"], whole, cut) == ["some evidence could not be read (cut)"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"description": "New"}, "its description changed"),
        ({"properties": {"dbt_unique_id": "x"}}, "its properties changed"),
        ({"presence": "removed"}, "presence went from 'live' to 'removed'"),
        ({"deprecation": ""}, "deprecation went from None to ''"),
        ({"labels": (Label("urn:li:tag:PII", "PII"),)}, "tag or term PII was added"),
        ({"owners": (Owner("urn:li:corpGroup:a", "A"),)}, "owner A was added"),
        ({"incidents": (Incident("urn:li:incident:2", "Late"),)}, "incident Late was added"),
        ({"queries": (Query("urn:li:query:1", "Q", ""),)}, "observed query Q was added"),
        ({"sql": (Sql("select 1"),)}, "SQL"),
        ({"inputs": (OTHER,)}, "input shop.other was added"),
        ({"columns": TABLE.columns[:1]}, "column note was removed"),
        ({"columns": TABLE.columns[::-1]}, "the list of each column changed"),
        ({"columns": (Column("id", "id", "TEXT"), TABLE.columns[1])}, "on column id, native type"),
        ({"assertions": (Assertion("urn:li:assertion:1", result="FAILURE"),)}, ":1 changed"),
    ],
)
def test_any_change_to_an_asset_moves_the_evidence(change, said):
    before, now = snapshot(TABLE), snapshot(replace(TABLE, **change))
    (moved,) = what_moved(before, now, ["urn:li:incident:ours"])
    assert said in moved
    assert evidence_digest(before) != evidence_digest(now)


def test_an_asset_that_joins_or_leaves_moves_the_evidence():
    fewer, more = snapshot(TABLE), snapshot(TABLE, asset(OTHER))
    assert what_moved(fewer, more) == ["snowflake other joined the lineage"]
    assert what_moved(more, fewer) == ["snowflake other left the lineage"]


def test_warrant_s_own_marks_and_routine_ingestion_do_not():
    marked = replace(
        TABLE,
        description=description_block("note", "is going", "warrant-" + "0" * 32),
        labels=(Label(TAG_PREFIX + "Quarantine", "Quarantine"),),
        incidents=(Incident("urn:li:incident:ours", "Ours"),),
        properties={"rows": "5"},
        assertions=(replace(TABLE.assertions[0], result_at=NOW),),
    )
    assert what_moved(snapshot(TABLE), snapshot(marked), ["urn:li:incident:ours"]) == []


@pytest.mark.parametrize(
    ("signal", "needs_a_person"),
    [
        ({"dataset": ORDERS, "column": "note"}, False),
        ({"dataset": ORDERS, "column": "ntoe"}, True),
        ({"dataset": ORDERS}, False),
        ({"column": "ntoe"}, False),
    ],
)
def test_the_policy_approves_no_signal_on_a_column_that_every_sibling_lacks(signal, needs_a_person):
    evidence = snapshot(replace(TABLE, siblings=(OTHER,)), asset(OTHER))
    under = replace(case(evidence, approval={"pre_approved": ["tag"]}), facts={"signals": [signal]})
    assert bool(refused(under, by=PRE_APPROVER)) == needs_a_person
