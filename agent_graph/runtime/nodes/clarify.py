"""Pause for a person to say what was meant. Resuming runs this again, so it only asks."""

from agent_graph.planner.answers import apply_answer
from agent_graph.planner.draft import PlanDraft
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import State, Update


def clarify(state: State, context: Context) -> Update:
    question = state["question"] or {}
    answer = str(context.ask(question))
    draft = apply_answer(PlanDraft.model_validate(state["draft"]), question["candidates"], answer)
    return {"draft": draft.as_json(), "question": None}
