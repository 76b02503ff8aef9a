"""`warrant catalog`: the embedded catalog on its own."""

import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from agent_graph.cli import options
from agent_graph.cli.front import Front, command
from agent_graph.cli.streams import PROGRESS, console, print_json
from agent_graph.cli.usage import group
from agent_graph.local_catalog import load_into, serve_catalog

app = group(
    "Load and serve the embedded catalog.",
    "warrant catalog load ingest-output.json",
    "warrant catalog serve --catalog demo",
)

_WITHOUT_A_FILE = ("local",)


@app.command()
@command(options.READING)
def load(
    front: Front,
    files: Annotated[
        list[Path], typer.Argument(help="DataHub metadata files, or folders of them.")
    ],
) -> None:
    """Keep metadata files in a catalog.

    That is the one that --catalog names, or else `local`.

    \b
    warrant catalog load ingest-output.json
    """
    from agent_graph.views.text import one_line
    from guards.core.words import counted

    settings = front.settings()
    sources = settings.catalog or _WITHOUT_A_FILE
    with PROGRESS.shown():
        summary = load_into(sources, settings.home, files)
    if front.as_json:
        print_json({"format": 1, "outcome": "pass", "catalog": sources[0], **asdict(summary)})
        return
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in summary.entities.items())
    changed = counted(summary.changed, "aspect")
    message = f"Loaded {kinds or 'nothing'}; {changed} changed. Use it with --catalog {sources[0]}"
    console().print(one_line(message), soft_wrap=True)


@app.command()
@command(options.READING)
def serve(
    front: Front,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8080,
) -> None:
    """Serve a catalog on loopback, for `datahub ingest` and MCP clients.

    \b
    warrant catalog serve --catalog demo --port 8080
    """
    settings = front.settings()
    with serve_catalog(settings.catalog or _WITHOUT_A_FILE, settings.home, port=port) as served:
        if front.as_json:
            print_json({"format": 1, "outcome": "pass", "url": served.url})
        else:
            print(f"Serving on {served.url}. Press Ctrl-C to stop.", flush=True)
        with suppress(KeyboardInterrupt):
            threading.Event().wait()
