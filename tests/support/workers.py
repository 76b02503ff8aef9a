"""What the tests run in other processes."""

import io
import json
import os
import warnings
from contextlib import redirect_stdout

from agent_graph.audit.recorder import Recorder
from agent_graph.config.settings import Settings
from agent_graph.datahub.mcp_session import SERVER_ENVIRONMENT
from agent_graph.runtime.service import Warrant
from tests.support.processes import run_warrant

os.environ.update(SERVER_ENVIRONMENT)
with warnings.catch_warnings(action="ignore"):
    import mcp_server_datahub.mcp_server  # noqa: F401


def die_after(node, settings, request):
    """Run and approve, but die once the node has done its work and before that is saved."""
    finish = Recorder.finish
    Recorder.finish = lambda self, name, result: (
        os._exit(9) if name == node else finish(self, name, result)
    )
    with Warrant(Settings(**settings)) as warrant:
        warrant.approve(warrant.run(request).run)


def approve_together(settings, run, barrier, results):
    with Warrant(Settings(**settings)) as warrant:
        warrant.show(run)
        barrier.wait()
        results.put([(write.kind, write.urn, write.state) for write in warrant.approve(run).writes])


def command(arguments, environment, folder):
    """Run `warrant`, and return its exit status and its JSON."""
    with redirect_stdout(io.StringIO()) as printed:
        try:
            run_warrant(arguments, environment, folder)
        except SystemExit as stopped:
            return stopped.code, json.loads(printed.getvalue())
