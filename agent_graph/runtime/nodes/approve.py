"""Wait for a person. The node runs again on resuming, so it does nothing else."""

from typing import Literal

from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Decision
from agent_graph.runtime.state import State, Update, write_plan_of


def approve(state: State, context: Context) -> Update:
    answer = context.ask({"digest": write_plan_of(state, context.evidence).digest})
    return {"decision": Decision.model_validate(answer).model_dump(mode="json"), "refusal": None}


def route_to_approval(state: State) -> Literal["approve", "__end__"]:
    """A plan stays open after it is applied, for a retry or an undo."""
    is_open = state.get("write_plan") and state.get("standing") not in ("rejected", "undone")
    return "approve" if is_open and not state.get("error") else "__end__"
