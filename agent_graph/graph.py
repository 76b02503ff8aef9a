"""The whole graph. Every job and every front goes through it."""

from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from agent_graph.runtime.context import Context
from agent_graph.runtime.nodes.approve import approve, route_to_approval
from agent_graph.runtime.nodes.build import build
from agent_graph.runtime.nodes.clarify import clarify
from agent_graph.runtime.nodes.deliver import deliver
from agent_graph.runtime.nodes.discover import discover, route_discovery
from agent_graph.runtime.nodes.judge import judge
from agent_graph.runtime.nodes.observe import observe
from agent_graph.runtime.nodes.plan import plan, route_plan
from agent_graph.runtime.nodes.propose import propose
from agent_graph.runtime.nodes.prove import prove
from agent_graph.runtime.nodes.report import report
from agent_graph.runtime.nodes.traced import traced, unless_failed
from agent_graph.runtime.nodes.write_back import write_back
from agent_graph.runtime.state import Start, State

Graph = CompiledStateGraph[State, Context, Start, State]
MAX_STEPS = 60


def build_graph(checkpointer: BaseCheckpointSaver[Any] | None) -> Graph:
    graph = StateGraph(State, Context, input_schema=Start, output_schema=State)
    planning = (plan, discover, clarify)
    deciding = (observe, judge, build, prove, deliver, propose, report)
    for node in (*planning, *deciding, approve, write_back):
        graph.add_node(node.__name__, traced(node))

    graph.add_edge(START, "plan")
    graph.add_conditional_edges("plan", unless_failed(route_plan))
    graph.add_conditional_edges("discover", unless_failed(route_discovery))
    graph.add_conditional_edges("clarify", unless_failed("plan"))
    graph.add_conditional_edges("observe", unless_failed("judge"))
    graph.add_conditional_edges("judge", unless_failed("build"))
    graph.add_conditional_edges("build", unless_failed("prove"))
    graph.add_conditional_edges("prove", unless_failed("deliver"))
    graph.add_conditional_edges("deliver", unless_failed("propose"))
    graph.add_edge("propose", "report")
    graph.add_conditional_edges("report", route_to_approval)
    graph.add_conditional_edges("approve", unless_failed("write_back"))
    graph.add_conditional_edges("write_back", route_to_approval)
    return graph.compile(checkpointer=checkpointer)
