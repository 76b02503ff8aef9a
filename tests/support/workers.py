"""What the tests run in other processes."""

import io
import json
import os
import resource
import signal
import warnings
from contextlib import redirect_stdout
from itertools import count

from langgraph.checkpoint.sqlite import SqliteSaver

from agent_graph.audit.ledger import Ledger
from agent_graph.audit.recorder import Recorder
from agent_graph.config.settings import Settings
from agent_graph.datahub.mcp_session import SERVER_ENVIRONMENT
from agent_graph.runtime import stops
from agent_graph.runtime.nodes import write_back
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


def decide_until(fault, nth, action, settings, run):
    """Decide, but die or find the disk full just before the nth thing is stored.

    It exits with 0 only if there were fewer things to store.
    """
    calls, struck = count(), []

    def before(store):
        def stored(*arguments, **options):
            if next(calls) == nth:
                struck.append(True)
                if fault == "killed":
                    os.kill(os.getpid(), signal.SIGKILL)
                resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))  # No file takes another byte.
            return store(*arguments, **options)

        return stored

    SqliteSaver.put, SqliteSaver.put_writes = (
        before(SqliteSaver.put),
        before(SqliteSaver.put_writes),
    )
    Ledger.save, write_back.sign = before(Ledger.save), before(write_back.sign)
    stops.export_trace = before(stops.export_trace)
    try:
        with Warrant(Settings(**settings)) as warrant:
            getattr(warrant, action)(run)
    finally:
        os._exit(len(struck))
