"""The whole graph. Every job and every front goes through it."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from agent_graph.runtime.context import Context
from agent_graph.runtime.nodes.approve import approve, route_to_approval
from agent_graph.runtime.nodes.build import build
from agent_graph.runtime.nodes.clarify import clarify, route_answer
from agent_graph.runtime.nodes.consult import consulting, model, route_model, tool
from agent_graph.runtime.nodes.deliver import deliver
from agent_graph.runtime.nodes.discover import discover, route_discovery
from agent_graph.runtime.nodes.judge import judge
from agent_graph.runtime.nodes.observe import observe
from agent_graph.runtime.nodes.plan import plan, route_plan
from agent_graph.runtime.nodes.propose import propose
from agent_graph.runtime.nodes.prove import prove
from agent_graph.runtime.nodes.report import report
from agent_graph.runtime.nodes.step import conclude, route_steps, taking_steps
from agent_graph.runtime.nodes.traced import traced
from agent_graph.runtime.nodes.write_back import write_back
from agent_graph.runtime.state import ConsultState, RunState, Start, StepState

Graph = CompiledStateGraph[RunState, Context, Start, RunState]

MAX_NODES = 20_000
"""In one go. A pull request may have a step for each of thousands of columns."""


def build_graph(checkpointer: BaseCheckpointSaver[Any] | None) -> Graph:
    graph = StateGraph(RunState, Context, input_schema=Start, output_schema=RunState)
    for node in (plan, discover, clarify, conclude, approve, write_back):
        graph.add_node(node.__name__, traced(node))
    graph.add_node("consult", consulting(_model_loop()))
    graph.add_node("step", taking_steps(_step_graph()))
    graph.add_edge(START, "plan")
    graph.add_conditional_edges("plan", route_plan, ["consult", "discover", END])
    graph.add_edge("consult", "discover")
    graph.add_conditional_edges("discover", route_discovery, ["clarify", "step", END])
    graph.add_conditional_edges("clarify", route_answer, ["discover", END])
    graph.add_conditional_edges("step", route_steps, ["step", "conclude"])
    graph.add_conditional_edges("conclude", route_to_approval, ["approve", END])
    graph.add_edge("approve", "write_back")
    graph.add_conditional_edges("write_back", route_to_approval, ["approve", END])
    return graph.compile(checkpointer=checkpointer)


def _model_loop() -> CompiledStateGraph[Any, Context, Any, Any]:
    graph = StateGraph(ConsultState, Context)
    graph.add_node("model", traced(model))
    graph.add_node("tool", traced(tool))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", route_model, ["tool", END])
    graph.add_edge("tool", "model")
    return graph.compile()


def _step_graph() -> CompiledStateGraph[StepState, Context, StepState, StepState]:
    graph = StateGraph(StepState, Context, input_schema=StepState, output_schema=StepState)
    nodes = (observe, judge, build, prove, deliver, propose, report)
    for node in nodes:
        graph.add_node(node.__name__, traced(node))
    graph.add_edge(START, "observe")
    for first, second in pairwise(node.__name__ for node in nodes):
        graph.add_conditional_edges(first, _unless_failed(second), [second, END])
    graph.add_edge("report", END)
    return graph.compile()


def _unless_failed(then: str) -> Callable[[StepState], str]:
    return lambda state: END if state.get("error") else then
