"""Starting up: a cold goal, a warm one, `show` and `--help`, on the showcase."""

import sys
from tempfile import TemporaryDirectory

from agent_graph.config.settings import Settings
from agent_graph.runtime.request import Request
from agent_graph.runtime.service import Warrant
from tests.benchmarks.measure import WARRANT, cpu_time, medians, ratio, run_command
from tests.support.metadata import SHOWCASE

GOAL = "can I rename cust_email to contact_email in the snowflake customers table?"
REQUIRED = "langgraph.graph, langchain_mcp_adapters.tools, mcp_server_datahub.mcp_server"
"""What no goal can do without."""


def measure():
    if not SHOWCASE.is_dir():
        print("start: skipped, since the showcase catalog is absent")
        return
    with TemporaryDirectory() as home:
        settings = Settings(home=home, catalog=(str(SHOWCASE),), planner="rules")
        with Warrant(settings) as chat:
            assert chat.run(Request(goal=GOAL)).verdict == "blocked"
            graph, required, cold, show, warm, usage = medians(
                lambda: run_command(sys.executable, "-c", "import langgraph.graph", home=home),
                lambda: run_command(sys.executable, "-c", f"import {REQUIRED}", home=home),
                lambda: run_command(
                    WARRANT, "run", "--catalog", SHOWCASE, GOAL, home=home, statuses=[1]
                ),
                lambda: run_command(WARRANT, "show", "last", home=home),
                lambda: chat.run(Request(goal=GOAL)),
                lambda: run_command(WARRANT, "--help", home=home),
                clock=cpu_time,
            )
    yield ratio("cold goal / importing LangGraph", cold, graph, 2)
    yield ratio("importing it and the MCP server / importing it", required, graph, None)
    yield ratio("show / importing LangGraph", show, graph, 0.7)
    yield ratio("warm goal / cold goal", warm, cold, 0.2)
    yield ratio("--help / cold goal", usage, cold, 0.1)
