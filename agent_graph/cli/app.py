"""The list of commands."""

from typing import Annotated

import typer

from agent_graph.cli import (
    approvals,
    catalog,
    change,
    doctor,
    drift,
    events,
    fixtures,
    goals,
    incident,
    lease,
    mcp,
    model,
    records,
    serve,
    users,
    warrants,
)
from agent_graph.cli.check import check
from agent_graph.cli.front import command

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"warrant {version('datahub-warrant')}")
        raise typer.Exit


@app.callback()
def warrant(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Change data safely: state a goal, and get a verdict from DataHub's evidence.

    \b
    warrant run --catalog demo "can I drop orders.coupon?"

    Exit status: 0 pass, 1 block, 2 error or question, 3 review.
    """


for function in (
    goals.run,
    goals.chat,
    goals.plan,
    goals.resume,
    check,
    fixtures.fixtures,
    drift.drift,
    model.model,
    approvals.approve,
    approvals.reject,
    approvals.undo,
    records.runs,
    records.show,
    records.explain,
    records.replay,
    warrants.verify,
    warrants.revoke,
    warrants.key,
    events.events,
    events.worker,
    doctor.doctor,
    serve.serve,
    mcp.mcp,
):
    app.command()(command(function))
app.add_typer(change.app, name="change")
app.add_typer(incident.app, name="incident")
app.add_typer(lease.app, name="lease")
app.add_typer(drift.demo, name="demo")
app.add_typer(catalog.app, name="catalog")
app.add_typer(users.app, name="users")
