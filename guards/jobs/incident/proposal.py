"""What an approved containment leaves in the catalog, and sends to the orchestrator."""

from collections.abc import Sequence
from typing import Any, Final

from guards.builders.containment.package import hold_plan
from guards.core.canonical import digest
from guards.core.case import AssetImpact, Case, Judgement
from guards.core.failure import Failure, describe_failure
from guards.core.words import listed
from guards.jobs.incident.actions import MAY_RUN
from guards.jobs.incident.failure import failures_of, incident_title
from guards.records.holds.hold import hold_id
from guards.records.holds.message import announcement
from guards.records.writeback.marks import QUARANTINE
from guards.records.writeback.plan import NewIncident, Proposal, Tag

_MEANING: Final = "Bad data upstream reaches this asset. Do not run it or rely on it."
# DataHub stores an aspect in one row and one message, so a record names a bounded number.
_NAMED: Final = 200


def propose_containment(case: Case, judgement: Judgement) -> Proposal | None:
    failures = failures_of(case)
    if not failures:
        return None
    entries = judgement.impact
    held = [entry for entry in entries if entry.action == "quarantine"]
    described = [describe_failure(failure) for failure in failures]
    summary = [f"Contained: {listed(described)}.", judgement.message]
    if held:
        summary.append(f"Quarantined: {listed([entry.name for entry in held], 20)}.")
    # The second tag says whose quarantine it is, so that one release cannot lift another's.
    hold = hold_id(failures)
    tags = ((QUARANTINE, _MEANING), (hold, f"Held because {listed(described)}."))
    url = case.facts.get("webhook")
    stopped = (entry.urn for entry in entries if entry.action not in MAY_RUN)
    exposed = _bounded([entry for entry in entries if entry.exposure == "exposed"])
    return Proposal(
        kind="containment",
        title=f"Incident: {listed(described, 1)}",
        summary=tuple(summary),
        assets=judgement.sources,
        details={
            "failures": judgement.details["failures"],
            "exposed": exposed,
            # The quarantined assets are the exposed ones but these, so none is named twice.
            "monitored": sorted(set(exposed["first"]) - {entry.urn for entry in held}),
            "quarantined": len(held),
            "review": _bounded([entry for entry in entries if entry.action == "require_review"]),
            "cleared": _bounded([entry for entry in entries if entry.exposure == "clear"]),
        },
        tags=tuple(Tag(entry.urn, *tag) for tag in tags for entry in held),
        incidents=tuple(_incident(failure, judgement) for failure in failures),
        announcement=announcement(f"On hold: {listed(described)}.", stopped, case.snapshot),
        webhook=(url, {"type": "hold", **hold_plan(failures, entries)}) if url else None,
    )


def _incident(failure: Failure, judgement: Judgement) -> NewIncident:
    return NewIncident(
        asset=failure.dataset,
        key=failure.key,
        type="FIELD" if failure.columns else "OPERATIONAL",
        title=incident_title(failure),
        description=judgement.message,
    )


def _bounded(entries: Sequence[AssetImpact]) -> dict[str, Any]:
    urns = sorted(entry.urn for entry in entries)
    return {"count": len(urns), "digest": digest(urns), "first": urns[:_NAMED]}
