"""When a repair is verified, and when its hold is lifted."""

from dataclasses import replace
from datetime import timedelta

import pytest

from guards.core.canonical import plain
from guards.core.case import Case
from guards.core.failure import Failure
from guards.core.plan import Plan
from guards.core.policy import IncidentPolicy, Policy
from guards.core.snapshot import Assertion, Gap
from guards.jobs.recovery.containment import Containment
from guards.jobs.recovery.judge import Candidate, judge_recovery
from guards.jobs.recovery.measure import Measures, Total
from guards.jobs.recovery.proposal import propose_release
from tests.support.snapshots import NOW, asset, snapshot, urn

ORDERS, MART, REMOVED, UNSEEN = map(urn, ("orders", "mart", "removed", "unseen"))
HOOK = "https://orchestrator.example/hook"
BEFORE = NOW - timedelta(days=1)
FAILURE = Failure(ORDERS, ("amount",), None, "high")
EVERY_COLUMN = replace(FAILURE, columns=())
CONTAINMENT = Containment(
    failures=(FAILURE,),
    last_runs={"urn:li:assertion:a": BEFORE},
    record="hold",
    tags=((MART, "tag"), (REMOVED, "tag"), (UNSEEN, "tag")),
    incidents=("urn:li:incident:1",),
)
REAL = Measures(keys=10, failing=3, changed=3, totals=(Total("amount", True),))
FALSE = replace(REAL, lost=1)
REFUSED = Measures("does not parse")


def case_for(*measures, trusted=True, assertions=(), gaps=(), webhook=HOOK, rerun=True, **held):
    facts = {
        "candidates": plain(
            [Candidate(f"{n}.sql", f"hash {n}", m) for n, m in enumerate(measures)]
        ),
        "containment": CONTAINMENT.model_copy(update=held).model_dump(mode="json"),
        "files": {"bad": "b"} | ({"trusted": "t"} if trusted else {}),
        "webhook": webhook,
    }
    assets = (
        asset(ORDERS, "id amount", assertions=tuple(assertions)),
        asset(MART),
        asset(REMOVED, presence="removed"),
    )
    policy = Policy(incident=IncidentPolicy(rerun_assertions=rerun))
    plan = Plan(job="recovery", datasets=(ORDERS,))
    return Case(plan, snapshot(*assets, gaps=gaps), policy, NOW, facts)


def judged(*measures, **rest):
    return judge_recovery(case_for(*measures, **rest))


def proposed(*measures, **rest):
    case = case_for(*measures, **rest)
    return propose_release(case, judge_recovery(case))


def checks_in(judgement, state):
    return [check.name for check in judgement.checks if check.state == state]


def assertion(result="SUCCESS", at=NOW, column="AMOUNT"):
    return Assertion("urn:li:assertion:a", columns=(column,), result=result, result_at=at)


def test_a_real_repair_passes_every_check_and_is_the_one_certified():
    judgement = judged(REAL)
    assert (judgement.verdict.label, judgement.tables) == ("verified", ())
    assert [check.state for check in judgement.checks] == ["pass"] * 8
    assert proposed(REAL).details["repair"] == {"name": "0.sql", "sha256": "hash 0"}


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ({"objection": "does not parse"}, "the repair runs"),
        ({"failing": 0}, "the bad rows show the failure"),
        ({"still_failing": 1}, "the repair removes it"),
        ({"lost": 1}, "no key is lost or invented"),
        ({"invented": 1}, "no key is lost or invented"),
        ({"repeated": 1}, "no key is lost or invented"),
        ({"good_changed": 1}, "good rows are untouched"),
        ({"others_changed": 1}, "other columns are untouched"),
        ({"uncovered": 1}, "trusted rows cover every bad row"),
        ({"mismatched": 1}, "values match row by row"),
        ({"totals": (Total("amount", True), Total("tax", False, "7", "8"))}, "totals match"),
    ],
)
def test_any_one_fault_rejects_a_repair_and_earns_nothing(fault, check):
    judgement = judged(replace(REAL, **fault))
    assert (judgement.verdict.label, checks_in(judgement, "fail")) == ("rejected", [check])
    assert judgement.details["repair"] is None
    assert proposed(replace(REAL, **fault)) is None


def test_a_repair_that_never_ran_passes_no_check():
    assert checks_in(judged(REFUSED), "pass") == []


