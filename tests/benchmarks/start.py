"""Starting up: a cold goal, a warm one and `--help`, on the showcase."""

import sys
from tempfile import TemporaryDirectory

from agent_graph.config.settings import Settings
from agent_graph.runtime.request import Request
from agent_graph.runtime.service import Warrant
from tests.benchmarks.measure import WARRANT, medians, ratio, run_command
from tests.support.metadata import SHOWCASE

GOAL = "can I rename cust_email to contact_email in the snowflake customers table?"
STACK = (
    "langgraph.graph, langgraph.checkpoint.sqlite, langchain_mcp_adapters.tools, "
    "mcp_server_datahub.mcp_server, pydantic, sqlmodel, sqlglot, ollama, duckdb, typer, rich"
)


def measure():
    if not SHOWCASE.is_dir():
        print("start: skipped, since the showcase catalog is absent")
        return
    with TemporaryDirectory() as home:
        settings = Settings(home=home, catalog=(str(SHOWCASE),), planner="rules")
        with Warrant(settings) as chat:
            assert chat.run(Request(goal=GOAL)).verdict == "blocked"
            imports, cold, warm, usage = medians(
                lambda: run_command(sys.executable, "-c", f"import {STACK}", home=home),
                lambda: run_command(
                    WARRANT, "run", "--catalog", SHOWCASE, GOAL, home=home, statuses=[1]
                ),
                lambda: chat.run(Request(goal=GOAL)),
                lambda: run_command(WARRANT, "--help", home=home),
            )
    yield ratio("cold goal / bare imports of the stack", cold, imports, 1.5)
    yield ratio("warm goal / cold goal", warm, cold, 0.2)
    yield ratio("--help / cold goal", usage, cold, 0.1)
