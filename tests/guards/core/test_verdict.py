import pytest
from pydantic import ValidationError

from guards.core.labels import column_sensitivity, is_labelled, matching_labels
from guards.core.policy import Policy
from guards.core.rules import Rule, apply_rules
from guards.core.snapshot import Column, Label, Owner
from guards.core.verdict import Check, Finding, Verdict, after_checks, decide, score_of
from tests.support.snapshots import NOW, asset, snapshot, urn

LABELS = {"pass": "fine", "review": "look", "block": "stop"}
PII = Label("urn:li:tag:PII", "PII")


def test_the_worst_finding_wins_and_nothing_passes_that_needs_review():
    findings = [Finding("a", "", "", "pass"), Finding("b", "", "", "review")]
    assert decide(findings, LABELS).label == "look"
    assert decide(findings, LABELS, at_least="block").label == "stop"
    assert decide(findings, {"pass": "fine", "block": "stop"}).label == "stop"


def test_a_rule_scores_its_highest_finding_once():
    assert score_of(Finding("a", "", "", points=points) for points in (0, 30, 10)) == 30


@pytest.mark.parametrize(
    ("state", "label"), [("pass", "look"), ("not_run", "look"), ("fail", "stop")]
)
def test_a_failed_proof_blocks_and_no_proof_softens(state, label):
    assert after_checks(Verdict("review", "look"), [Check("parity", state)], LABELS).label == label


@pytest.mark.parametrize(
    ("limits", "overridden", "waived"),
    [
        ({}, "pass", "pass"),
        ({"floor": "review"}, "review", "pass"),
        ({"fixed": True}, "block", "block"),
    ],
)
def test_how_far_a_policy_may_soften_a_rule(limits, overridden, waived):
    rule = Rule("rule", lambda _: iter([("subject", "message")]), "block", **limits)

    def severity(**policy):
        return apply_rules([rule], None, Policy.model_validate(policy), NOW.date())[0].severity

    waiver = {"rule": "rule", "reason": "known", "expires": NOW.date()}
    assert severity(rules={"rule": {"severity": "pass"}}) == overridden
    assert severity(waivers=[waiver]) == waived
    assert severity(waivers=[waiver | {"rule": "another"}]) == "block"


def test_a_policy_cannot_be_changed_once_read():
    with pytest.raises(ValidationError):
        Policy().approval.second_person = True


@pytest.mark.parametrize(
    ("name", "pattern", "matches"),
    [
        ("Customer PII data", "pii", True),
        ("Has personal data", "personal data", True),
        ("PII or not", "pii", True),
        ("Not PII", "pii", False),
        ("Happiness", "pii", False),
        ("Anything", "urn:li:tag:1", True),
        ("urn li tag 2", "urn:li:tag:2", False),
        ("Anything", "-", False),
    ],
)
def test_a_pattern_is_a_whole_urn_or_whole_words(name, pattern, matches):
    assert bool(matching_labels([Label("urn:li:tag:1", name)], ["other", pattern])) == matches


def test_a_label_counts_on_a_sibling_and_around_a_nested_field():
    twin = asset(urn("a", "dbt"), labels=(PII,))
    assert is_labelled(urn("a"), snapshot(asset(urn("a"), siblings=(twin.urn,)), twin), ["pii"])
    assert column_sensitivity([twin], "any", ["pii"]) == ([PII], False)
    table = asset(urn("a"), [Column("buyer"), Column("buyer.email", labels=(PII,)), Column("id")])
    assert column_sensitivity([table], "buyer", ["pii"]) == ([PII], True)
    assert column_sensitivity([table], "id", ["pii"]) == ([], True)


@pytest.mark.parametrize(("presence", "counts"), [("live", True), ("removed", False)])
def test_only_a_live_sibling_gives_a_table_its_owner(presence, counts):
    twin = asset(urn("a", "dbt"), owners=(Owner("urn:li:corpuser:ann", "Ann"),), presence=presence)
    table = asset(urn("a"), siblings=(twin.urn, urn("never_read")))
    assert bool(snapshot(table, twin).owners(table.urn)) == counts
