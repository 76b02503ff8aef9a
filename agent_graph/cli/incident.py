"""`warrant incident`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from agent_graph.cli import options
from agent_graph.cli.front import Front, command
from agent_graph.cli.streams import PROGRESS
from agent_graph.cli.usage import group

app = group(
    "Contain bad data, and judge its repair.",
    "warrant incident contain orders order_total --catalog demo",
)


@app.command()
@command(options.BUILDING)
def contain(
    front: Front,
    dataset: Annotated[str | None, typer.Argument(help="The table with bad values.")] = None,
    column: Annotated[str | None, typer.Argument(help="Without it, all are suspect.")] = None,
    rule: Annotated[
        str | None, typer.Option(metavar="SQL", help="What good rows satisfy, or unique(COLUMN).")
    ] = None,
    severity: Annotated[
        Literal["low", "high"] | None,
        typer.Option(help="Under `low`, only critical assets are quarantined. Default: high."),
    ] = None,
    event: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Warrant's, DataHub's, or dbt's run_results.json."),
    ] = None,
    manifest: Annotated[
        Path | None, typer.Option(metavar="FILE", help="dbt's, if it is not beside the results.")
    ] = None,
) -> None:
    """Say which downstream assets must stop and which may run.

    \b
    warrant incident contain orders order_total --rule "order_total >= 0" --catalog demo
    """
    if bool(event) == bool(dataset) or (event and (rule or severity)):
        raise typer.BadParameter("give either DATASET, with its rule and severity, or --event")
    if event:
        from agent_graph.jobs.incident_events import read_event

        stated = read_event(event, manifest).model_dump(mode="json", exclude_defaults=True)
        front.run(plan={"job": "incident"}, inputs={"event": stated})
    plan = {"job": "incident", "datasets": [dataset], "column": column, "rule": rule}
    front.run(plan=plan, inputs={"severity": severity} if severity else {})


@app.command()
@command(options.JUDGING)
def recover(
    front: Front,
    run_id: Annotated[
        str, typer.Argument(metavar="RUN", help="A containment's id, or `last` for the latest.")
    ],
    bad: Annotated[str, typer.Option(metavar="FILE", help="The rows as they are: CSV or Parquet.")],
    repair: Annotated[
        list[str],
        typer.Option(metavar="FILE.sql", help="A query on `bad` and `trusted`. Repeatable."),
    ],
    key: Annotated[list[str], typer.Option(metavar="COLUMN...", help="What identifies a row.")],
    more_keys: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    trusted: Annotated[
        str | None, typer.Option(metavar="FILE", help="Rows known to be right, such as a backup.")
    ] = None,
    rule: Annotated[
        str | None, typer.Option(metavar="SQL", help="If the containment was given none.")
    ] = None,
) -> None:
    """Tell a real repair from one that only turns the test green.

    \b
    warrant incident recover last --bad now.csv --trusted backup.csv --repair fix.sql --key id
    """
    columns = [name.strip() for each in (*key, *(more_keys or ())) for name in each.split(",")]
    files = {"bad": bad, "trusted": trusted, "repairs": repair}
    front.converse(lambda warrant: warrant.recover(run_id, rule, key=columns, **files))


@app.command()
@command(options.READING)
def coverage(front: Front) -> None:
    """List the past incidents that `warrant check` replays.

    \b
    warrant incident coverage --catalog demo
    """
    with front.warrant() as warrant, warrant.reading() as context, PROGRESS.shown():
        from agent_graph.runtime.coverage import coverage as covered

        report = covered(context)
    front.show(report, full=True)
    raise typer.Exit(report.exit_status)
