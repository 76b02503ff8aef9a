"""Ground the draft in the catalog through the MCP tools, or find the question to ask."""

from typing import Literal

from agent_graph.datahub.discovery import Discovery
from agent_graph.planner.draft import PlanDraft
from agent_graph.planner.grounding.plans import Unsure, ground
from agent_graph.planner.reconcile import reconcile
from agent_graph.planner.survey import survey
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import State, Update
from guards.core.canonical import plain


def discover(state: State, context: Context) -> Update:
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
    found = survey(result, discovery)
    if found.counts:
        context.progress(f"Found {', '.join(found.counts)}")
    return {
        "draft": None,
        "question": None,
        "plan": result.model_dump(mode="json", exclude_defaults=True),
        "planner": settled.planner,
        "notes": [*state.get("notes", []), *settled.notes, *found.notes],
        "discovery_gaps": plain(sorted(set(discovery.gaps))),
    }


def route_discovery(state: State) -> Literal["clarify", "observe"]:
    return "clarify" if state.get("question") else "observe"
