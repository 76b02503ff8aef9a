"""An explanation rests on all the evidence, and tells one reason from a second."""

import pytest

from guards.core.case import Case
from guards.core.errors import InputError
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.snapshot import Assertion, Column, Gap, Incident, Label, Owner, Query
from guards.jobs.change import judge_change
from guards.jobs.explain import explanation
from guards.jobs.explain.explanation import explain
from tests.support.snapshots import NOW, asset, snapshot, urn

ORDERS = urn("orders")
PLAN = Plan(job="change", datasets=(ORDERS,), column="a", operation="drop")
PII = Label("urn:li:tag:pii", "PII")


def explained(*assets, guard=judge_change, subject=None, **rest):
    return explain(Case(PLAN, snapshot(*assets, **rest), Policy(), NOW), guard, subject)


def test_the_guard_is_first_given_the_evidence_put_together_again_in_full():
    described = {
        "labels": (PII,),
        "owners": (Owner("urn:li:corpuser:ann", "Ann"),),
        "incidents": (Incident("i", "Late"),),
        "queries": (Query("q", "", "select 1"),),
        "assertions": (Assertion("t"),),
        "description": "Sales.",
    }
    columns = [Column("a", labels=(PII,)), Column("b")]
    edges = [(ORDERS, "a", "a"), (ORDERS, "b", "b")]
    assets = asset(ORDERS, columns), asset(urn("stg"), columns, edges=edges, sql="(", **described)
    seen = []

    def guard(case):
        seen.append(case.snapshot)
        return judge_change(case)

    explained(*assets, guard=guard, gaps=(Gap(ORDERS, "late"),), ingested_at={ORDERS: NOW})
    assert seen[1] == seen[0]


def test_a_fact_that_has_a_second_reason_beside_it_changes_nothing_alone():
    one, two = (asset(f"urn:li:chart:(looker,{n})", edges=[(ORDERS, "a")]) for n in "12")
    for readers, decision in (([one], "review_required"), ([one, two], "blocked")):
        [fact] = explained(asset(ORDERS, "a"), *readers).cut
        assert (fact.fact, fact.without) == ("reads orders.a", "review_required")
        assert fact.without_in_full == decision


def test_a_label_on_a_column_is_a_fact_that_can_be_left_out():
    found = explained(asset(ORDERS, [Column("a", labels=(PII,))], assertions=(Assertion("t"),)))
    assert [(fact.fact, fact.without) for fact in found.cut] == [("has a marked PII", "low_risk")]


def test_a_table_is_cleared_by_its_schema_together_with_its_edges():
    stg = asset(urn("stg"), "b", edges=[(ORDERS, "b", "b")])
    found = explained(asset(ORDERS, "a b"), stg, subject=stg.urn)
    assert (found.decision, [fact.without for fact in found.cut]) == ("clear", ["unknown"] * 2)


def test_a_gap_puts_in_doubt_all_that_is_not_exposed():
    reads, other = (asset(urn(c), "x", edges=[(ORDERS, c, "x")]) for c in "ab")
    [missing] = explained(asset(ORDERS, "a b"), reads, other, gaps=(Gap(ORDERS, "late"),)).missing
    assert missing.settles == (other.urn,)


def test_an_assets_action_is_explained_where_it_has_one():
    case = Case(PLAN, snapshot(asset(ORDERS, "a"), asset(urn("b"), inputs=[ORDERS])), Policy(), NOW)
    judgement = judge_change(case)
    judgement.impact[0].action = "quarantine"
    assert explanation.decision_of(judgement, urn("b")) == "quarantine"
    assert explanation.decision_of(judgement, urn("c")) == "not downstream"


def test_an_explanation_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(explanation, "MAX_ASSETS_JUDGED", 1)
    with pytest.raises(InputError, match="name one asset"):
        explained(asset(ORDERS, "a"), asset(urn("b"), edges=[(ORDERS, "a", "x")]))


def test_one_asset_is_explained_by_what_leads_to_it():
    first = asset(urn("first"), "a", edges=[(ORDERS, "a", "a")])
    gone = asset(urn("gone"), "x", edges=[(first.urn, "a", "x")], presence="removed")
    stg = asset(urn("stg"), "y", edges=[(gone.urn, "x", "y")], inputs=[urn("unseen")])
    chart = asset("urn:li:chart:(looker,sales)", edges=[(stg.urn, "y")])
    blind = asset(urn("blind"), inputs=[ORDERS])
    found = explained(asset(ORDERS, "a"), first, gone, stg, chart, blind, subject=chart.urn)
    assert [fact.subject for fact in found.cut] == [first.urn, gone.urn, stg.urn, chart.urn]
    assert (found.decision, found.missing) == ("exposed", ())
    assert len(explained(asset(ORDERS, "a"), blind, subject=blind.urn).missing) == 1
