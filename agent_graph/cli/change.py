"""`warrant change`: the plan that a goal would give, typed exactly."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from agent_graph.cli import options
from agent_graph.cli.front import Front, command
from agent_graph.cli.usage import group

app = group(
    "Judge changes to columns and tables.",
    "warrant change drop orders coupon --catalog demo",
    "warrant change rename raw_customers email mail --out plan --catalog demo",
)

Column = Annotated[str, typer.Argument(help="The column; a nested one is buyer.email.")]
ProjectDir = Annotated[
    str | None,
    typer.Option(
        metavar="DIR", help="Also look for readers in this dbt project. With --out, patch it."
    ),
]


@app.command()
@command(options.BUILDING)
def rename(
    front: Front,
    dataset: options.Dataset,
    column: Column,
    new: Annotated[str, typer.Argument(help="The new name.")],
    project_dir: ProjectDir = None,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="Give one patch that also edits its readers.")
    ] = False,
    carry: Annotated[
        bool, typer.Option("--carry", help="With --in-place, carry the new name downstream.")
    ] = False,
) -> None:
    """Judge renaming a column.

    \b
    warrant change rename customers email contact_email --catalog demo
    warrant change rename raw_customers email contact_email --catalog demo --out migration
    """
    if (in_place and not project_dir) or (carry and not in_place):
        raise typer.BadParameter("--in-place needs --project-dir, and --carry needs --in-place")
    if in_place:
        front = replace(front, out=front.out or "rename")
    plan = {"datasets": [dataset], "column": column, "operation": "rename", "to": new}
    _run(front, plan, project_dir, in_place=in_place, carry=carry)


@app.command()
@command(options.BUILDING)
def drop(
    front: Front,
    dataset: options.Dataset,
    columns: Annotated[
        list[str] | None, typer.Argument(metavar="[COLUMN]...", help="With none, the table.")
    ] = None,
    project_dir: ProjectDir = None,
) -> None:
    """Judge dropping columns, or a table.

    \b
    warrant change drop orders coupon --catalog demo
    warrant change drop customers phone legacy_code --catalog demo
    warrant change drop returns --catalog demo
    """
    dropped: list[Any] = list(dict.fromkeys(columns or ())) or [None]
    changes = [{"operation": "drop", "dataset": dataset, "column": each} for each in dropped]
    _run(front, {"changes": changes}, project_dir)


@app.command()
@command(options.BUILDING)
def sql(
    front: Front,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A DDL script, or - for stdin.")],
    project_dir: ProjectDir = None,
) -> None:
    """Judge every change in a script together, in order.

    \b
    warrant change sql sql/cleanup.sql --catalog demo
    """
    from agent_graph.adapters.inputs import read_text

    script = read_text(Path("/dev/stdin" if file == "-" else file))
    _run(front, {"script": script, "path": "stdin" if file == "-" else file}, project_dir)


@app.command()
@command(options.BUILDING)
def retype(
    front: Front,
    dataset: options.Dataset,
    column: Column,
    new_type: Annotated[str, typer.Argument(metavar="TYPE", help="In the warehouse's dialect.")],
    project_dir: ProjectDir = None,
) -> None:
    """Judge changing a column's type.

    \b
    warrant change retype orders coupon "VARCHAR(80)" --catalog demo
    """
    plan = {"datasets": [dataset], "column": column, "operation": "retype", "to": new_type}
    _run(front, plan, project_dir)


def _run(front: Front, step: Mapping[str, object], project_dir: str | None, **flags: bool) -> None:
    if front.git_repo and not front.out:
        raise typer.BadParameter("--git-repo needs --out, the folder for the package to commit")
    inputs = {key: value for key, value in {"project_dir": project_dir, **flags}.items() if value}
    front.run(plan={"job": "change", **step}, inputs=inputs)
