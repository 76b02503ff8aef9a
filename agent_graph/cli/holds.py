"""`warrant holds`."""

from typing import Annotated

import typer

from agent_graph.cli.front import Front
from agent_graph.cli.streams import PROGRESS, console, print_json


def holds(
    front: Front,
    dataset: Annotated[str | None, typer.Argument(help="Ask about this asset only.")] = None,
    restore: Annotated[
        bool, typer.Option("--restore", help="Propose to put back the tags that were lost.")
    ] = False,
) -> None:
    """List what is held, why, by whom and since when.

    With DATASET, it exits 1 if that is held, 0 if not, and 2 if that cannot be told.

    \b
    warrant holds --catalog demo
    warrant holds fct_revenue --catalog demo
    """
    from agent_graph.runtime.holds import restoring
    from agent_graph.views.holds_view import EXIT_STATUS, HoldList, print_holds

    with front.warrant() as warrant, PROGRESS.shown():
        found = warrant.holds(dataset)
        damaged = (h for h in found.holds if h.unmarked or h.in_doubt or not h.is_whole)
        proposed = [warrant.run(restoring(hold)) for hold in damaged] if restore else []
    if front.as_json:
        results = {"results": [each.model_dump(mode="json") for each in proposed]}
        print_json(HoldList.of(found, dataset).model_dump(mode="json") | results)
    elif proposed:
        for report in proposed:
            front.show(report)
    else:
        print_holds(found, dataset, console())
    if dataset:
        raise typer.Exit(EXIT_STATUS[found.answer])
    raise typer.Exit(2 if found.gaps or any(each.error for each in proposed) else 0)
