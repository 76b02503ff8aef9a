"""`warrant lease`."""

from typing import Annotated

import typer

from agent_graph.cli import options
from agent_graph.cli.front import Front, command
from agent_graph.cli.usage import group

app = group(
    "Record the metadata that code relies on, and recheck it.",
    "warrant lease take models/revenue.sql --catalog demo",
    "warrant lease verify --catalog demo",
)


@app.command()
@command(options.JUDGING)
def take(
    front: Front,
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="SQL, or any other file.")],
    dataset: Annotated[
        list[str] | None,
        typer.Option(metavar="D", help="A dataset that the files rely on. Repeatable."),
    ] = None,
) -> None:
    """Write FILE.lease.json beside each file.

    \b
    warrant lease take models/revenue.sql --catalog demo
    """
    front.run(plan={"job": "lease", "datasets": dataset or ()}, inputs={"take": files})


@app.command()
@command(options.JUDGING)
def verify(
    front: Front,
    leases: Annotated[
        list[str] | None,
        typer.Argument(metavar="[LEASE]...", help="Default: all below the working folder."),
    ] = None,
) -> None:
    """Compare leases with the catalog as it is now, and say what moved.

    \b
    warrant lease verify --catalog demo
    """
    front.run(plan={"job": "lease"}, inputs={"leases": leases or []})
