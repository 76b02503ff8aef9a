"""The part of a report that says what is to be written, and what became of it."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.runtime.state import Json, StepState, policy_of, write_plan_of
from agent_graph.views.report import REFUSED, Report, ReportedApproval, ReportedWrite
from guards.core.words import listed
from guards.records.writeback.plan import Result, Write, WritePlan
from guards.records.writeback.undo import left_by_undo, undoing, why_final


def approval_fields(state: StepState, evidence: EvidenceStore) -> dict[str, Any]:
    plan, standing = write_plan_of(state, evidence), state.get("standing") or "pending"
    is_undo = standing in ("undoing", "undone")
    writes = _reported(
        _undo_writes(state, evidence) if is_undo else plan.writes, state.get("results")
    )
    decided = state.get("approval") if standing == "approved" else state.get("decision")
    decided = decided if decided and standing != "pending" else {}
    hours = policy_of(state).approval.expires_after_hours
    expires = (datetime.fromisoformat(state["now"]) + timedelta(hours=hours)).isoformat()
    approval = ReportedApproval(
        state=standing,
        by=decided.get("by"),
        at=decided.get("at"),
        expires=expires if standing == "pending" else None,
        can_undo=standing in ("approved", "undoing") and not why_final(plan),
    )
    fields: dict[str, Any] = {"digest": plan.digest, "approval": approval, "writes": writes}
    if "earlier_results" in state:
        fields["earlier_writes"] = _reported(plan.writes, state["earlier_results"])
    if refusal := state.get("refusal"):
        fields |= {"message": refusal["message"], "error": refusal}
        return fields if refusal["code"] == REFUSED else fields | {"outcome": "error"}
    if standing == "pending":
        return fields
    if standing == "rejected":
        return fields | {"message": f"Rejected by {decided['by']}. Nothing was written."}
    counts = Counter(write.state for write in writes)
    tally = listed([f"{count:,} {name}" for name, count in sorted(counts.items())]) or "none needed"
    if counts.keys() <= {"applied", "skipped"}:
        if plan.record.kind == "withdrawal":  # Its own message says what now holds.
            return fields
        message = f"{standing.capitalize()} by {decided['by']}. Writes: {tally}."
        if is_undo:
            message += f" What remains: {listed(left_by_undo(plan), 5)}."
        return fields | {"message": message}
    again = f"warrant {'approve' if standing == 'approved' else 'undo'} {state['run']}"
    message = f"not every write holds ({tally}): it is safe to repeat `{again}`"
    error = {"code": "writes_incomplete", "message": message}
    return fields | {"outcome": "error", "message": message, "error": error}


def _undo_writes(state: StepState, evidence: EvidenceStore) -> Sequence[Write]:
    if "undo_plan" in state:
        return evidence.load(state["undo_plan"], WritePlan).writes
    kinds = ("tag_removal", "incident_resolution", "document")  # An earlier release undid these.
    return [each for each in undoing(write_plan_of(state, evidence)) if each.kind in kinds]


def _reported(writes: Sequence[Write], results: list[Json] | None) -> list[ReportedWrite]:
    outcomes = [Result(**each) for each in results or ()] or [Result()] * len(writes)
    return [ReportedWrite.of(*pair) for pair in zip(writes, outcomes, strict=True)]


def refused(report: Report, reason: str = "") -> Report:
    """For a decision that is not allowed. With no reason given, the run has no write plan."""
    if not reason and report.outcome == "block" and not report.artifacts:
        reason = "the request is blocked; only a package built with --out can be approved"
    message = (
        f"refused, since {reason or f'the run proposes no writes: see `warrant show {report.run}`'}"
    )
    error = {"code": REFUSED, "message": message}
    return report.model_copy(update={"message": message, "error": error})
