"""The list of runs."""

from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel
from rich.console import Console

from agent_graph.audit.ledger import Run
from agent_graph.views.terminal import print_trimmed
from agent_graph.views.text import grid, local_time, one_line


class ListedRun(BaseModel):
    run: str
    origin: str
    started: str
    goal: str
    job: str | None
    outcome: str | None
    verdict: str | None
    approval: str | None

    @classmethod
    def of(cls, run: Run) -> Self:
        fields = run.model_dump(include=set(cls.model_fields))
        return cls(run=run.id, origin="local" if run.catalog else "live", **fields)


def print_runs(runs: Sequence[Run], console: Console) -> None:
    if not runs:
        console.print('No runs yet. Try: warrant run --catalog demo "who owns orders?"')
        return
    rows = (
        [
            one_line(run.id, "cyan"),
            local_time(run.started),
            one_line(run.verdict or run.outcome or "unfinished"),
            one_line(run.approval or "", "dim"),
            one_line(run.goal),
        ]
        for run in runs
    )
    print_trimmed(grid(rows, kept_whole=4), console)
