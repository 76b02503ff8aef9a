"""Wait for a person. The node runs again on resuming, so it does nothing else."""

from typing import Literal

from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Decision
from agent_graph.runtime.state import RunState, Update, step_state, write_plan_of


def approve(state: RunState, context: Context) -> Update:
    steps = (step_state(state, number, context.evidence) for number in open_steps(state))
    digests = [write_plan_of(step, context.evidence).digest for step in steps]
    answer = context.ask({"digests": digests})
    return {"decision": Decision.model_validate(answer).model_dump(mode="json")}


def route_to_approval(state: RunState) -> Literal["approve", "__end__"]:
    return "approve" if open_steps(state) and not state.get("error") else "__end__"


def open_steps(state: RunState) -> list[int]:
    """A write plan stays open after it is applied, for a retry or an undo."""
    return sorted(
        int(number)
        for number, decided in state.get("decided", {}).items()
        if decided.get("standing") not in ("rejected", "undone")
    )
