"""Pause for a person to say what was meant. Resuming runs this again, so it only asks."""

from typing import Literal

from agent_graph.planner.answers import apply_answer
from agent_graph.planner.draft import PlanDraft
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import RunState, Update


def clarify(state: RunState, context: Context) -> Update:
    answer = str(context.ask(state["question"] or {}))
    draft = apply_answer(PlanDraft.model_validate(state["draft"]), answer)
    return {"draft": draft.as_json(), "question": None}


def route_answer(state: RunState) -> Literal["discover", "__end__"]:
    return "__end__" if state.get("error") else "discover"
