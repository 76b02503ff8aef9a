"""The part of a report that says what is to be written, and what became of it."""

from collections import Counter
from typing import Any

from agent_graph.runtime.state import StepState
from agent_graph.views.report import REFUSED, Report, ReportedApproval, ReportedWrite
from guards.core.words import listed
from guards.records.writeback.plan import Result, WritePlan, undoing


def approval_fields(state: StepState, plan: WritePlan) -> dict[str, Any]:
    standing = state.get("standing") or "pending"
    writes = undoing(plan) if standing in ("undoing", "undone") else plan.writes
    results = [Result(**each) for each in state.get("results", ())] or [Result()] * len(writes)
    decided = state.get("approval") if standing == "approved" else state.get("decision")
    decided = decided if decided and standing != "pending" else {}
    fields: dict[str, Any] = {
        "digest": plan.digest,
        "approval": ReportedApproval(standing, decided.get("by"), decided.get("at")),
        "writes": [ReportedWrite.of(*pair) for pair in zip(writes, results, strict=True)],
    }
    if refusal := state.get("refusal"):
        fields |= {"message": refusal["message"], "error": refusal}
        return fields if refusal["code"] == REFUSED else fields | {"outcome": "error"}
    if standing == "pending":
        return fields
    if standing == "rejected":
        return fields | {"message": f"Rejected by {decided['by']}. Nothing was written."}
    counts = Counter(result.state for result in results)
    tally = listed([f"{count:,} {name}" for name, count in sorted(counts.items())]) or "none needed"
    if all(result.holds for result in results):
        if plan.record.kind == "withdrawal":  # Its own message says what now holds.
            return fields
        return fields | {"message": f"{standing.capitalize()} by {decided['by']}. Writes: {tally}."}
    again = f"warrant {'approve' if standing == 'approved' else 'undo'} {state['run']}"
    message = f"not every write holds ({tally}): it is safe to repeat `{again}`"
    error = {"code": "writes_incomplete", "message": message}
    return fields | {"outcome": "error", "message": message, "error": error}


def refused(report: Report, reason: str = "") -> Report:
    """For a decision on a run that has no open write plan."""
    if not reason and report.approval:
        reason = f"the run was {report.approval.state}: run the goal again"
    elif not reason and report.outcome == "block" and not report.artifacts:
        reason = "the request is blocked; only a package built with --out can be approved"
    message = (
        f"refused, since {reason or f'the run proposes no writes: see `warrant show {report.run}`'}"
    )
    error = {"code": REFUSED, "message": message}
    return report.model_copy(update={"message": message, "error": error})
