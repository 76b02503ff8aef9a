"""Start a draft, and say whether the model is to be asked."""

from typing import Literal

from agent_graph.jobs import job_named
from agent_graph.planner.choice import script_in
from agent_graph.planner.model.ollama import Ollama
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import RunState, Update, request_of


def plan(state: RunState, context: Context) -> Update:
    request = request_of(state)
    if request.plan is None or job_named(request.plan.job).needs_catalog:
        # A missing catalog or a refused token is found before a person or a model is asked.
        context.gms.config()
    if request.plan is not None:
        return {"draft": {}, "planner": "none"}
    if state["planner_choice"] == "rules" or script_in(request.goal or ""):
        return {"draft": {}, "planner": "rules"}
    status = Ollama(context.exchanges, context.settings).status()
    if status.ready:
        return {"draft": {}, "planner": "ollama"}
    note = f"{status.message}, so the rules planned this goal ({status.remedy})."
    return {"draft": {}, "planner": "rules", "notes": [note]}


def route_plan(state: RunState) -> Literal["consult", "discover", "__end__"]:
    if state.get("error"):
        return "__end__"
    return "consult" if state["planner"] == "ollama" else "discover"
