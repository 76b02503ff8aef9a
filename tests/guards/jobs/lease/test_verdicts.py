"""A lease is taken on one snapshot and judged on another."""

import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from guards.core.case import Case
from guards.core.manifest import Artifact
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.snapshot import Assertion, Column, Gap, Label, Owner
from guards.jobs.lease.judge import judge_leases
from guards.jobs.lease.proposal import propose_lease
from guards.jobs.lease.rules import RULES
from guards.jobs.lease.terms import LeaseIndex
from guards.jobs.lease.usage import Use
from guards.jobs.model.rules import RULES as MODEL_RULES
from guards.records.warrants.envelope import bytes_to_sign, key_text, seal
from guards.records.warrants.readable import open_readable, readable
from guards.records.warrants.record import Issued
from tests.support.snapshots import NOW, asset, snapshot, urn

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
SIGNER = key_text(KEY.public_key())
TABLE, NODE, RAW = urn("orders"), urn("orders", "dbt"), urn("raw")
PII, GOLD = Label("urn:li:tag:pii", "PII"), Label("urn:li:tag:gold", "Gold")
OURS = Label("urn:li:tag:Warrant-Restricted", "Warrant-Restricted")
ANN, BOB = Owner("urn:li:corpuser:ann", "Ann"), Owner("urn:li:corpuser:bob", "Bob")
ID, NOTE = Column("id", native_type="INT"), Column("note", native_type="TEXT")
USES_ID = Use(("id",))
UNSAFE, REGENERATE = "unsafe_to_merge", "regenerate_required"
OWNER, REVALIDATE = "needs_owner_approval", "revalidation_required"


def world(table=None, node=None, raw=None, **rest):
    return snapshot(
        replace(asset(TABLE, [ID, NOTE], siblings=(NODE,)), **table or {}),
        replace(asset(NODE, [ID, NOTE], inputs=[RAW], owners=(ANN,)), **node or {}),
        replace(asset(RAW), **raw or {}),
        **rest,
    )


def lease(use=USES_ID, then=None, **changes):
    record = LeaseIndex(then or world()).lease(Artifact("a.sql", "hash"), {TABLE: use})
    record = record.model_copy(update=changes)
    times = {"issued_at": NOW, "expires_at": NOW + timedelta(days=1)}
    issued = Issued(format=1, record=record, signer=SIGNER, **times)
    return readable(seal(issued, KEY.sign(bytes_to_sign(issued.statement()))))


def judged(
    now=None,
    text=None,
    *,
    files=("a.sql",),
    sha256="hash",
    days=0,
    trusted=(),
    withdrawn=(),
    **policy,
):
    leases = [{"file": file, "text": text or lease(), "sha256": sha256} for file in files]
    facts = {"leases": leases, "trusted": trusted, "withdrawn": withdrawn}
    at = NOW + timedelta(days=days)
    return judge_leases(Case(Plan(job="lease"), now or world(), Policy(**policy), at, facts))


def result(judgement):
    return judgement.verdict.label, [finding.rule for finding in judgement.verdict.findings]


def columns(*given):
    return {"columns": given}


@pytest.mark.parametrize(
    ("now", "verdict", "rule", "says"),
    [
        (world(node={"labels": (PII,)}), UNSAFE, "sensitive-label-added", "PII (before: none)"),
        (
            world(*[columns(replace(ID, labels=(PII,)), NOTE)] * 2),
            UNSAFE,
            "sensitive-label-added",
            "orders.id is now marked PII",
        ),
        (world(node={"deprecation": "use v2"}), UNSAFE, "dataset-deprecated", "use v2"),
        (world({"presence": "missing", "columns": ()}), UNSAFE, "dataset-removed", "was live"),
        (world(columns(NOTE)), REGENERATE, "column-removed", "id was INT and is now gone"),
        (
            world(node=columns(replace(ID, native_type="TEXT"))),
            REGENERATE,
            "column-retyped",
            "from INT to TEXT",
        ),
        (world(raw={"presence": "removed"}), REGENERATE, "upstream-changed", "shop.raw left"),
        (world(node={"owners": (BOB,)}), OWNER, "owner-removed", "by Ann (owners now: Bob)"),
        (world(columns()), REVALIDATE, "evidence-missing", "now has none"),
        (
            world(node={"owners": (), "inputs": ()}, gaps=(Gap(NODE, "it timed out"),)),
            REVALIDATE,
            "evidence-missing",
            "it timed out",
        ),
        (world({"labels": (GOLD,)}), "valid", "labels-changed", "it gained Gold"),
        (
            world({"assertions": (Assertion("a", "unique_id", result="FAILURE"),)}),
            "valid",
            "assertion-failing",
            "unique_id",
        ),
    ],
)
def test_each_change_gives_its_verdict_and_is_reported_once(now, verdict, rule, says):
    judgement = judged(now)
    assert result(judgement) == (verdict, [rule])
    assert says in judgement.verdict.findings[0].message


