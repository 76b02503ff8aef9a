"""The list of commands."""

from collections.abc import Callable, Set
from typing import Annotated, Final

import typer

from agent_graph.cli import (
    approvals,
    catalog,
    change,
    demo,
    doctor,
    drift,
    events,
    fixtures,
    goals,
    holds,
    incident,
    lease,
    mcp,
    model,
    prune,
    records,
    serve,
    users,
    warrants,
)
from agent_graph.cli.check import check
from agent_graph.cli.front import command
from agent_graph.cli.options import BUILDING, JSON, JUDGING, READING
from agent_graph.cli.usage import Commands

_Entry = tuple[Callable[..., None], Set[str]] | tuple[str, typer.Typer]
"""A command with the shared options that it acts on, or a group with its name."""

_PANELS: Final[dict[str, list[_Entry]]] = {
    "Start here": [
        ("demo", demo.app),
        (goals.run, BUILDING | {"planner"}),
        (goals.chat, {"catalog", "planner", "policy"}),
        (serve.serve, JUDGING | {"planner"}),
        (doctor.doctor, JUDGING | {"planner"}),
    ],
    "Jobs": [
        ("change", change.app),
        (check, JUDGING),
        (fixtures.fixtures, BUILDING),
        (model.model, BUILDING | {"planner"}),
        ("lease", lease.app),
        ("incident", incident.app),
        (holds.holds, JUDGING),
        (drift.drift, JUDGING),
    ],
    "Runs": [
        (records.runs, JSON),
        (records.show, JSON | {"out"}),
        (records.explain, JSON | {"out"}),
        (goals.resume, JSON),
        (approvals.approve, JSON | {"policy"}),
        (approvals.reject, JSON),
        (approvals.undo, JSON),
        (approvals.again, JSON | {"policy"}),
        (prune.prune, JSON),
    ],
    "Proof": [
        (warrants.verify, JUDGING | {"out"}),
        (records.replay, JSON),
        (warrants.revoke, READING),
        (warrants.key, JSON),
    ],
    "Teams and tools": [
        ("users", users.app),
        (events.events, JSON),
        (events.worker, {"policy"}),
        (mcp.mcp, {"catalog", "planner", "policy"}),
        (goals.plan, READING | {"planner"}),
        ("catalog", catalog.app),
    ],
}


def _name(entry: _Entry) -> str:
    return entry[0] if isinstance(entry[0], str) else entry[0].__name__


class _InPanelOrder(Commands):
    def list_commands(self, ctx: object) -> list[str]:
        """Typer would put every group after every plain command."""
        return [_name(entry) for entries in _PANELS.values() for entry in entries]


app = typer.Typer(
    cls=_InPanelOrder,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)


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
    warrant demo
    warrant run --catalog demo "can I drop orders.coupon?"

    Exit status: 0 pass, 1 block, 2 error or question, 3 review.
    """


for panel, entries in _PANELS.items():
    for first, second in entries:
        if isinstance(second, typer.Typer):
            app.add_typer(second, name=str(first), rich_help_panel=panel)
        elif callable(first):
            app.command(rich_help_panel=panel)(command(second)(first))
