"""A person's answer to a write plan."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from agent_graph.cli import options
from agent_graph.cli.front import Front
from agent_graph.cli.streams import PROGRESS, console

if TYPE_CHECKING:
    from agent_graph.views.report import Report

As = Annotated[
    str | None, typer.Option("--as", metavar="NAME", help="Who decides. Default: your login name.")
]


def approve(
    front: Front,
    run_id: options.RunId,
    name: As = None,
    digest: Annotated[
        str | None, typer.Option(metavar="D", help="Refuse unless this is the plan's digest.")
    ] = None,
) -> None:
    """Apply a run's proposed writes, if its evidence still holds.

    \b
    warrant approve last
    """
    from agent_graph.views.terminal import print_writes

    with front.warrant() as warrant:
        shown = warrant.show(run_id)
        run_id, is_pending = (
            shown.run or run_id,
            shown.approval and shown.approval.state == "pending",
        )
        if front.interactive and is_pending and digest is None:
            print_writes(shown, console())
            if not typer.confirm("Write exactly this?"):
                raise typer.Exit(1)
            digest = shown.digest
        _decide(front, lambda: warrant.approve(run_id, by=name, digest=digest))


def reject(front: Front, run_id: options.RunId, name: As = None) -> None:
    """Turn down a run's writes for good.

    \b
    warrant reject last
    """
    with front.warrant() as warrant:
        _decide(front, lambda: warrant.reject(run_id, by=name))


def undo(front: Front, run_id: options.RunId, name: As = None) -> None:
    """Take back what an approval wrote.

    Its marks are removed, its incidents resolved and its passport revoked. A release is final.

    \b
    warrant undo last
    """
    with front.warrant() as warrant:
        _decide(front, lambda: warrant.undo(run_id, by=name))


def again(front: Front, run_id: options.RunId) -> None:
    """Judge a run's request anew, on today's evidence.

    \b
    warrant again last
    """
    front.converse(lambda warrant: warrant.again(run_id))


def _decide(front: Front, decide: Callable[[], "Report"]) -> NoReturn:
    from agent_graph.views.terminal import print_decision

    with PROGRESS.shown():
        report = decide()
    if front.as_json:
        front.show(report)
    else:
        print_decision(report, console(stderr=bool(report.error)))
    raise typer.Exit(report.decision_status)
