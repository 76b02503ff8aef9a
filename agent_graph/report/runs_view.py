"""The list of runs."""

from collections.abc import Sequence
from typing import Any

from rich.console import Console

from agent_graph.audit.ledger import Run
from agent_graph.report.terminal import print_trimmed
from agent_graph.report.text import grid, local_time, one_line


def run_fields(run: Run) -> dict[str, Any]:
    shown = {"started", "goal", "job", "outcome", "verdict", "approval"}
    origin = "local" if run.catalog else "live"
    return {"run": run.id, "origin": origin, **run.model_dump(include=shown)}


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
