from dataclasses import replace

import pytest
from hypothesis import given, settings

from guards.core.case import Case
from guards.core.errors import InputError
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.snapshot import Asset, Column, ColumnEdge, Gap, Snapshot, Sql
from guards.core.urns import dataset_urn
from guards.core.verdict import Check
from guards.jobs.change import judge_change
from guards.jobs.explain import explanation
from guards.jobs.explain.simulation import EvidenceEdit, facts_about, supposing
from guards.jobs.explain.standing import record_state
from tests.support.graphs import as_snapshot, graphs, table
from tests.support.snapshots import NOW

ORDERS, TOTALS = (dataset_urn("postgres", f"shop.{name}") for name in ("orders", "totals"))
TWIN, CHART = dataset_urn("dbt", "shop.totals"), "urn:li:chart:(looker,sales)"
COLUMNS = (Column("id"), Column("note"))
READER = Asset(
    TOTALS,
    name="shop.totals",
    platform="postgres",
    columns=COLUMNS,
    inputs=(ORDERS,),
    siblings=(TWIN,),
    edges=(ColumnEdge(ORDERS, "id", "id"), ColumnEdge(ORDERS, "note", "note")),
    sql=(Sql("select id, note from shop.orders"),),
)
ASSETS = [
    Asset(ORDERS, name="shop.orders", platform="postgres", columns=COLUMNS),
    READER,
    replace(READER, urn=TWIN, platform="dbt", siblings=(TOTALS,)),
    Asset(CHART, "chart", "Sales", "looker", inputs=(ORDERS,)),
]
DROP = Plan(job="change", datasets=(ORDERS,), column="note", operation="drop")
CASE = Case(DROP, Snapshot({each.urn: each for each in ASSETS}), Policy(), NOW)


def judged(*edits, case=CASE):
    return judge_change(supposing(case, judge_change(case).impact, edits))


def rules(judgement):
    return {finding.rule for finding in judgement.verdict.findings}


@pytest.mark.parametrize(
    ("edit", "cleared", "added"),
    [
        (
            EvidenceEdit("set_sql", TOTALS, "select id, '' as note from shop.orders"),
            {"breaking-lineage"},
            (),
        ),
        (
            EvidenceEdit(
                "set_sql", TOTALS, "select id, '' as note from shop.orders where note > ''"
            ),
            (),
            (),
        ),
        (EvidenceEdit("set_sql", TOTALS, "not sql ("), {"breaking-lineage"}, ()),
        (EvidenceEdit("remove_asset", TWIN), {"breaking-lineage"}, ()),
        (EvidenceEdit("add_edge", CHART, "ID"), {"unknown-consumer"}, ()),
        (EvidenceEdit("add_owner", ORDERS, "shop"), {"missing-owner"}, ()),
        (EvidenceEdit("add_assertion", ORDERS, "not_null_id"), {"no-assertion"}, ()),
        (EvidenceEdit("add_incident", ORDERS, "Late"), (), {"open-incident"}),
        (EvidenceEdit("add_label", ORDERS, "PII"), (), {"sensitive-data"}),
        (EvidenceEdit("add_label", ORDERS, "PII", "note"), (), {"sensitive-data"}),
        (EvidenceEdit("add_label", ORDERS, "PII", "id"), (), ()),
    ],
)
def test_each_edit_moves_the_rule_that_it_bears_on(edit, cleared, added):
    before, after = rules(judged()), rules(judged(edit))
    assert (before - after, after - before) == (set(cleared), set(added))


@pytest.mark.parametrize(
    ("edit", "exposure"),
    [
        (EvidenceEdit("set_sql", TOTALS, "not sql ("), "unknown"),
        (EvidenceEdit("add_edge", CHART, "note"), "exposed"),
    ],
)
def test_an_edit_is_judged_and_not_taken_for_a_fix(edit, exposure):
    assert {entry.urn: entry.exposure for entry in judged(edit).impact}[edit.urn] == exposure


def test_an_edge_feeds_the_named_column_from_an_input_that_is_no_sibling():
    built = replace(READER, inputs=(ORDERS, TWIN), edges=())
    case = replace(CASE, snapshot=Snapshot({**CASE.snapshot.assets, TOTALS: built}))
    supposed = supposing(case, (), [EvidenceEdit("add_edge", TOTALS, "note", "id")])
    assert supposed.snapshot.assets[TOTALS].edges == (ColumnEdge(ORDERS, "note", "id"),)


def test_edits_apply_in_order():
    marked = EvidenceEdit("add_label", ORDERS, "PII", "note")
    unmarked = EvidenceEdit("remove_fact", ORDERS, "has note marked PII")
    assert judged(marked, unmarked) == judged() != judged(marked)


def test_a_gap_about_something_unread_can_only_be_removed():
    gap = Gap("urn:li:chart:(looker,lost)", "the read failed")
    case = replace(CASE, snapshot=replace(CASE.snapshot, gaps=(gap,)))
    assert [fact.text for fact in facts_about(case, (), gap.subject)] == [gap.message]
    assert "evidence-gap" in rules(judged(case=case))
    assert judged(EvidenceEdit("remove_fact", gap.subject, gap.message), case=case) == judged()
    with pytest.raises(InputError, match="did not read"):
        judged(EvidenceEdit("add_owner", gap.subject, "shop"), case=case)


@given(graphs())
@settings(max_examples=40)
def test_removing_a_fact_of_a_cut_gives_what_the_cut_foretold(nodes):
    plan = Plan(job="change", datasets=(table(0),), column="a", operation="drop")
    case = Case(plan, as_snapshot(nodes), Policy(), NOW)
    for fact in explanation.explain(case, judge_change, None).cut:
        if not case.snapshot.assets[fact.subject].siblings:
            edit = EvidenceEdit("remove_fact", fact.subject, fact.fact)
            assert judged(edit, case=case).verdict.label == fact.without_in_full


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            EvidenceEdit("remove_fact", TOTALS, "is slow"),
            "name one of .*`takes note from orders.note`",
        ),
        (EvidenceEdit("remove_fact", CHART, "is slow"), "none to remove"),
        (EvidenceEdit("remove_asset", ORDERS), "name a downstream asset"),
        (EvidenceEdit("set_sql", TOTALS, " "), "needs a `value`"),
        (EvidenceEdit("add_owner", TOTALS, "shop", "id"), "takes no `column`"),
        (EvidenceEdit("add_label", TOTALS, "PII", "nope"), "no column `nope`"),
        (EvidenceEdit("add_edge", CHART, "nope"), "no input of `looker chart Sales`"),
    ],
)
def test_an_edit_that_cannot_apply_is_refused(edit, message):
    with pytest.raises(InputError, match=message):
        judged(edit)


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ({"signature": "pass", "evidence": "pass"}, "in_force"),
        ({"signature": "pass", "evidence": "not_run"}, "unconfirmed"),
        ({"signature": "pass", "a later check": "fail"}, "unconfirmed"),
        ({}, "unconfirmed"),
        ({"chain": "not_run", "evidence": "stale"}, "stale"),
        ({"expiry": "fail", "evidence": "stale"}, "expired"),
        ({"expiry": "fail", "revocation": "fail"}, "revoked"),
        ({"trust": "fail", "supersession": "fail"}, "untrusted"),
    ],
)
def test_a_record_is_in_force_only_when_every_check_passed(states, expected):
    assert record_state([Check(*each) for each in states.items()]) == expected
