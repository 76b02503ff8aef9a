"""The options that commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Final, Literal

import typer


class PlannerName(StrEnum):
    AUTO = "auto"
    OLLAMA = "ollama"
    RULES = "rules"


Catalog = Annotated[
    list[str] | None,
    typer.Option(
        "--catalog",
        metavar="demo|FILE|DIR",
        help="Use the embedded catalog, loaded from here. Later ones apply on top.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Out = Annotated[
    str | None, typer.Option("--out", metavar="DIR", help="The folder for the job's files.")
]
Planner = Annotated[
    PlannerName | None,
    typer.Option("--planner", case_sensitive=False, help="Who reads the goal. Default: auto."),
]
Policy = Annotated[
    Path | None, typer.Option("--policy", metavar="FILE", help="A TOML policy to judge under.")
]
GitRepo = Annotated[
    str | None,
    typer.Option("--git-repo", metavar="DIR", help="Commit the job's files to a new branch here."),
]
GitPath = Annotated[
    str | None, typer.Option("--git-path", metavar="DIR", help="Their folder in that repository.")
]
PullRequest = Annotated[
    Literal["dry-run", "open"] | None,
    typer.Option("--pull-request", help="Open a draft on GitHub, or show what would be sent."),
]

# Every command accepts all the shared options. Its help shows those that it acts on.
JSON: Final = frozenset({"as_json"})
READING: Final = JSON | {"catalog"}
JUDGING: Final = READING | {"policy"}
BUILDING: Final = JUDGING | {"out", "git_repo", "git_path", "pull_request"}

Dataset = Annotated[
    str, typer.Argument(help="A URN or a name: orders, shop.orders, snowflake:orders.")
]
RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, its start, or `last`.")]
Workflows = Annotated[
    str | None, typer.Option("--workflows", metavar="FILE", help="For drift: a YAML file of them.")
]
Baseline = Annotated[
    str | None, typer.Option("--baseline", metavar="URL", help="For drift: the service as it is.")
]
Changed = Annotated[
    str | None, typer.Option("--changed", metavar="URL", help="For drift: its new version.")
]
AllowWrites = Annotated[
    bool, typer.Option("--allow-writes", help="For drift: let workflows send POST, PUT and so on.")
]


def given(**values: object) -> dict[str, object]:
    return {name: value for name, value in values.items() if value}