@pytest.mark.parametrize(
    "now",
    [
        world(columns(ID)),
        world(columns(ID, replace(NOTE, native_type="INT", labels=(PII,)), Column("new"))),
        world({"owners": (ANN, BOB)}, {"owners": ()}),
        world({"labels": (OURS,), "description": "New words."}),
    ],
)
def test_what_the_file_does_not_rely_on_leaves_it_valid(now):
    assert result(judged(now)) == ("valid", [])


def test_an_added_column_matters_only_under_a_star():
    wider = world(columns(ID, NOTE, Column("new")))
    assert result(judged(wider, lease(Use(star=True)))) == (REGENERATE, ["column-added"])
    assert result(judged(wider, lease(Use()))) == ("valid", [])


def test_the_worst_wins():
    verdicts = [
        judged(days=1),
        judged(world(node={"owners": ()}), days=1),
        judged(world(columns(NOTE), {"owners": ()}), days=1),
        judged(world(columns(NOTE), {"owners": (), "deprecation": ""}), days=1),
    ]
    assert [each.verdict.label for each in verdicts] == [REVALIDATE, OWNER, REGENERATE, UNSAFE]


def test_one_change_under_many_leases_is_one_finding():
    (finding,) = judged(world(columns(NOTE)), files=("a.sql", "b.sql")).verdict.findings
    assert finding.message.startswith("a.sql and b.sql: ")


@pytest.mark.parametrize("sha256", ["other", None])
def test_a_changed_or_deleted_file_needs_revalidation(sha256):
    assert result(judged(sha256=sha256)) == (REVALIDATE, ["file-changed"])


def test_no_line_of_a_lease_can_be_edited_or_dropped():
    lines = lease().splitlines()
    for number, line in enumerate(lines):
        edited = re.sub(r"\w(?=\W*$)", lambda m: "B" if m[0] == "A" else "A", line)
        for replacement in {edited, ""} - {line}:
            text = "\n".join([*lines[:number], replacement, *lines[number + 1 :]])
            assert result(judged(text=text)) == (REVALIDATE, ["lease-invalid"]), line


def test_a_key_that_a_parser_would_pass_over_is_an_edit_too():
    text = lease().replace('"kind":', '"kind": "approved", "kind":')
    assert result(judged(text=text)) == (REVALIDATE, ["lease-invalid"])


def test_trust_is_shown_always_and_decides_only_when_required():
    strict = {"lease": {"require_trusted_signer": True}}
    assert (judged().verdict.label, judged().checks[1].state) == ("valid", "fail")
    assert result(judged(**strict)) == (REVALIDATE, ["signer-untrusted"])
    assert result(judged(trusted=[SIGNER], **strict)) == ("valid", [])


def test_policy_overrides_and_waivers_apply():
    now = world(node={"owners": ()})
    waiver = {"rule": "owner-removed", "subject": TABLE, "reason": "Moved.", "expires": NOW.date()}
    assert judged(now, rules={"owner-removed": {"severity": "block"}}).verdict.label == UNSAFE
    assert judged(now, waivers=[waiver]).verdict.label == "valid"


def test_quality_and_freshness_are_unknown_unless_the_catalog_says():
    fresh = world({"assertions": (Assertion("a", "source freshness", result="SUCCESS"),)})
    assert judged().tables[0].rows[0][1:] == ("unknown", "unknown")
    assert judged(fresh).tables[0].rows[0][1:] == ("unknown", "passing")


@pytest.mark.parametrize(("page", "rules"), [("leases.md", RULES), ("models.md", MODEL_RULES)])
def test_every_rule_is_in_the_manual(page, rules):
    text = (Path(__file__).parents[4] / "docs" / page).read_text("utf-8")
    assert [rule.id for rule in rules if not re.search(rf"\| .*`{rule.id}`.* \|", text)] == []


def states(judgement):
    return {check.name: check.state for check in judgement.checks}


def test_the_checks_pass_only_for_an_intact_lease_from_a_trusted_key():
    assert states(judged(trusted=[SIGNER])) == {"signature": "pass", "trust": "pass"}
    assert states(judged()) == {"signature": "pass", "trust": "fail"}
    damaged = judged(text="{}", trusted=[SIGNER], lease={"require_trusted_signer": True})
    assert states(damaged) == {"signature": "fail", "trust": "not_run"}
    assert result(damaged) == (REVALIDATE, ["lease-invalid"])


@pytest.mark.parametrize(
    "changes",
    [
        {"kind": "passport"},
        {"artifacts": ()},
        {"details": {"version": 1, "datasets": {}}},
        {"details": {"version": 2, "datasets": {TABLE: {}}}},
        {"details": {"version": 1, "datasets": {TABLE: {"newer_term": True}}}},
    ],
)
def test_a_signed_record_that_holds_no_readable_terms_is_no_lease(changes):
    assert result(judged(text=lease(**changes))) == (REVALIDATE, ["lease-invalid"])


