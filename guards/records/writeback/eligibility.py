"""The two gates before a write: may it be proposed, and does this approval cover it?"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Final

from guards.core.case import Case, Judgement
from guards.core.rules import GUARD_FAILED
from guards.core.snapshot import Snapshot
from guards.core.urns import name_of
from guards.core.verdict import Check
from guards.core.words import listed
from guards.records.holds.hold import Holds
from guards.records.warrants.record import Approval
from guards.records.writeback.annotations import without_annotation
from guards.records.writeback.evidence import not_evidence, what_moved
from guards.records.writeback.marks import QUARANTINE, TAG_PREFIX
from guards.records.writeback.plan import Write, WritePlan

PRE_APPROVER: Final = "the policy"
"""The approver's name where no person approved."""
_SHORTEST_DIGEST = 12


def reasons_against(
    plan: WritePlan, case: Case, judgement: Judgement, checks: Sequence[Check]
) -> list[str]:
    """Return why nothing of this plan may be written. It is all or nothing."""
    reasons = [f"the check `{check.name}` failed" for check in checks if check.state == "fail"]
    if any(finding.rule == GUARD_FAILED for finding in judgement.verdict.findings):
        reasons.append("a guard failed")
    policy = case.policy.writeback
    if barred := sorted({write.kind for write in plan.writes} - set(policy.kinds)):
        reasons.append(f"the policy does not allow the kind {listed(barred)}")
    for urn in sorted({urn for write in plan.writes for urn in _targets(write)}):
        asset = case.snapshot.assets.get(urn)
        if asset is None or asset.presence != "live":
            reasons.append(f"{urn} is not a live asset in the evidence")
        elif not any(urn == pattern or fnmatchcase(urn, pattern) for pattern in policy.allow):
            reasons.append(f"{asset.title} is outside the policy's allow-list")
    return reasons


def _targets(write: Write) -> Sequence[str]:
    if write.kind in ("document", "incident"):
        return write.value.get("assets") or [write.value["asset"]]
    return () if write.kind.endswith(("_definition", "_resolution")) else [write.urn]


@dataclass(frozen=True, slots=True)
class Present:
    """How things stand at the moment of approval."""

    now: datetime
    policy_digest: str
    changed_files: Sequence[str]
    requester: str


def wrong_digest(quoted: str, digest: str) -> str | None:
    is_right = len(quoted) >= _SHORTEST_DIGEST and digest.startswith(quoted.lower())
    return None if is_right else f"the digest is not this plan's, which is {digest}"


def refusals(plan: WritePlan, case: Case, approval: Approval, present: Present) -> Iterator[str]:
    """All that can be refused without reading the catalog."""
    if wrong := wrong_digest(approval.digest, plan.digest):
        yield wrong
    policy = case.policy.approval
    if present.now >= case.now + timedelta(hours=policy.expires_after_hours):
        yield f"the run is over {policy.expires_after_hours} hours old"
    if policy.second_person and approval.by.casefold() == present.requester.casefold():
        yield f"the policy asks for a second person, and {approval.by} made the request"
    if approval.by == PRE_APPROVER:
        yield from against_pre_approval(plan, case)
    if present.policy_digest != plan.record.policy:
        yield "the policy changed"
    if present.changed_files:
        yield f"files changed: {listed(present.changed_files)}"


def against_pre_approval(plan: WritePlan, case: Case) -> list[str]:
    """Return why this plan needs a person. It is all or nothing."""
    allowed = case.policy.approval.pre_approved
    if not allowed:
        return ["the policy pre-approves nothing"]
    others = sorted({write.kind for write in plan.writes} - set(allowed))
    barred = others and f"the policy does not pre-approve the kind {listed(others, len(others))}"
    return [reason for reason in (barred, case.snapshot.unread, *_stray_columns(case)) if reason]


def _stray_columns(case: Case) -> Iterator[str]:
    """Such a column makes the whole table suspect, which a sender's typo must not do unseen."""
    for signal in case.facts.get("signals", ()):
        urn, column = signal.get("dataset"), signal.get("column")
        if urn and column and not any(m.column(column) for m in case.snapshot.with_siblings(urn)):
            yield f"the catalog has no column `{column}` in {case.snapshot.assets[urn].title}"


def evidence_refusals(plan: WritePlan, case: Case, snapshot_now: Snapshot) -> list[str]:
    record = plan.record
    ignored = not_evidence(record.kind, record.own_incidents, case.snapshot, snapshot_now)
    before, now = (without_annotation(s, record.details) for s in (case.snapshot, snapshot_now))
    return what_moved(before, now, ignored)


def incident_refusals(plan: WritePlan, resolved: Collection[str], *, has_begun: bool) -> list[str]:
    """A resolved incident is never raised again, so its tags would stand alone."""
    kinds = ("incident",) if has_begun else ("incident", "incident_resolution")
    is_over = any(write.kind in kinds and write.urn in resolved for write in plan.writes)
    return ["its incident has been resolved"] if is_over else []


def release_refusals(plan: WritePlan, case: Case, holds: Holds) -> list[str]:
    resolves = [write.urn for write in plan.writes if write.kind == "incident_resolution"]
    planned = {(w.urn, w.value["tag"]) for w in plan.writes if w.kind == "tag_removal"}
    due = set(holds.freed_by(resolves, planned))
    # Whether the quarantine tag may come off is judged again when it is written.
    differing = {asset for asset, tag in due ^ planned if tag != TAG_PREFIX + QUARANTINE}
    deleted = {urn for urn, asset in case.snapshot.assets.items() if asset.presence != "live"}
    names = listed(sorted(map(name_of, differing - deleted)))
    return [f"the hold has changed on {names}"] if names else []
