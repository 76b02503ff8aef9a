"""`warrant fixtures`: test data for the named tables and for the parents that they need."""

from enum import StrEnum
from typing import Annotated

import typer

from agent_graph.cli.front import Front


class Direction(StrEnum):
    UPSTREAM = "upstream"
    DOWNSTREAM = "downstream"
    BOTH = "both"


def fixtures(
    front: Front,
    datasets: Annotated[
        list[str],
        typer.Argument(metavar="DATASET...", help="URNs or names: orders, snowflake:orders."),
    ],
    rows: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Rows in each table. Default: 25.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The same seed gives the same files.")
    ] = None,
    expand: Annotated[
        Direction | None,
        typer.Option(case_sensitive=False, help="Also cover the tables that lineage leads to."),
    ] = None,
    settings: Annotated[
        str | None, typer.Option(metavar="FILE", help="A TOML file that overrides any rule.")
    ] = None,
    project_dir: Annotated[
        str | None, typer.Option(metavar="DIR", help="Also build this dbt project on the rows.")
    ] = None,
) -> None:
    """Generate linked test data from metadata alone, and prove it.

    \b
    warrant fixtures orders --rows 100 --out fixtures --catalog demo
    """
    plan = {"job": "fixtures", "datasets": datasets, "rows": rows, "seed": seed}
    inputs = {"settings": settings, "project_dir": project_dir}
    front.run(
        plan=plan | {"expand": expand and expand.value},
        inputs={name: path for name, path in inputs.items() if path is not None},
    )
