"""The report, from the graph's state wherever it stopped."""

from typing import Any

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.runtime.state import State, judgement_of, plan_of, write_plan_of
from agent_graph.views.approval import approval_fields
from agent_graph.views.report import Report


def plan_fields(state: State) -> dict[str, Any] | None:
    if question := state.get("question"):
        return {"job": "clarify", **question}
    return plan_of(state).model_dump(mode="json", exclude_none=True) if state.get("plan") else None


def compose(
    state: State, waiting_at: str | None, evidence: EvidenceStore, origin: str, trace: str
) -> Report:
    fields: dict[str, Any] = {
        "run": state["run"],
        "origin": origin,
        "trace": trace,
        "planner": state.get("planner", "none"),
        "plan": plan_fields(state),
        "notes": state.get("notes", ()),
    }
    fields |= _judged(state, evidence) if state.get("judgement") else {"outcome": "error"}
    if error := state.get("error"):
        again = "Put the error above right, then run it again." if state.get("judgement") else ""
        fields |= _failed(error) | {"next_step": again}
    elif waiting_at == "clarify" and (question := state.get("question")):
        answer = f'Answer with `warrant resume {state["run"]} "…"`, or state the goal again.'
        fields |= {"outcome": "clarify", "message": question["message"], "next_step": answer}
    elif waiting_at not in (None, "approve"):
        message = f"the run was interrupted: continue with `warrant resume {state['run']}`"
        fields |= _failed({"code": "interrupted", "message": message})
    elif state.get("write_plan"):
        fields |= approval_fields(state, write_plan_of(state, evidence))
    return Report.model_validate(fields)


def _failed(error: dict[str, str]) -> dict[str, Any]:
    """A run that failed has no verdict, so that no headline says "verified" above an error."""
    failure = {"outcome": "error", "verdict": None, "error": error}
    return failure | {"message": error["message"], "next_step": ""}


def _judged(state: State, evidence: EvidenceStore) -> dict[str, Any]:
    judgement = judgement_of(state, evidence)
    return {
        "outcome": judgement.verdict.outcome,
        "verdict": judgement.verdict.label,
        "score": judgement.verdict.score,
        "findings": judgement.verdict.findings,
        "message": judgement.message,
        "next_step": judgement.next_step,
        "sources": judgement.sources,
        "impact": judgement.impact,
        "gaps": judgement.gaps,
        "tables": judgement.tables,
        "details": judgement.details,
        "explanation": state.get("explanation"),
        "checks": [*judgement.checks, *state.get("checks", ())],
        "out": state.get("out"),
        # Files that were built but not handed over are not the user's to find.
        "artifacts": state.get("artifacts", ()) if state.get("out") else (),
        "delivery": state.get("delivery"),
    }
