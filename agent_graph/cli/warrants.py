"""Commands on signed records."""

from pathlib import Path
from typing import Annotated

import typer

from agent_graph.cli.front import Front
from agent_graph.cli.streams import PROGRESS, print_json

_EITHER = "A warrant's file, or its document's URN."


def verify(
    front: Front,
    warrant: Annotated[
        str, typer.Argument(metavar="FILE", help=f"{_EITHER} Or a run, or a manifest.json.")
    ],
) -> None:
    """Check a signed record and the files that it names.

    That needs no network. Given a catalog, it checks the evidence too. --out names the folder of
    the files, if they have moved.

    \b
    warrant verify migration/warrant.json
    """
    warrant = front.file_of(warrant, "warrant")
    with front.warrant() as service, PROGRESS.shown():
        report = service.verify(warrant, Path(front.out) if front.out else None)
    front.show(report)
    raise typer.Exit(report.exit_status)


def revoke(
    front: Front,
    warrant: Annotated[str, typer.Argument(metavar="FILE", help=_EITHER)],
    reason: Annotated[str, typer.Option(help="Why. Every later verification shows it.")],
    superseded_by: Annotated[
        str | None, typer.Option(metavar="FILE", help="The warrant that takes its place.")
    ] = None,
) -> None:
    """Revoke or supersede a warrant, here and in the catalog.

    \b
    warrant revoke migration/warrant.json --reason "the migration was dropped"
    """
    if front.interactive and not typer.confirm("This cannot be taken back. Go on?"):
        raise typer.Exit(1)
    with front.warrant() as service, PROGRESS.shown():
        report = service.revoke(warrant, reason, superseded_by=superseded_by)
    front.show(report)
    raise typer.Exit(report.exit_status)


def key(front: Front) -> None:
    """Print your public key, for a team's trusted list.

    \b
    warrant key >> trusted_keys.pem
    """
    from agent_graph.runtime.warrants.keys import public_pem, signing_key
    from guards.records.warrants.envelope import key_id, key_text

    private = signing_key(front.settings().home)
    if front.as_json:
        keyid = key_id(key_text(private.public_key()))
        print_json({"format": 1, "outcome": "pass", "keyid": keyid, "pem": public_pem(private)})
    else:
        print(public_pem(private), end="")
