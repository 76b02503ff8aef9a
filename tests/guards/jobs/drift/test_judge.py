"""The drift verdict, and the choice of the workflow to run."""

from dataclasses import replace

import pytest
from pydantic import ValidationError

from guards.core.canonical import plain
from guards.core.case import Case
from guards.core.errors import InputError
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.snapshot import Gap, Label
from guards.jobs.drift.judge import judge_drift, propose_findings
from guards.jobs.drift.rank import rank
from guards.jobs.drift.trips import Trip
from guards.jobs.drift.values import generated_values
from guards.jobs.drift.workflows import Workflows, filled, loose_ends
from tests.guards.jobs.drift.checkout import SAME, trip, trips, workflow
from tests.support.snapshots import NOW, asset, snapshot, urn

ORDERS = urn("orders")
ASSETS = (
    asset(ORDERS, "id total"),
    asset(urn("mart"), inputs=[ORDERS], labels=(Label("urn:li:tag:Critical", "Critical"),)),
    asset(urn("stock")),
    replace(asset("urn:li:chart:(looker,7)", inputs=[ORDERS]), name="Daily Sales"),
)
GAP = Gap(ORDERS, "its lineage was cut short")
DRIFTED, SILENT = trip({"total": 4242}), Trip((), outage="gave no answer")


def case_for(gaps=(), **changed):
    flows = [workflow(name=name).model_dump(by_alias=True) for name in ("buy", "refund")]
    facts = {
        "workflows": {"workflows": flows},
        "trips": {name: plain(trips(each)) for name, each in changed.items()},
    }
    plan = Plan(job="drift", datasets=(ORDERS,))
    return Case(plan, snapshot(*ASSETS, gaps=gaps), Policy(), NOW, facts)


@pytest.mark.parametrize(
    ("facts", "label", "results"),
    [
        ({"buy": SAME}, "no_drift", ["no_drift", "not run"]),
        ({}, "inconclusive", ["not run", "not run"]),
        ({"buy": SAME, "refund": SILENT}, "inconclusive", ["no_drift", "inconclusive"]),
        ({"buy": SAME, "gaps": (GAP,)}, "inconclusive", ["no_drift", "not run"]),
        ({"buy": SAME, "refund": DRIFTED}, "drift", ["no_drift", "drift"]),
        ({"buy": DRIFTED, "refund": SILENT}, "drift", ["drift", "inconclusive"]),
    ],
)
def test_no_drift_needs_a_workflow_that_ran_and_no_doubt(facts, label, results):
    case = case_for(**facts)
    judgement = judge_drift(case)
    assert judgement.verdict.label == label
    assert [row[2] for row in judgement.tables[-1].rows] == results
    assert (propose_findings(case, judgement) is not None) == (label == "drift")


def test_a_drift_shows_both_routes_and_every_cause():
    changed = trip({"total": 2}, failed=("paid",), route="cart", dead_end="found no branch")
    judgement = judge_drift(case_for(buy=changed))
    assert judgement.tables[0].rows == (
        ("buy", "baseline", "cart → pay"),
        ("buy", "changed", "cart"),
    )
    causes = "total was 1 and is 2; `paid` no longer holds; the client found no branch"
    assert judgement.verdict.findings[0].message.endswith(causes)


def test_the_incident_names_the_path_and_no_value():
    case = case_for(buy=DRIFTED)
    [incident] = propose_findings(case, judge_drift(case)).incidents
    assert "Differs at: total" in incident.description
    assert "4242" not in incident.description


@pytest.mark.parametrize(
    ("fields", "score"),
    [
        ({}, 0),
        ({"assets": ["stock", "other.orders", "postgres:orders", urn("stock")]}, 0),
        ({"assets": ["stock", "ORDERS"], "fields": ["TOTAL"]}, 10),
        ({"assets": ["snowflake:shop.orders"]}, 10),
        ({"assets": [ORDERS]}, 10),
        ({"assets": ["daily sales"]}, 10),
        ({"assets": ["mart"]}, 30),
        ({"assets": ["orders"], "fields": ["gone"]}, 50),
        ({"fields": ["gone"]}, 40),
        ({"assets": ["stock"], "fields": ["gone"]}, 0),
    ],
)
def test_a_workflow_scores_only_for_what_it_has_to_do_with_the_asset(fields, score):
    flows = [workflow(name="idle"), workflow(**fields)]
    first, second = rank(flows, snapshot(*ASSETS), ORDERS, Policy())
    assert (first.name, first.score, second.score) == ("checkout" if score else "idle", score, 0)


def test_a_table_with_no_schema_lacks_no_field():
    assert rank([workflow(fields=["id"])], snapshot(asset(ORDERS)), ORDERS, Policy())[0].score == 0


@pytest.mark.parametrize(
    ("cart", "cause"),
    [
        ({"assert": ["total =="]}, "is not JMESPath"),
        ({"request": {"path": "//elsewhere/cart"}}, "names no server"),
        ({"request": {"path": "/cart", "method": 7}}, "method"),
    ],
)
def test_a_step_that_cannot_be_run_as_written_is_refused(cart, cause):
    with pytest.raises(ValidationError, match=cause):
        workflow(cart)


def test_one_workflow_cannot_take_the_result_of_its_namesake():
    with pytest.raises(ValidationError, match="one name"):
        Workflows(workflows=(workflow(), workflow()))


@pytest.mark.parametrize(
    ("cart", "ends"),
    [
        ({"next": [{"goto": "pay"}], "request": {"path": "/{id}"}, "extract": {"id": "id"}}, []),
        ({"name": "pay"}, [("steps", 1, "name")]),
        ({"next": [{"goto": "ship"}]}, [("steps", 0, "next", 0)]),
        ({"request": {"path": "/{id}"}}, [("steps", 0, "request")]),
    ],
)
def test_a_name_that_refers_to_nothing_is_found(cart, ends):
    assert [place for place, _ in loose_ends(workflow(cart))] == ends


def test_a_verb_that_writes_is_known_in_any_letter_case():
    assert workflow({"request": {"path": "/cart", "method": "post"}}).write_verbs == ["POST"]


def test_a_request_is_filled_at_every_depth():
    template = {"lines": [{"n": "{n}", "note": "{n} items", "gift": False}]}
    assert filled(template, {"n": 2}) == {"lines": [{"n": 2, "note": "2 items", "gift": False}]}


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [((ORDERS, "gone"), "no column `gone`"), ((urn("stock"), "id"), "no schema")],
)
def test_no_request_is_sent_with_a_value_that_cannot_be_made(wanted, cause):
    with pytest.raises(InputError, match=cause):
        generated_values(snapshot(*ASSETS), {"id": wanted})
