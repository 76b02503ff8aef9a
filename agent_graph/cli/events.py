"""`warrant events` and `warrant worker`."""

import signal
import threading
from typing import Annotated, Literal

import typer

from agent_graph.cli.front import Front
from agent_graph.cli.streams import console, print_json


def events(
    front: Front,
    run_id: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="Show this event's history.")
    ] = None,
    state: Annotated[
        Literal["queued", "running", "retrying", "done", "dead"] | None,
        typer.Option(help="List only these. `dead` gives the dead letters."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many to list.")] = 20,
    retry: Annotated[bool, typer.Option("--retry", help="Queue RUN's dead letter again.")] = False,
) -> None:
    """List the events received, and what became of them.

    \b
    warrant events --state dead
    warrant events RUN --retry
    """
    from agent_graph.views.events_view import print_events

    if retry and not run_id:
        raise typer.BadParameter("--retry needs the RUN of a dead letter")
    with front.warrant() as warrant:
        queue = warrant.event_queue()
        if retry and run_id:
            queue.retry(run_id, warrant.settings.user)
        listing = queue.listing(limit, state, run_id)
    if front.as_json:
        print_json(listing)
    else:
        print_events(listing, console(), with_history=run_id is not None)


def worker(front: Front) -> None:
    """Work on queued events until stopped. Each is judged on the server's catalog.

    \b
    WARRANT_DATABASE_URL=postgresql://warrant@db/warrant warrant worker
    """
    from agent_graph.config.logs import configure_logs
    from agent_graph.config.policy_file import load_policy
    from agent_graph.event_queue.worker import working
    from agent_graph.runtime.service import Warrant

    settings = front.settings()
    load_policy(settings.policy)
    configure_logs(settings)
    with Warrant(settings) as warrant, working(warrant.event_queue()):
        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        stopping.wait()
