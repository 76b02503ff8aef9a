"""Real processes that start quickly, since the stack is imported once for all of them."""

import multiprocessing
import os
import sys

from agent_graph.cli import main

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["agent_graph.runtime.service", "agent_graph.datahub.mcp_session", "tests.support.workers"]
)


def run_warrant(arguments, environment, folder):
    """Be the `warrant` command. The process has the settings of whichever test forked first."""
    for name in list(os.environ):
        if name.startswith(("WARRANT_", "DATAHUB_GMS", "GITHUB_")):
            del os.environ[name]
    os.environ["WARRANT_PLANNER"] = "rules"
    os.environ.update({name: str(value) for name, value in environment.items()})
    os.chdir(folder)
    sys.argv = ["warrant", *map(str, arguments)]
    main()
