"""The request for a recovery, from the run that contained the incident."""

from collections.abc import Mapping
from typing import Any

from agent_graph.adapters.inputs import validated
from agent_graph.audit.evidence import EvidenceStore
from agent_graph.runtime.request import Request
from agent_graph.runtime.state import StepState, case_of, judgement_of, write_plan_of
from guards.core.errors import InputError


def recovery_request(
    state: StepState, evidence: EvidenceStore, rule: str | None, inputs: Mapping[str, Any]
) -> Request:
    is_incident = state.get("judgement") and state["plan"]["job"] == "incident"
    failures = judgement_of(state, evidence).details.get("failures") if is_incident else None
    if not failures:
        raise InputError(f"run `{state.get('run')}` contained no incident: see `warrant runs`")
    if len({failure["dataset"] for failure in failures}) > 1:
        raise InputError("that incident spans several tables: contain and recover each by itself")
    stated = failures[0]["rule"]
    if rule and stated and rule.lower().split() != stated.lower().split():
        raise InputError(f"a repair must meet the incident's rule, `{stated}`: leave out --rule")
    members = case_of(state, evidence).snapshot.with_siblings(failures[0]["dataset"])
    runs = {a.urn: a.result_at.isoformat() for m in members for a in m.assertions if a.result_at}
    containment: dict[str, Any] = {"failures": failures, "last_runs": runs}
    if state.get("write_plan"):  # Even if it was not approved, another run may hold the same.
        plan = write_plan_of(state, evidence)
        containment["incidents"] = list(plan.record.own_incidents)
        containment["radius"] = {key: plan.record.details[key] for key in ("exposed", "cleared")}
        if state.get("standing") == "approved":
            tags = [[each.urn, each.value["tag"]] for each in plan.writes if each.kind == "tag"]
            containment |= {"record": plan.record.id, "tags": tags}
    column = state["plan"].get("column")
    asked = {
        "job": "recovery",
        "datasets": [failures[0]["dataset"]],
        "column": column,
        "rule": rule,
    }
    fields = {"plan": asked, "inputs": {**inputs, "containment": containment}}
    return validated(Request, fields, "the request")
