"""The blast radius: its picture, its table, and whom it concerns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Final

from agent_graph.views.phrases import describe_urn
from agent_graph.views.run_page.boxes import STATES, Box, boxes_of, state_of, urgency
from agent_graph.views.run_page.layout import Picture, lay_out
from guards.core.case import AssetImpact, Case, each_once
from guards.core.verdict import Finding

MOST_ROWS: Final = 2000


@dataclass(frozen=True, slots=True)
class Row:
    entry: AssetImpact
    state: str
    box: Box
    path: tuple[str, ...]


@dataclass(frozen=True)
class Radius:
    counts: dict[str, int]
    """Of consumers, as in the verdict's message, with the worst state first."""
    picture: Picture
    rows: list[Row]
    """Those that need attention first, up to `MOST_ROWS`."""


@dataclass(frozen=True, slots=True)
class Contact:
    owner: str
    """Empty for the assets that have none."""
    counts: dict[str, int]
    assets: list[str]


def radius_of(impact: Sequence[AssetImpact], case: Case) -> Radius:
    boxes = boxes_of(impact, case)
    box_of = {entry.urn: box for box in boxes for entry in box.entries}
    assets = case.snapshot.assets
    rows = [
        Row(
            entry,
            state_of(entry),
            box_of[entry.urn],
            tuple(assets[u].title if u in assets else describe_urn(u) for u in entry.path),
        )
        for entry in sorted(impact, key=urgency)[:MOST_ROWS]
    ]
    return Radius(_counts(impact), lay_out(boxes), rows)


def contacts_of(impact: Sequence[AssetImpact]) -> tuple[Contact, ...]:
    """The owner of the most urgent asset comes first."""
    owned: defaultdict[str, list[AssetImpact]] = defaultdict(list)
    for entry in sorted(impact, key=urgency):
        if state_of(entry) not in ("clear", "continue"):
            for owner in dict.fromkeys(entry.owners or ("",)):
                owned[owner].append(entry)
    return tuple(
        Contact(owner, _counts(entries), [entry.name for entry in each_once(entries)])
        for owner, entries in owned.items()
        if each_once(entries)
    )


def reasons_of(
    findings: Sequence[Finding], impact: Sequence[AssetImpact]
) -> tuple[list[Finding], ...]:
    """The findings of each rule, led by the one about the most urgent asset."""
    places = {entry.urn: place for place, entry in enumerate(sorted(impact, key=urgency))}
    groups = groupby(findings, lambda f: (f.rule, f.severity, f.waiver))
    return tuple(sorted(same, key=lambda f: places.get(f.subject, -1)) for _, same in groups)


def _counts(entries: Iterable[AssetImpact]) -> dict[str, int]:
    counts = Counter(map(state_of, each_once(entries)))
    return {state: counts[state] for state in STATES if counts[state]}
