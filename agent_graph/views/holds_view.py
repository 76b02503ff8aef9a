"""The holds in force, as JSON and for a terminal."""

from collections.abc import Iterator
from datetime import datetime
from typing import Final, Literal, Self

from pydantic import BaseModel
from rich.console import Console

from agent_graph.views.phrases import describe_urn
from agent_graph.views.text import one_line
from guards.core.snapshot import Gap
from guards.core.words import counted, listed
from guards.records.holds.hold import Hold, Holds

EXIT_STATUS: Final = {"not_held": 0, "held": 1, "unknown": 2}
_NAMED: Final = 12


class ListedHold(BaseModel):
    id: str
    state: Literal["held", "repair_verified"]
    verified_in: str | None
    why: str
    by: str
    since: datetime
    run: str
    tables: tuple[str, ...]
    quarantined: tuple[str, ...]
    under_review: tuple[str, ...]
    unmarked: tuple[str, ...]
    incidents: tuple[str, ...]
    records: tuple[str, ...]


class HoldList(BaseModel):
    format: Literal[1] = 1
    dataset: str | None
    answer: Literal["held", "not_held", "unknown"]
    holds: list[ListedHold]
    gaps: tuple[Gap, ...]

    @classmethod
    def of(cls, found: Holds, dataset: str | None) -> Self:
        holds = [ListedHold.model_validate(hold, from_attributes=True) for hold in found.holds]
        return cls(dataset=dataset, answer=found.answer, holds=holds, gaps=found.gaps)


def headline(found: Holds, dataset: str | None) -> str:
    if found.answer == "unknown":
        return f"It cannot be told whether {dataset or 'anything'} is held."
    if dataset:
        return f"{dataset} is {'held' if found.holds else 'not held'}."
    return f"{counted(len(found.holds), 'hold')} in force." if found.holds else "Nothing is held."


def print_holds(found: Holds, dataset: str | None, console: Console) -> None:
    lines = [one_line(headline(found, dataset), "bold")]
    for hold in found.holds:
        lines += [one_line(""), one_line(hold.why, "bold red"), *map(one_line, _about(hold))]
    lines += (one_line(f"Not known: {gap.message}", "yellow") for gap in found.gaps)
    for line in lines:
        console.print(line, soft_wrap=not console.is_terminal)


def _about(hold: Hold) -> Iterator[str]:
    yield f"Held by {hold.by} since {hold.since:%Y-%m-%d %H:%M} UTC, in run {hold.run}."
    if hold.verified_in:
        yield f"Repair verified in run {hold.verified_in}. The hold stays until it is released."
    groups = {"Quarantined": hold.quarantined, "Under review": hold.under_review}
    for title, urns in groups.items():
        if urns:
            yield f"{title}: {listed([describe_urn(urn) for urn in urns], _NAMED)}."
    if lost := hold.unmarked or hold.in_doubt:
        names = listed([describe_urn(urn) for urn in lost])
        yield f"Its tags are not on {names}: `warrant holds --restore` proposes to put them back."
