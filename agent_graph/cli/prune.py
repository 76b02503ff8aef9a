"""`warrant prune`."""

from typing import Annotated

import typer

from agent_graph.cli.front import Front
from agent_graph.cli.streams import print_json

_MOST_DAYS = 36_500


def prune(
    front: Front,
    days: Annotated[
        int, typer.Option("--older-than", metavar="DAYS", min=0, max=_MOST_DAYS, help="Their age.")
    ] = 30,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Remove without asking.")] = False,
) -> None:
    """Remove old runs, with their traces and evidence.

    It first shows what would go. A run stays while it waits, its hold is in force or its warrant is
    live. Signed records, and files outside the home folder, are never removed.

    \b
    warrant prune
    warrant prune --older-than 90 --yes
    """
    from agent_graph.views.prune_view import describe_pruning

    with front.warrant() as warrant:
        pruner = warrant.pruner(days)
        found = pruner.plan()
        if not front.as_json:
            print(describe_pruning(found))
        has_work = bool(found.runs or found.bytes)
        if has_work and (yes or (front.interactive and typer.confirm("Remove them?"))):
            found = pruner.apply(found)
    if front.as_json:
        print_json(found.model_dump())
    elif has_work:
        print(describe_pruning(found) if found.is_done else "Nothing was removed: add --yes.")