@pytest.mark.parametrize(
    ("measures", "trusted", "unrun"),
    [
        (replace(REAL, unjudged=2), True, ["trusted rows cover every bad row"]),
        (replace(REAL, totals=()), True, ["totals match"]),
        (
            REAL,
            False,
            ["trusted rows cover every bad row", "values match row by row", "totals match"],
        ),
    ],
)
def test_a_check_with_nothing_to_go_by_is_shown_as_not_run(measures, trusted, unrun):
    judgement = judged(measures, trusted=trusted)
    assert (checks_in(judgement, "not_run"), len(judgement.checks)) == (unrun, 8)


@pytest.mark.parametrize(("changed", "label"), [(3, "rejected"), (0, "verified")])
def test_only_trusted_rows_vouch_for_changed_values(changed, label):
    assert judged(replace(REAL, changed=changed), trusted=False).verdict.label == label


def test_the_real_repair_is_chosen_among_false_ones():
    judgement = judged(REFUSED, FALSE, REAL)
    assert (judgement.verdict.label, judgement.details["repair"]["name"]) == ("verified", "2.sql")
    refused, false, real = judgement.tables[0].rows
    assert (refused[1], false[1], real[1:]) == ("rejected", "rejected", ("verified", ""))
    assert "1 lost" in false[2]


def test_when_no_repair_is_real_each_has_its_finding():
    findings = judged(REFUSED, FALSE).verdict.findings
    assert [finding.message.partition(":")[0] for finding in findings] == ["0.sql", "1.sql"]


@pytest.mark.parametrize(
    ("measures", "remedy"),
    [
        (FALSE, "Mend the repair"),
        (REFUSED, "Mend the repair"),
        (replace(REAL, failing=0), "Export the rows"),
        (replace(REAL, unjudged=2), "--rule"),
        (REAL, "approve the release"),
    ],
)
def test_the_next_step_follows_from_what_is_missing(measures, remedy):
    assert remedy in judged(measures).next_step


@pytest.mark.parametrize(
    ("facts", "waits"),
    [
        ({"assertions": [assertion()]}, 0),
        ({"assertions": [assertion("FAILURE")]}, 1),
        ({"assertions": [assertion("FAILURE", BEFORE)]}, 1),
        ({"assertions": [assertion("ERROR")]}, 1),
        ({"assertions": [assertion("ERROR", column="id")]}, 1),
        ({"assertions": [assertion("", None, column="amount_due")]}, 0),
        ({"assertions": [assertion("FAILURE", column="id")], "failures": (EVERY_COLUMN,)}, 1),
        ({"assertions": [replace(assertion("FAILURE"), columns=())]}, 1),
        ({"assertions": [replace(assertion("FAILURE", column="id"), logic="id < amount")]}, 1),
        ({"assertions": [assertion("", None)]}, 1),
        ({"assertions": [assertion(at=BEFORE)]}, 1),
        ({"assertions": [assertion(at=BEFORE)], "rerun": False}, 0),
        ({"assertions": [assertion(at=BEFORE, column="id")]}, 0),
        ({"assertions": [assertion(at=BEFORE, column="id")], "failures": (EVERY_COLUMN,)}, 1),
        (
            {
                "assertions": [assertion(at=BEFORE, column="id")],
                "failures": (FAILURE, EVERY_COLUMN),
            },
            1,
        ),
        ({"gaps": (Gap(ORDERS, "its assertions could not be read"),)}, 1),
        ({"gaps": (Gap(MART, "its owners could not be read"),)}, 0),
    ],
)
def test_the_hold_stays_until_the_table_is_seen_healthy_again(facts, waits):
    assert len(judged(REAL, **facts).details["awaiting"]) == waits
    release = proposed(REAL, **facts)
    assert [bool(release.untags), bool(release.resolves), bool(release.webhook)] == [not waits] * 3


def test_the_hold_stays_while_nothing_vouches_for_some_rows():
    certificate = proposed(replace(REAL, unjudged=2))
    assert (certificate.untags, certificate.resolves, certificate.webhook) == ((), (), None)


def test_a_release_lifts_its_own_hold_from_live_assets():
    release = proposed(REAL)
    assert (release.untags, release.resolves) == (((MART, "tag"),), CONTAINMENT.incidents)
    assert release.webhook == (HOOK, {"format": 1, "type": "release", "hold": "hold"})
    assert (release.protects, release.signed_at_once) == (True, True)


@pytest.mark.parametrize("facts", [{"record": None}, {"webhook": None}])
def test_no_release_is_sent_without_an_approved_hold_and_an_address(facts):
    assert proposed(REAL, **facts).webhook is None
