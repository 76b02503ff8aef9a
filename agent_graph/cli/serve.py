"""`warrant serve`: the web front."""

import signal
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from agent_graph.cli.front import Front
from agent_graph.cli.streams import PROGRESS, print_json

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(
    front: Front,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another name that it is reached by, as via a proxy."),
    ] = None,
    worker: Annotated[
        bool, typer.Option(help="Work on events here too, and not only in `warrant worker`.")
    ] = True,
) -> None:
    """Serve the web page and the JSON API.

    It prints a link that signs you in.

    \b
    warrant serve --catalog demo
    """
    with PROGRESS.shown():
        from agent_graph.config.logs import configure_logs
        from agent_graph.config.policy_file import load_policy
        from agent_graph.runtime.service import Warrant
        from agent_graph.web.app import create_app
        from agent_graph.web.events import taking_events
        from agent_graph.web.middleware import host_name
        from agent_graph.web.progress import report_progress
        from agent_graph.web.server import listen, server_for
        from agent_graph.web.users import Users, new_user

    settings = front.settings()
    configure_logs(settings)
    shown = host_name(_EVERY_ADDRESS.get(host, host))
    hosts = [shown, *map(host_name, allow_host or ())]
    with (
        listen(host, port) as bound,
        Warrant(settings, report_progress) as warrant,
        ExitStack() as stack,
    ):
        # What would fail every request is reported now.
        load_policy(settings.policy)
        Users(settings.home).listed()
        warrant.runs(1)
        if settings.catalog or not settings.gms_url:  # A live catalog may be down for a while.
            with PROGRESS.shown(), warrant.reading() as context:
                context.gms.config()
        stack.enter_context(taking_events(warrant, works=worker))
        operator, token = new_user(settings.user, approver=True)
        app = create_app(warrant, operator, hosts)
        url = f"http://{shown}:{bound.getsockname()[1]}"
        link = f"{url}/sign-in?token={token}"
        if front.as_json:
            print_json({"format": 1, "outcome": "pass", "url": url, "link": link, "token": token})
        else:
            print(f"Open {link}\nIt signs you in as an approver. Press Ctrl-C to stop.", flush=True)
        # uvicorn sends itself the signal again once it has stopped, and the worker must finish.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            server_for(app).run([bound])
