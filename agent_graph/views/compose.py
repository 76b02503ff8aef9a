"""The report, from the graph's state wherever it stopped."""

from collections.abc import Callable
from typing import Any

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.jobs import job_named, step_from
from agent_graph.runtime.state import (
    RunState,
    StepState,
    judgement_of,
    step_states,
)
from agent_graph.views.approval import approval_fields
from agent_graph.views.report import Report
from agent_graph.views.several import gate_report, several_report


def plan_fields(state: RunState) -> dict[str, Any] | None:
    if question := state.get("question"):
        return {"job": "clarify", **question}
    steps = [_listed(step) for step in state.get("steps", ())]
    if len(steps) > 1:
        return {"job": "steps", "steps": steps}
    return steps[0] if steps else None


def compose(
    state: RunState,
    waiting_at: str | None,
    evidence: EvidenceStore,
    origin: str,
    trace: str,
    warrant_of: Callable[[StepState], str | None] = lambda _: None,
) -> Report:
    run = state["run"]
    shared = {"origin": origin, "trace": trace, "planner": state.get("planner", "none")}
    fields: dict[str, Any] = shared | {"run": run, "plan": plan_fields(state)}
    fields["notes"] = notes = tuple(state.get("notes", ()))
    if error := state.get("error"):
        return Report.model_validate(fields | _failed(error))
    if waiting_at == "clarify" and (question := state.get("question")):
        answer = f'Answer with `warrant resume {run} "…"`, or state the goal again.'
        asking = {"outcome": "clarify", "message": question["message"], "next_step": answer}
        return Report.model_validate(fields | asking)
    if waiting_at not in (None, "approve"):
        message = f"the run was interrupted: continue with `warrant resume {run}`"
        return Report.model_validate(fields | _failed({"code": "interrupted", "message": message}))
    results = [
        Report.model_validate(shared | step_fields(step, evidence) | {"warrant": warrant_of(step)})
        for step in step_states(state, evidence)
    ]
    if job_named(state["steps"][0]["job"]).is_gate and not results[0].error:
        report = gate_report(results[0], results[1:], state.get("outage"))
    elif len(results) > 1:
        report = several_report(Report.model_validate(fields | {"outcome": "pass"}), results)
    else:
        [report] = results
    return report.model_copy(update={"notes": tuple(dict.fromkeys((*notes, *report.notes)))})


def _listed(plan: dict[str, Any]) -> dict[str, Any]:
    return {"datasets": []} | step_from(plan).listed()


def step_fields(step: StepState, evidence: EvidenceStore) -> dict[str, Any]:
    fields = {"run": step["run"], "plan": _listed(step["plan"]), "notes": step.get("notes", ())}
    if step.get("judgement"):
        fields |= _judged(step, evidence)
    if error := step.get("error"):
        again = "Put the error above right, then run it again." if step.get("judgement") else ""
        return fields | _failed(error) | {"next_step": again}
    if step.get("write_plan"):
        fields |= approval_fields(step, evidence)
    return fields


def _failed(error: dict[str, str]) -> dict[str, Any]:
    """A run that failed has no verdict, so that no headline says "verified" above an error."""
    failure = {"outcome": "error", "verdict": None, "error": error}
    return failure | {"message": error["message"], "next_step": ""}


def _judged(state: StepState, evidence: EvidenceStore) -> dict[str, Any]:
    judgement = judgement_of(state, evidence)
    return {
        "outcome": judgement.verdict.outcome,
        "verdict": judgement.verdict.label,
        "score": judgement.verdict.score,
        "findings": judgement.verdict.findings,
        "message": judgement.message,
        "next_step": judgement.next_step,
        "blind_spots": judgement.blind_spots,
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
