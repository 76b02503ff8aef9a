"""What a verification would record: a tag on what blocks, and later its removal."""

from typing import Final

from guards.core.case import Case, Judgement
from guards.core.words import listed
from guards.jobs.lease.terms import LeaseIndex
from guards.records.writeback.marks import TAG_PREFIX
from guards.records.writeback.plan import Proposal, Tag

BLOCKED: Final = "Blocked"
_MEANING: Final = "Code that relied on this dataset's earlier metadata must not be merged."


def propose_lease(case: Case, judgement: Judgement) -> Proposal | None:
    catalog, verdict = LeaseIndex(case.snapshot), judgement.verdict
    blocking = [finding for finding in verdict.findings if finding.severity == "block"]
    subjects = {finding.subject for finding in blocking}
    datasets = (case.snapshot.assets[urn] for urn in judgement.sources if urn in subjects)
    blocked = [dataset.urn for dataset in datasets if dataset.presence == "live"]
    cleared = [
        member.urn
        for member in (catalog.members(*judgement.sources) if verdict.outcome == "pass" else ())
        if any(label.urn == TAG_PREFIX + BLOCKED for label in member.labels)
    ]
    if not (assets := blocked or cleared):
        return None
    names = listed([case.snapshot.assets[urn].name for urn in assets])
    return Proposal(
        kind="lease_decision",
        title=f"Leases on {names}: {verdict.label.replace('_', ' ')}",
        summary=(judgement.message, *(f"{finding.message}." for finding in blocking)),
        assets=tuple(assets),
        details={"leases": judgement.details["leases"]},
        tags=tuple(Tag(urn, BLOCKED, _MEANING) for urn in blocked),
        untags=tuple((urn, TAG_PREFIX + BLOCKED) for urn in cleared),
    )
