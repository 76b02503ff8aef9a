"""`warrant change`: the plan that a goal would give, typed exactly."""

from typing import Annotated

import typer

from agent_graph.cli import options
from agent_graph.cli.front import Front, command
from agent_graph.cli.usage import group

app = group(
    "Judge renaming, dropping or retyping a column.",
    "warrant change drop orders coupon --catalog demo",
    "warrant change rename raw_customers email mail --out plan --catalog demo",
)

Column = Annotated[str, typer.Argument(help="The column; a nested one is buyer.email.")]
ProjectDir = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="With --out, also write patches for this dbt project."),
]


@app.command()
@command(options.BUILDING)
def rename(
    front: Front,
    dataset: options.Dataset,
    column: Column,
    new: Annotated[str, typer.Argument(help="The new name.")],
    project_dir: ProjectDir = None,
) -> None:
    """Judge renaming a column.

    \b
    warrant change rename customers email contact_email --catalog demo
    warrant change rename raw_customers email contact_email --catalog demo --out migration
    """
    _change(front, "rename", dataset, column, new, project_dir)


@app.command()
@command(options.BUILDING)
def drop(
    front: Front, dataset: options.Dataset, column: Column, project_dir: ProjectDir = None
) -> None:
    """Judge dropping a column.

    \b
    warrant change drop orders coupon --catalog demo
    """
    _change(front, "drop", dataset, column, None, project_dir)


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
    _change(front, "retype", dataset, column, new_type, project_dir)


def _change(
    front: Front, operation: str, dataset: str, column: str, to: str | None, project_dir: str | None
) -> None:
    if project_dir and not front.out:
        raise typer.BadParameter("--project-dir needs --out, the folder for the patches")
    if front.git_repo and not front.out:
        raise typer.BadParameter("--git-repo needs --out, the folder for the package to commit")
    plan = {"job": "change", "datasets": [dataset], "column": column}
    front.run(
        plan=plan | {"operation": operation, "to": to},
        inputs={"project_dir": project_dir} if project_dir else {},
    )
