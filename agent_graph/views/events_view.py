"""The list of events, and one event's history."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console

from agent_graph.views.terminal import print_trimmed
from agent_graph.views.text import grid, local_time, one_line

_STYLES = {"dead": "bold red", "failed": "yellow", "retrying": "yellow"}


def _standing(event: Mapping[str, Any]) -> str:
    """Once there is a hold, its state says more than the run's own approval."""
    hold = event["hold"] if event["hold"] != "proposed" else None
    return str(hold or event["approval"] or "").replace("_", " ")


def print_events(listing: Mapping[str, Any], console: Console, *, with_history: bool) -> None:
    tally = ", ".join(f"{count:,} {state}" for state, count in listing["counts"].items() if count)
    if not tally:
        console.print("No events yet. `warrant serve` takes them at /v1/events.")
        return
    rows = (
        [
            one_line(event["run"], "cyan"),
            local_time(event["stages"][0]["at"]),
            one_line("waiting", "bold yellow")
            if event["waits"]
            else one_line(event["state"], _STYLES.get(event["state"], "")),
            one_line(event["verdict"] or ""),
            one_line(_standing(event), "dim"),
            one_line(
                event["stages"][-1]["detail"]
                if event["state"] in _STYLES and not with_history
                else event["goal"]
            ),
        ]
        for event in listing["events"]
    )
    print_trimmed(grid(rows, kept_whole=5), console)
    console.print()
    if not with_history:
        console.print(f"Events: {tally}. For one event's history: warrant events RUN")
        return
    stages = (
        [
            local_time(stage["at"], "%H:%M:%S"),
            one_line(f"attempt {stage['attempt']}", "dim"),
            one_line(stage["name"], _STYLES.get(stage["name"], "")),
            one_line(stage["detail"]),
        ]
        for event in listing["events"]
        for stage in event["stages"]
    )
    print_trimmed(grid(stages, kept_whole=3), console)
