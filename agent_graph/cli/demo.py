"""`warrant demo`: the tour of every job, and drift on its own."""

import io
import shlex
from contextlib import redirect_stdout
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent_graph.cli import options
from agent_graph.cli.drift import drift
from agent_graph.cli.front import Front, command, fail
from agent_graph.cli.streams import PROGRESS, console, print_json
from agent_graph.cli.usage import Commands
from agent_graph.runtime import interrupts

if TYPE_CHECKING:
    from agent_graph.views.report import Report

app = typer.Typer(cls=Commands, invoke_without_command=True, subcommand_metavar="[COMMAND]")


@app.callback()
def tour(
    context: typer.Context,
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="A new or empty folder. Default: warrant-demo."),
    ] = None,
    as_json: options.Json = False,
    # Accepted as everywhere. The tour has its own catalog, planner and policy.
    catalog: Annotated[list[str] | None, typer.Option(hidden=True)] = None,
    planner: Annotated[str | None, typer.Option(hidden=True)] = None,
    policy: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Tour every job, and get a workspace to play in.

    It takes about a minute and needs nothing set up. It uses the demo catalog and a ledger of its
    own, whatever you have configured.

    \b
    warrant demo
    warrant demo --out playground
    """
    if name := context.invoked_subcommand:
        if out or as_json or catalog or planner or policy:
            raise typer.BadParameter(f"put the options after `{name}`")
        return
    if policy or catalog not in (None, ["demo"]):
        raise typer.BadParameter("the tour takes no other catalog or policy")
    with PROGRESS.shown():
        from agent_graph.demo import workspace
        from agent_graph.demo.tour import tour as stops
        from agent_graph.demo.view import print_stop

    folder = workspace.create(out)
    if not as_json:
        _say(f"Every job on the catalog of a made-up shop. Each command really runs, in {folder}.")
    made = []
    with workspace.entered(folder):
        for stop in stops(lambda arguments: _report_of(context.find_root().command, arguments)):
            made.append(stop)
            if not as_json:
                print_stop(stop, sum(bool(each.title) for each in made), console())
    if as_json:
        listing = [stop.model_dump(mode="json") for stop in made]
        print_json(
            {"format": 1, "outcome": "pass", "workspace": str(folder.resolve()), "stops": listing}
        )
        return
    _say("", "Your turn. The workspace's README.md has things to try.")
    _say(f"  cd {shlex.quote(str(folder))} && source env.sh", "  warrant serve", style="cyan")


def _report_of(root: Any, arguments: list[str]) -> "Report":
    """In this process, since starting one for each stop would double the tour's time."""
    from agent_graph.views.report import Report

    with redirect_stdout(io.StringIO()) as printed:
        try:
            root.main([*arguments, "--json"], "warrant", standalone_mode=False)
        except Exception as error:
            fail(error, as_json=True)
    if interrupts.presses():
        raise KeyboardInterrupt
    return Report.model_validate_json(printed.getvalue())


def _say(*lines: str, style: str = "") -> None:
    from agent_graph.views.text import plain_text

    for line in lines:
        console().print(plain_text(line, style), soft_wrap=True)


@app.command("drift")
@command(options.JUDGING)
def demo_drift(
    front: Front,
    workflows: Annotated[
        str | None, typer.Option(metavar="FILE", help="Run these, and not the demo's own.")
    ] = None,
) -> None:
    """Compare two versions of a checkout service, started on loopback.

    \b
    warrant demo drift
    """
    from agent_graph.demo.services import WORKFLOWS, changed_asset, serve

    with serve("baseline") as baseline, serve("changed") as changed:
        on_the_demo = replace(front, catalog=front.catalog or ["demo"])
        file = workflows or str(WORKFLOWS)
        drift(on_the_demo, changed_asset(), file, baseline, changed, allow_writes=True)
