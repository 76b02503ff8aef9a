"""What `warrant prune` would remove, or has removed."""

from collections import defaultdict
from typing import Literal

from pydantic import BaseModel
from rich.filesize import decimal

from guards.core.words import counted, listed


class Pruning(BaseModel):
    format: Literal[1] = 1
    days: int
    runs: list[str]
    kept: dict[str, str]
    """Why each old run that stays is needed."""
    files: list[str]
    bytes: int
    """Of the files and the evidence."""
    is_done: bool = False


def describe_pruning(pruning: Pruning) -> str:
    amount = f"{counted(len(pruning.runs), 'run')} and {counted(len(pruning.files), 'file')}"
    if pruning.is_done:
        return f"Removed {amount}, about {decimal(pruning.bytes)}."
    age = counted(pruning.days, "day")
    lines = [f"Nothing that is over {age} old can be removed."]
    if pruning.bytes or pruning.runs:
        lines = [f"{amount} are over {age} old and can go, about {decimal(pruning.bytes)}."]
    if pruning.runs:
        lines.append(f"Runs: {listed(pruning.runs)}. --json lists them all.")
    by_reason = defaultdict(list)
    for run, reason in pruning.kept.items():
        by_reason[reason].append(run)
    lines += (f"Kept, since {reason}: {listed(runs)}." for reason, runs in by_reason.items())
    return "\n".join(lines)
