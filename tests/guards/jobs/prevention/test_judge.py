"""The verdict on a replay of a past incident."""

from dataclasses import replace

import pytest

from guards.core.canonical import plain
from guards.core.case import Case
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.snapshot import Column, Gap
from guards.jobs.prevention.build import Build
from guards.jobs.prevention.judge import judge_prevention, propose_outcome
from guards.jobs.prevention.replay import Replay, Replays
from guards.records.warrants.record import Record
from tests.support.snapshots import NOW, asset, snapshot, urn

ORDERS = asset(urn("orders"), [Column("total", native_type="TEXT")])
READER = asset(urn("reader"), "total", edges=[(ORDERS.urn, "total", "total")])
FAILURE = {"dataset": ORDERS.urn, "columns": ["total"], "rule": None, "severity": "high"}
A, B = "model.shop.a", "model.shop.b"
REVIEW = "revalidation_required"


def built(caught=(), carrying=(), ends=(), unrun=()):
    return Build(dict.fromkeys(caught, ("not_null",)), carrying, ends, dict.fromkeys(unrun, "why"))


STOPPED = built(caught=[A])


def case(base=STOPPED, head=STOPPED, *, now=(ORDERS,), gaps=(), obstacles=(), exposed=None, **pr):
    details = {"failures": [FAILURE], "columns": {"total": "VARCHAR"}, "exposed": exposed}
    facts = {
        "certificate": plain(Record(kind="certificate", request={}, details=details)),
        "proposed": {"certificate": "id", "base": {}, "head": {}, "assets": {}} | pr,
        "replays": plain(Replays((Replay(base, head),), obstacles)),
    }
    plan = Plan(job="prevention", datasets=(ORDERS.urn,))
    return Case(plan, snapshot(*now, gaps=gaps), Policy(), NOW, facts)


def result(given):
    verdict = judge_prevention(given).verdict
    return verdict.label, [finding.rule for finding in verdict.findings]


@pytest.mark.parametrize(
    ("base", "head", "label", "rules"),
    [
        (STOPPED, STOPPED, "protected", []),
        (built([B], (A,)), STOPPED, "protected", []),
        (built(carrying=(A,)), built(carrying=(A,)), "protected", []),
        (STOPPED, built([B], (A,)), "blocked", ["protection-removed"]),
        (built(carrying=(A,)), built(carrying=(A, B), ends=(B,)), "blocked", ["bad-rows-pass"]),
        (built([], (A,), (A,)), built([], (A,), (A,)), REVIEW, ["unprotected"]),
        (STOPPED, built(), REVIEW, ["not-replayed"]),
        (STOPPED, built(unrun=[A]), REVIEW, ["not-replayed"]),
        (built(unrun=[A]), built(carrying=(A,)), REVIEW, ["not-replayed"]),
        (built(unrun=[A]), built(carrying=(A, B)), "blocked", ["bad-rows-pass", "not-replayed"]),
    ],
)
def test_bad_rows_may_get_no_further_than_before_and_only_what_ran_counts(base, head, label, rules):
    assert result(case(base, head)) == (label, rules)


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"settings_changed": True}, "dbt_project.yml"),
        ({"obstacles": ("no rows can be made",)}, "no rows"),
        ({"gaps": (Gap(ORDERS.urn, "it timed out"),)}, "timed out"),
        ({"now": [replace(ORDERS, presence="removed", columns=())]}, "no longer in the catalog"),
        ({"now": [asset(ORDERS.urn, "total")]}, "removed or retyped"),
        (
            {"now": [asset(ORDERS.urn, "id"), READER], "exposed": {"count": 0, "first": []}},
            "removed or retyped",
        ),
        ({"now": [ORDERS, READER], "exposed": {"count": 0, "first": []}}, "reach snowflake reader"),
    ],
)
def test_a_replay_proves_nothing_once_its_setting_has_moved(given, says):
    verdict = judge_prevention(case(**given)).verdict
    (finding,) = verdict.findings
    assert verdict.label == REVIEW
    assert says in finding.message


@pytest.mark.parametrize(
    "given",
    [
        {"exposed": {"count": 1, "first": [READER.urn]}},
        {"exposed": {"count": 0, "first": []}, "assets": {A: READER.urn}},
        {"exposed": {"count": 900, "first": []}},
    ],
    ids=["recorded", "replayed", "the record was cut short"],
)
def test_a_reader_that_is_not_known_to_be_new_raises_no_doubt(given):
    assert result(case(now=[ORDERS, READER], **given)) == ("protected", [])


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (STOPPED, ("passport", 24, True)),
        (built(unrun=[A]), ("prevention", None, False)),
        (built(carrying=(A,)), ("prevention", None, False)),
    ],
)
def test_only_a_pass_earns_a_passport_and_that_expires(head, expected):
    proposal = propose_outcome(case(head=head), judge_prevention(case(head=head)))
    assert (proposal.kind, proposal.valid_hours, proposal.signed_at_once) == expected


def test_nothing_is_written_on_a_table_that_is_gone():
    gone = case(now=[replace(ORDERS, presence="removed")])
    assert propose_outcome(gone, judge_prevention(gone)) is None
