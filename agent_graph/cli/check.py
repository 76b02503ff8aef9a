"""`warrant check`: the pull-request gate."""

import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer
from typer import Option

from agent_graph.cli.front import Front
from agent_graph.cli.streams import PROGRESS

if TYPE_CHECKING:
    from agent_graph.views.report import Report
    from guards.jobs.check.judge import CheckStep


def check(
    front: Front,
    base: Annotated[
        str | None, Option(metavar="REF", help="The branch to merge into. Default: the main one.")
    ] = None,
    project_dir: Annotated[Path, Option(metavar="DIR", help="The dbt project.")] = Path(),
    fail_on: Annotated[
        Literal["block", "review", "never"],
        Option(help="The mildest outcome that fails. An error always does."),
    ] = "review",
    base_manifest: Annotated[
        Path | None, Option(metavar="FILE", help="Compare manifests, and use no Git.")
    ] = None,
    head_manifest: Annotated[
        Path | None, Option(metavar="FILE", help="Default: the project's target/manifest.json.")
    ] = None,
    rename: Annotated[
        list[str] | None, Option(metavar="MODEL.OLD=NEW", help="Declare a rename.")
    ] = None,
    env: Annotated[
        str | None, Option("--env", metavar="NAME", help="The catalog's environment, such as DEV.")
    ] = None,
    diff: Annotated[
        bool, Option("--diff", help="Also show what the change does to the data.")
    ] = False,
    history: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Show what it would have said of the last N commits."),
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    github: Annotated[
        bool, Option("--github", help="Also write annotations and the step summary.")
    ] = False,
    comment: Annotated[
        int | None, Option(metavar="NUMBER", min=1, help="Keep a comment on this pull request.")
    ] = None,
) -> None:
    """Judge a pull request to a dbt project or its migrations.

    \b
    warrant check --project-dir analytics
    warrant check --base main --catalog target/manifest.json
    """
    from agent_graph.config.redaction import REDACTOR
    from agent_graph.runtime.failures import as_warrant_error
    from agent_graph.runtime.request import Request
    from agent_graph.views.gate import exit_status
    from agent_graph.views.report import error_report
    from guards.jobs.check.judge import CheckStep

    if (base and base_manifest) or (head_manifest and not base_manifest):
        raise typer.BadParameter("give either --base, or --base-manifest with --head-manifest")
    step = CheckStep(
        project_dir=str(project_dir),
        base=base,
        base_manifest=str(base_manifest) if base_manifest else None,
        head_manifest=str(head_manifest) if head_manifest else None,
        environment=env,
        diff=diff or None,
        renames=_renames(rename or []),
    )
    if history:
        if base or base_manifest or rename or junit or github or comment:
            raise typer.BadParameter("--history takes no base, and only prints")
        _show_history(front, step, history)
    try:
        with front.warrant() as warrant, PROGRESS.shown():
            report = warrant.run(Request(plan=step))
    except Exception as error:  # An outage must replace the last run's verdict wherever it shows.
        report = error_report(as_warrant_error(error, REDACTOR.redact))
    if junit:
        _write_junit(report, junit, fail_on)
    if comment:
        report = _commented(report, front, comment, project_dir.as_posix())
    _show(report, front, github)
    raise typer.Exit(exit_status(report, fail_on))


def _show_history(front: Front, step: "CheckStep", count: int) -> NoReturn:
    from agent_graph.cli.history import history_report
    from agent_graph.cli.streams import console
    from agent_graph.views.gate_view import print_history

    report = history_report(front, step, count)
    if front.as_json or not report.results:
        front.show(report)
    else:
        print_history(report, console())
    raise typer.Exit(report.exit_status)


def _renames(declared: list[str]) -> dict[str, dict[str, str]]:
    renames: dict[str, dict[str, str]] = {}
    for text in declared:
        if not (parts := re.fullmatch(r"([^.=]+)\.([^=]+)=([^=]+)", text)):
            raise typer.BadParameter(f"write --rename as MODEL.OLD=NEW, not `{text}`")
        renames.setdefault(parts[1], {})[parts[2].lower()] = parts[3].lower()
    return renames


def _write_junit(report: "Report", path: Path, fail_on: str) -> None:
    from agent_graph.views.junit import junit
    from guards.core.errors import InputError

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(junit(report, fail_on), encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write `{path}` ({error.strerror}): correct --junit") from None


def _commented(report: "Report", front: Front, number: int, project: str) -> "Report":
    """A fork's token cannot comment, and that must not change the verdict."""
    from agent_graph.cli.github_actions import comment
    from agent_graph.config.redaction import REDACTOR
    from guards.core.errors import WarrantError

    try:
        comment(report, number, project, front.settings())
    except WarrantError as error:
        notes = (*report.notes, f"The comment was not posted: {REDACTOR.redact(str(error))}.")
        return report.model_copy(update={"notes": notes})
    return report


def _show(report: "Report", front: Front, on_github: bool) -> None:
    from agent_graph.cli.github_actions import annotated

    # The runner reads both streams, and JSON must have stdout to itself.
    log = sys.stderr if front.as_json or report.outcome == "error" else sys.stdout
    with annotated(report, log) if on_github else nullcontext():
        front.show(report)
