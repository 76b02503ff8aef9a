"""The list of runs."""

from collections.abc import Sequence
from typing import Final, Self

from pydantic import BaseModel
from rich.console import Console

from agent_graph.audit.ledger import Run
from agent_graph.views.terminal import print_trimmed
from agent_graph.views.text import grid, local_time, one_line
from guards.core.words import listed

_PLAIN: Final = {
    "lease": "check the leases",
    "check": "check a pull request",
    "withdrawal": "withdraw a warrant",
}
"""For the subcommands whose plans name nothing but the job."""


class ListedRun(BaseModel):
    run: str
    origin: str
    started: str
    goal: str
    job: str | None
    outcome: str | None
    verdict: str | None
    approval: str | None
    tables: list[str]

    @classmethod
    def of(cls, run: Run) -> Self:
        fields = run.model_dump(include=set(cls.model_fields))
        fields["tables"] = (run.tables or "").splitlines()
        return cls(run=run.id, origin="local" if run.catalog else "live", **fields)


def title_of(run: Run) -> str:
    """The goal, with its tables where the words leave them out, as in "what feeds it?"."""
    goal, tables = _PLAIN.get(run.goal, run.goal), (run.tables or "").splitlines()
    is_named = any(table.rpartition(".")[2].lower() in goal.lower() for table in tables)
    return goal if is_named or not tables else f"{goal} ({listed(tables, 2)})"


def print_runs(runs: Sequence[Run], console: Console, *, is_filtered: bool = False) -> None:
    if not runs and is_filtered:
        console.print("No run matches.")
        return
    if not runs:
        console.print('No runs yet. Try: warrant run --catalog demo "who owns orders?"')
        return
    rows = (
        [
            one_line(run.id, "cyan"),
            local_time(run.started),
            one_line(run.verdict or run.outcome or "unfinished"),
            one_line(run.approval or "", "dim"),
            one_line(title_of(run)),
        ]
        for run in runs
    )
    print_trimmed(grid(rows, kept_whole=4), console)
