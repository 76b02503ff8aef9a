"""What all nodes share: each leaves a record for the trace, and a failure ends in a report."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime

from agent_graph.runtime import interrupts
from agent_graph.runtime.context import Context
from agent_graph.runtime.failures import as_warrant_error
from agent_graph.runtime.state import Update

StateT_contra = TypeVar("StateT_contra", contravariant=True)
StateT = TypeVar("StateT")


class GraphNode(Protocol[StateT_contra]):
    def __call__(self, state: StateT_contra, *, runtime: Runtime[Context]) -> Update: ...


def traced(node: Callable[[StateT, Context], Update]) -> GraphNode[StateT]:
    def run(state: StateT, *, runtime: Runtime[Context]) -> Update:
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
        return {**update, "log": [context.exchanges.finish(node.__name__, update)]}

    return run
