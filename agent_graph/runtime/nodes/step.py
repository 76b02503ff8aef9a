"""Take the run's steps in turn, each through the one subgraph, and then sum them up."""

from typing import Any, Literal, cast

import orjson
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from agent_graph.audit.evidence import EvidenceStore
from agent_graph.jobs import job_named
from agent_graph.runtime.context import Context
from agent_graph.runtime.nodes.traced import GraphNode
from agent_graph.runtime.state import Json, RunState, StepState, Update, judgement_of, step_states
from guards.core.canonical import canonical_bytes
from guards.core.overall import RunOutcome, overall_outcome


def taking_steps(step_graph: CompiledStateGraph[Any, Context, Any, Any]) -> GraphNode[RunState]:
    def step(state: RunState, *, runtime: Runtime[Context]) -> Update:
        store, number = runtime.context.evidence, len(state["finished"]) + 1
        done = cast(StepState, step_graph.invoke(_start_of(state, number, store)))
        asked = judgement_of(done, store).follow_ups if outcome_of(done, store) != "error" else ()
        return {
            "finished": [store.put(canonical_bytes(done))],
            "follow_ups": [store.put(canonical_bytes(each)) for each in asked],
            "decided": {str(number): {}} if done.get("write_plan") else {},
            "log": [{"step": number}],
        }

    return step


def route_steps(state: RunState) -> Literal["step", "conclude"]:
    total = len(state["steps"]) + len(state["follow_ups"])
    return "step" if len(state["finished"]) < total else "conclude"


def conclude(state: RunState, context: Context) -> Update:
    steps = step_states(state, context.evidence)
    outages = (each["unread"] for each in steps if each.get("unread"))
    outage = next(outages, "") if job_named(steps[0]["plan"]["job"]).is_gate else ""
    outcomes = (outcome_of(each, context.evidence) for each in steps)
    return {"outcome": overall_outcome(outcomes, had_outage=bool(outage)), "outage": outage}


def outcome_of(step: StepState, store: EvidenceStore) -> RunOutcome:
    return "error" if step.get("error") else judgement_of(step, store).verdict.outcome


def _start_of(state: RunState, number: int, store: EvidenceStore) -> StepState:
    steps = state["steps"]
    if number <= len(steps):
        plan, request = steps[number - 1], _request_for(state, number)
    else:
        plan, request = orjson.loads(store.get(state["follow_ups"][number - len(steps) - 1])), {}
    is_alone = number == len(steps) == 1
    return {
        "run": state["run"] if is_alone else f"{state['run']}.{number}",
        "request": request,
        "policy": state["policy"],
        "planner_choice": state["planner_choice"],
        "planner": state["planner"],
        "discovery_gaps": state.get("discovery_gaps", []),
        "number": number,
        "plan": plan,
    }


def _request_for(state: RunState, number: int) -> Json:
    """A folder holds one package, so each of several steps that build gets its own below it."""
    request = state["request"]
    if any(each.get("about") == "files" for each in state["steps"]):
        request = {"out": f"migration-{state['run']}"} | request
    if number > 1:  # "… and tell the owners" is about the step before it.
        request = request | {"earlier_step": state["finished"][number - 2]}
    building = sum(job_named(each["job"]).builds for each in state["steps"])
    if request.get("out") and building > 1:
        return request | {"out": f"{request['out']}/{number}"}
    return request