def test_every_reason_to_regenerate_at_once_is_still_only_that():
    now = world(columns(replace(ID, native_type="TEXT"), Column("new")), {"inputs": ()})
    label, rules = result(judged(now, lease(Use(star=True))))
    assert (label, len(rules)) == (REGENERATE, 4)


def test_a_withdrawn_lease_no_longer_holds():
    withdrawn = [open_readable(lease()).record.id]
    assert result(judged(withdrawn=withdrawn)) == (REVALIDATE, ["lease-invalid"])


@pytest.mark.parametrize(
    ("rule", "given"),
    [
        ("lease-invalid", {"text": "{}"}),
        ("evidence-missing", {"now": world(gaps=(Gap(NODE, "it timed out"),))}),
    ],
)
def test_no_waiver_covers_a_damaged_lease_or_missing_evidence(rule, given):
    waiver = {"rule": rule, "reason": "Known.", "expires": NOW.date()}
    assert result(judged(**given, waivers=[waiver])) == (REVALIDATE, [rule])


@pytest.mark.parametrize(
    "then",
    [
        world(node={"deprecation": "use v2"}),
        world(node={"labels": (PII,)}),
        world(*[columns(replace(ID, labels=(PII,)), NOTE)] * 2),
        world(),
    ],
)
@pytest.mark.parametrize("use", [USES_ID, Use(star=True)])
def test_what_was_already_so_when_the_lease_was_taken_leaves_it_valid(then, use):
    assert result(judged(then, lease(use, then))) == ("valid", [])


@pytest.mark.parametrize(
    ("now", "rules"),
    [
        (world(columns(NOTE), columns(NOTE)), ["column-removed"]),
        (world(columns(NOTE), columns(replace(ID, native_type="TEXT"))), ["column-removed"]),
        (world(columns(ID, Column("id.part")), columns(replace(ID, native_type="int"))), []),
    ],
)
def test_a_column_is_gone_or_retyped_but_not_both(now, rules):
    assert result(judged(now))[1] == rules


@pytest.mark.parametrize(
    ("presence", "says"), [("removed", "soft-deleted"), ("missing", "not in the catalog")]
)
def test_a_dataset_that_is_gone_says_in_which_way(presence, says):
    (finding,) = judged(world({"presence": presence})).verdict.findings
    assert finding.message.endswith(says)


@pytest.mark.parametrize(
    ("presence", "rules"),
    [("live", ["downstream-changed"]), ("unread", ["downstream-changed"]), ("removed", [])],
)
def test_a_new_reader_is_noted(presence, rules):
    reader = asset(urn("reader"), inputs=[TABLE], presence=presence)
    assert result(judged(snapshot(*world().assets.values(), reader))) == ("valid", rules)


def test_an_input_that_was_never_ingested_is_a_change_upstream():
    now = world(node={"inputs": (RAW, urn("unseen"))})
    assert result(judged(now)) == (REGENERATE, ["upstream-changed"])


@pytest.mark.parametrize(
    ("results", "quality"),
    [(["SUCCESS"], "passing"), (["SUCCESS", "FAILURE"], "failing"), (["SUCCESS", ""], "unknown")],
)
def test_quality_passes_only_when_every_assertion_did(results, quality):
    now = world({"assertions": tuple(Assertion("a", result=each) for each in results)})
    assert judged(now).tables[0].rows[0][1] == quality


def test_the_next_step_names_the_file_when_only_one_is_broken():
    assert "`warrant lease take a.sql`" in judged(days=1).next_step
    assert "`warrant lease take FILE`" in judged(days=1, files=("a.sql", "b.sql")).next_step


BLOCKED = Label("urn:li:tag:Warrant-Blocked", "Warrant-Blocked")
MARKED = {"labels": (BLOCKED,)}


@pytest.mark.parametrize(
    ("now", "tagged", "untagged"),
    [
        (world(), [], []),
        (world(columns(NOTE)), [TABLE], []),
        (world({"presence": "removed"}), [], []),
        (world(node={"owners": ()}), [], []),
        (world({"labels": (GOLD, BLOCKED)}, MARKED), [], [TABLE, NODE]),
        (world(MARKED, {"owners": ()}), [], []),
        (world(MARKED | columns(NOTE)), [TABLE], []),
    ],
)
def test_what_blocks_is_tagged_and_only_a_pass_takes_the_tag_off(now, tagged, untagged):
    proposal = propose_lease(Case(Plan(job="lease"), now, Policy(), NOW), judged(now))
    assert (proposal is None) == (not tagged and not untagged)
    if proposal:
        assert proposal.assets == (*tagged, *untagged)
        assert len(proposal.tags) == len(tagged)
        assert proposal.untags == tuple((each, BLOCKED.urn) for each in untagged)
