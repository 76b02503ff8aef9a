"""The model's loop: it proposes steps, and may first look things up. No tool of it writes."""

import time
from typing import Any, Final, Literal

from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from agent_graph.datahub.discovery import Discovery
from agent_graph.jobs import offline_planner
from agent_graph.planner.model.ollama import Ollama
from agent_graph.planner.model.proposal import ask_for_turn, steps_of
from agent_graph.planner.names import Names
from agent_graph.runtime.context import Context
from agent_graph.runtime.lookups import TOOLS, likely_tables, look_up
from agent_graph.runtime.nodes.traced import GraphNode
from agent_graph.runtime.state import ConsultState, RunState, Update, request_of
from agent_graph.views.phrases import describe_plan
from guards.core.errors import UnavailableError

MAX_LOOKUPS: Final = 4


def consulting(loop: CompiledStateGraph[Any, Context, Any, Any]) -> GraphNode[RunState]:
    def consult(state: RunState, *, runtime: Runtime[Context]) -> Update:
        done = loop.invoke({"request": state["request"]})
        update = {"draft": {"proposal": done.get("proposal", [])}, "log": done["log"]}
        if failure := done.get("error") or done.get("failure"):
            note = (
                f"The model could not plan ({failure['message']}), so the rules planned this goal."
            )
            update["notes"] = [note]
        return update

    return consult


def model(state: ConsultState, context: Context) -> Update:
    context.progress("Asking the model")
    request, intents = request_of(state), offline_planner().intents
    goal, lookups = request.goal or "", state.get("lookups", [])
    started = state.get("started") or context.exchanges.exchange("clock", "started", time.time)
    tables = state.get("tables")
    if tables is None:
        tables = likely_tables(request, Names(Discovery(context.tools, context.gms)))
    previous = describe_plan(request.previous.as_json()) if request.previous else None
    known = {"goal": goal, "previous": previous, "tables": tables, "lookups": lookups}

    def is_in_time() -> bool:
        return time.time() - started < context.settings.model_timeout

    may_look = len(lookups) < MAX_LOOKUPS and context.exchanges.exchange(
        "clock", "left", is_in_time
    )
    try:
        ollama = Ollama(context.exchanges, context.settings)
        turn = ask_for_turn(ollama, known, intents, TOOLS, may_look)
    except UnavailableError as error:
        return {"wanted": None, "failure": {"message": str(error)}}
    if turn.action == "look_up":
        wanted = {"tool": turn.tool, "argument": turn.argument}
        return {"wanted": wanted, "started": started, "tables": tables}
    return {"wanted": None, "proposal": steps_of(turn, intents, goal)}


def tool(state: ConsultState, context: Context) -> Update:
    wanted = state["wanted"] or {}
    context.progress(f"Looking up {wanted['tool']}: {wanted['argument'][:60]}")
    result = look_up(wanted["tool"], wanted["argument"], context)
    return {"lookups": [*state.get("lookups", []), wanted | {"result": result}]}


def route_model(state: ConsultState) -> Literal["tool", "__end__"]:
    return "tool" if state.get("wanted") and not state.get("error") else "__end__"
