"""Commands that read what earlier runs left."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from agent_graph.cli import options
from agent_graph.cli.front import Front
from agent_graph.cli.streams import PROGRESS, console, print_json


def runs(
    front: Front,
    search: Annotated[str, typer.Argument(help="Words of a goal, a table or a name.")] = "",
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20,
    waiting: Annotated[bool, typer.Option("--waiting", help="Those that wait for you.")] = False,
    job: Annotated[str, typer.Option(metavar="NAME", help="Such as `incident`.")] = "",
    table: Annotated[str, typer.Option(metavar="NAME", help="Or a part of the name.")] = "",
    outcome: Annotated[
        Literal["pass", "review", "block", "clarify", "error"] | None,
        typer.Option(help="Those that ended so."),
    ] = None,
) -> None:
    """List the latest runs.

    \b
    warrant runs --limit 5
    warrant runs --waiting --table orders
    """
    from agent_graph.audit.run_search import RunFilter
    from agent_graph.jobs import JOBS
    from agent_graph.views.runs_view import ListedRun, print_runs

    if job and job not in JOBS:
        raise typer.BadParameter(f"--job takes one of {', '.join(JOBS)}")
    wanted = RunFilter(search=search, job=job, table=table, outcome=outcome or "", waiting=waiting)
    with front.warrant() as warrant:
        found = warrant.runs(limit, wanted)
    if front.as_json:
        print_json({"format": 1, "runs": [ListedRun.of(run).model_dump() for run in found]})
    else:
        print_runs(found, console(), is_filtered=wanted != RunFilter())


def show(
    front: Front,
    run_id: options.RunId,
    html: Annotated[
        bool, typer.Option("--html", help="Export the run's page as one file that needs no server.")
    ] = False,
) -> None:
    """Show a run's report in full, with every asset.

    With --html, the page goes to warrant-RUN.html, here or in --out; or to stdout, if redirected.

    \b
    warrant show last
    warrant show last --html > run.html
    """
    if html and front.as_json:
        raise typer.BadParameter("give --html or --json, not both")
    with front.warrant() as warrant:
        if not html:
            front.show(warrant.show(run_id), full=True)
            return
        from agent_graph.views.run_page import run_page
        from agent_graph.views.run_page.export import exported, save

        page = run_page(warrant, run_id)
    if front.out or sys.stdout.isatty():
        print(save(page, Path(front.out or ".")))
        return
    try:
        # As bytes, since the page declares UTF-8 whatever the locale is.
        typer.echo(exported(page), nl=False)
    except BrokenPipeError:
        console().on_broken_pipe()


def replay(
    front: Front, trace: Annotated[Path, typer.Argument(help="A trace's file, or a run.")]
) -> None:
    """Run a trace again offline, and report the first difference.

    \b
    warrant replay last
    warrant replay ~/.warrant/traces/RUN.jsonl
    """
    from agent_graph.audit.trace import InvalidTraceError
    from agent_graph.views.report import error_report

    trace = Path(front.file_of(str(trace), "trace"))
    try:
        with PROGRESS.shown():
            from agent_graph.runtime.replay import replay as run_again

            report = run_again(trace)
    except InvalidTraceError as error:
        front.show(error_report(error).model_copy(update={"origin": "replay"}))
        raise typer.Exit(1) from None
    front.show(report)


def explain(
    front: Front,
    run_id: options.RunId,
    asset: Annotated[str | None, typer.Argument(help="A downstream asset's name or URN.")] = None,
) -> None:
    """Show the facts that decide a change or an incident.

    It also ranks the evidence worth adding. With --out, it signs a bundle of this and of every
    record that follows from the run.

    \b
    warrant explain last fct_revenue
    """
    with front.warrant() as warrant, PROGRESS.shown():
        report = warrant.explain(run_id, asset, out=front.out)
    front.show(report, full=True)
