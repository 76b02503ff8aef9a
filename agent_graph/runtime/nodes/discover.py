"""Ground the draft in the catalog through the MCP tools, or find the question to ask."""

from typing import Literal

from agent_graph.datahub.discovery import Discovery
from agent_graph.jobs import job_named
from agent_graph.planner.draft import PlanDraft
from agent_graph.planner.grounding.plans import Unsure, ground
from agent_graph.planner.reconcile import reconcile
from agent_graph.planner.survey import documents_note
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import RunState, Update
from guards.core.canonical import plain


def discover(state: RunState, context: Context) -> Update:
    context.progress("Searching the catalog")
    draft = PlanDraft.model_validate(state["draft"])
    discovery = Discovery(context.tools, context.gms)
    settled = reconcile(draft, ground(draft, discovery))
    result = settled.result
    if isinstance(result, Unsure):
        return {
            "draft": result.draft.as_json(),
            "question": result.question,
            "planner": settled.planner,
        }
    notes = documents_note(result, discovery)
    return {
        "draft": None,
        "question": None,
        "steps": [job_named(result.job).step.of(result).as_json()],
        "planner": settled.planner,
        "notes": [*state.get("notes", []), *settled.notes, *notes],
        "discovery_gaps": plain(sorted(set(discovery.gaps))),
    }


def route_discovery(state: RunState) -> Literal["clarify", "step", "__end__"]:
    if state.get("error"):
        return "__end__"
    return "clarify" if state.get("question") else "step"
