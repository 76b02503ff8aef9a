"""What all nodes share: each leaves a step for the trace, and a failure ends in a report."""

from collections.abc import Callable
from typing import Protocol

from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime

from agent_graph.runtime import interrupts
from agent_graph.runtime.context import Context
from agent_graph.runtime.failures import as_warrant_error
from agent_graph.runtime.state import State, Update


class GraphNode(Protocol):
    def __call__(self, state: State, *, runtime: Runtime[Context]) -> Update: ...


def traced(node: Callable[[State, Context], Update]) -> GraphNode:
    def run(state: State, *, runtime: Runtime[Context]) -> Update:
        context = runtime.context
        context.exchanges.begin(node.__name__)
        try:
            with interrupts.honoured():
                update = node(state, context)
        except GraphBubbleUp:
            raise
        except Exception as error:
            failure = as_warrant_error(error, context.settings.redact)
            update = {"error": {"code": failure.code, "message": str(failure)}}
        return {**update, "steps": [context.exchanges.finish(node.__name__, update)]}

    return run


def unless_failed(then: str | Callable[[State], str]) -> Callable[[State], str]:
    def route(state: State) -> str:
        if state.get("error"):
            return "report"
        return then if isinstance(then, str) else then(state)

    return route
