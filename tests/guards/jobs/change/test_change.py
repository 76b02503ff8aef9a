"""Which plans are a change, which changes break a reader, and which may be approved."""

import pytest

from guards.core.case import Case, Judgement
from guards.core.errors import InputError
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.snapshot import Column, Gap
from guards.core.verdict import Finding, decide
from guards.jobs.change.change import resolve_changes
from guards.jobs.change.proposal import propose_change
from tests.support.snapshots import NOW, asset, snapshot, urn


def change(operation, to=None, platform="snowflake", presence="live", **named):
    table = asset(urn("orders", platform), [Column("id", native_type="INT")], presence=presence)
    named = {"datasets": (table.urn,), "column": "id"} | named
    plan = Plan(job="change", operation=operation, to=to, **named)
    return resolve_changes(Case(plan, snapshot(table), Policy(), NOW))[0]


@pytest.mark.parametrize(
    ("operation", "given", "says"),
    [
        (None, {"to": "key"}, "needs one dataset"),
        ("drop", {"column": None}, "needs one dataset"),
        ("drop", {"datasets": (urn("orders"), urn("other"))}, "needs one dataset"),
        ("drop", {"presence": "removed"}, "not a live dataset"),
        ("drop", {"column": "gone"}, "no column"),
        ("rename", {"to": " "}, "the new name"),
        ("retype", {}, "the new type"),
    ],
)
def test_a_plan_that_names_no_whole_change_to_a_live_column_is_not_judged(operation, given, says):
    with pytest.raises(InputError, match=says):
        change(operation, **given)


@pytest.mark.parametrize(("operation", "breaks"), [("retype", False), ("rename", True)])
def test_a_new_name_that_is_also_a_wider_type_still_breaks_readers(operation, breaks):
    assert change(operation, "bigint").is_breaking == breaks


def test_a_type_is_checked_for_spelling_only_where_the_dialect_is_known():
    assert change("retype", "keyword", "elasticsearch").is_breaking
    with pytest.raises(InputError, match="spelling"):
        change("retype", "keyword")


BREAKS = Finding("breaking-lineage", "", "", "block")
FORBIDDEN = Finding("another-rule", "", "", "block")
DOUBT = Finding("unknown-consumer", "", "", "review")
CUT = (Gap(urn("orders"), "cut short"),)


def proposed(findings, *, has_package, gaps=(), raise_incident=True):
    plan = Plan(job="change", datasets=(urn("orders"),), column="id", operation="rename", to="key")
    policy = Policy.model_validate({"change": {"raise_incident": raise_incident}})
    case = Case(plan, snapshot(asset(urn("orders"), "id"), gaps=gaps), policy, NOW)
    verdict = decide(findings, {"pass": "low_risk", "review": "review", "block": "blocked"})
    return propose_change(case, Judgement(verdict, ""), has_package=has_package)


@pytest.mark.parametrize(
    ("findings", "gaps", "has_package", "status"),
    [
        ([], (), False, "change_approved"),
        ([DOUBT], (), False, "change_approved"),
        ([DOUBT], CUT, False, None),
        ([DOUBT], CUT, True, "migration_approved"),
        ([BREAKS], (), False, None),
        ([BREAKS, DOUBT], (), True, "migration_approved"),
        ([FORBIDDEN], (), True, None),
        ([BREAKS, FORBIDDEN], (), True, None),
    ],
)
def test_a_package_answers_for_broken_readers_and_gaps_but_no_other_block(
    findings, gaps, has_package, status
):
    proposal = proposed(findings, has_package=has_package, gaps=gaps)
    assert (proposal and proposal.status) == status


@pytest.mark.parametrize(
    ("has_package", "raise_incident", "tag", "incidents"),
    [
        (True, True, "Migration-Approved", ["rename id to key"]),
        (True, False, "Migration-Approved", []),
        (False, True, "Change-Approved", []),
    ],
)
def test_only_a_migration_raises_an_incident_and_only_by_policy(
    has_package, raise_incident, tag, incidents
):
    proposal = proposed([], has_package=has_package, raise_incident=raise_incident)
    assert [each.name for each in proposal.tags] == [tag]
    assert [each.key for each in proposal.incidents] == incidents
