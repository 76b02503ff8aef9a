"""Runs `warrant` up to a moment, and stays there for a test to press Ctrl-C."""

import os
import signal
import sys
import threading
from contextlib import suppress

from agent_graph.jobs import fixtures, job_named
from agent_graph.local_catalog import server
from guards.probes.sandbox import open_sandbox
from tests.support.processes import run_warrant


def command(moment, arguments, environment, folder):
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.clear()
    printed = os.open(folder / "printed", os.O_WRONLY | os.O_CREAT)
    os.dup2(printed, 1)
    os.dup2(printed, 2)
    MOMENTS[moment](folder / "reached")
    run_warrant(arguments, environment, folder)


def stalling(on):
    """The catalog does what it is asked, and never says so."""

    def arrange(reached):
        respond = server.respond

        def stall(store, method, target, body):
            reply = respond(store, method, target, body)
            if on in f"{target} {body}":
                reached.touch()
                threading.Event().wait()
            return reply

        server.respond = stall

    return arrange


def in_a_query(reached):
    def endless(*_):
        connection = open_sandbox()
        threading.Timer(0.3, reached.touch).start()
        connection.execute("select sum(hash(range)) from range(1000000000000)")

    fixtures.check_rows = endless


def swallowing(reached):
    def deaf(*_):
        with suppress(KeyboardInterrupt):
            reached.touch()
            threading.Event().wait()
        threading.Event().wait()

    type(job_named("change")).judge = deaf


def in_dbt(reached):
    def hook(event, arguments):
        if event == "subprocess.Popen" and "dbt.cli" in str(arguments[1]):
            threading.Timer(0.3, reached.touch).start()

    sys.addaudithook(hook)


MOMENTS = {
    "mcp_read": stalling("searchAcrossEntities"),
    "gms_read": stalling("scrollAcrossLineage"),
    "write": stalling("batchAddTags"),
    "query": in_a_query,
    "swallowed": swallowing,
    "dbt": in_dbt,
}
