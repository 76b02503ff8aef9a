"""What the lineage picture holds: a box for each logical table, or for many folded together."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Final

from guards.core.case import AssetImpact, Case
from guards.core.snapshot import Asset

STATES: Final = (
    *("quarantine", "require_review", "monitor", "continue"),
    *("exposed", "unknown", "clear"),
)
_MOST_UNFOLDED: Final = 60
_TALLEST_COLUMN: Final = 18
_TALLEST_FAR_COLUMN: Final = 4
_NAMED_FIRST: Final = 8
_LAST_HOP: Final = 5


@dataclass(eq=False)
class Box:
    state: str
    """An exposure, an action, or `source` for a table that the run is about."""
    asset: Asset | None
    """None for a fold."""
    entries: list[AssetImpact] = field(default_factory=list)
    column: int = 0
    inputs: dict["Box", bool] = field(default_factory=dict)
    """True for the input on the path that the report gives."""
    number: int = 0


def state_of(entry: AssetImpact) -> str:
    return entry.action or entry.exposure


def urgency(entry: AssetImpact) -> tuple[int, bool, int, str]:
    return STATES.index(state_of(entry)), entry.via != "direct", len(entry.path), entry.urn


def boxes_of(impact: Sequence[AssetImpact], case: Case) -> list[Box]:
    """Every entry is in exactly one box, and every input is in an earlier column."""
    box_of = _tables(impact, case)
    boxes = list(dict.fromkeys(box_of.values()))
    is_large = len(boxes) > _MOST_UNFOLDED
    if is_large:
        _place_by_hops(boxes, box_of)
    else:
        _place_after_inputs(boxes, box_of, case.snapshot.assets)
    boxes = _folded(boxes, box_of, is_large=is_large)
    for number, box in enumerate(boxes):
        box.number = number
    return boxes


def _tables(impact: Sequence[AssetImpact], case: Case) -> dict[str, Box]:
    assets = case.snapshot.assets
    sources = {urn: Box("source", assets[urn]) for urn in case.plan.datasets if urn in assets}
    box_of = dict(sources)
    for entry in sorted(impact, key=urgency):
        twins = (box_of[urn] for urn in entry.siblings if urn in box_of)
        box = sources.get(entry.urn) or next(
            (
                b
                for b in twins
                if b.state == ("source" if entry.via == "sibling" else state_of(entry))
            ),
            None,
        )
        box_of[entry.urn] = box or Box(state_of(entry), assets[entry.urn])
        box_of[entry.urn].entries.append(entry)
    return box_of


def _before(box: Box, box_of: Mapping[str, Box]) -> list[Box]:
    """The boxes on its path, which may also pass through deleted assets."""
    path = box.entries[0].path if box.state != "source" else ()
    return [each for each in dict.fromkeys(map(box_of.get, path)) if each and each is not box]


def _place_by_hops(boxes: Sequence[Box], box_of: Mapping[str, Box]) -> None:
    """At this size only the reported paths are drawn, since all links would hide them."""
    paths = {box: _before(box, box_of) for box in boxes}
    for box, path in paths.items():
        box.column = min(len(path), _LAST_HOP)
    for box, path in paths.items():
        box.inputs = dict.fromkeys([b for b in path if b.column < box.column][-1:], True)


def _place_after_inputs(
    boxes: Sequence[Box], box_of: Mapping[str, Box], assets: Mapping[str, Asset]
) -> None:
    for box in (box for box in boxes if box.state != "source"):
        feeding = (box_of.get(urn) for entry in box.entries for urn in assets[entry.urn].inputs)
        box.inputs = {each: False for each in feeding if each and each is not box}
        box.inputs |= dict.fromkeys(_before(box, box_of)[-1:], True)
    reached = [box for box in boxes if box.state == "source"]
    for each in reached:
        reached += [box for box in boxes if each in box.inputs and box not in reached]
    reached += [box for box in boxes if box not in reached]
    while True:
        try:
            order = list(TopologicalSorter({box: box.inputs for box in boxes}).static_order())
            break
        except CycleError as cycle:
            # Only a link that leads back towards the start goes, so that no box is cut off.
            first, then = next(
                (a, b) for a, b in pairwise(cycle.args[1]) if reached.index(a) > reached.index(b)
            )
            del then.inputs[first]
    for box in order:
        box.column = max((each.column + 1 for each in box.inputs), default=0)


def _folded(boxes: Sequence[Box], box_of: Mapping[str, Box], *, is_large: bool) -> list[Box]:
    """A crowded column keeps the names that matter most, and folds the others by state."""
    behind = Counter(each for box in boxes for each in _before(box, box_of))
    columns: defaultdict[int, list[Box]] = defaultdict(list)
    for box in boxes:
        columns[box.column].append(box)
    shown = {box: box for box in boxes}
    for column, members in columns.items():
        is_far = is_large and column > 1
        named = 0 if is_far else _NAMED_FIRST
        if len(members) <= (_TALLEST_FAR_COLUMN if is_far else _TALLEST_COLUMN):
            continue
        tables = [box for box in members if box.state != "source"]
        tables.sort(key=lambda box: (urgency(box.entries[0])[:2], -behind[box]))
        sizes = Counter(box.state for box in tables[named:])
        folds = {state: Box(state, None, column=column) for state in sizes}
        for box in (box for box in tables[named:] if sizes[box.state] > 1):
            shown[box] = folds[box.state]
            shown[box].entries += box.entries
    for box in boxes:
        inputs, box.inputs = box.inputs, {}
        for source, decides in inputs.items():
            merged = shown[box].inputs
            merged[shown[source]] = decides or merged.get(shown[source], False)
    kept = list(dict.fromkeys(shown.values()))
    for fold in (box for box in kept if is_large and box.asset is None):
        # A stack has an input in nearly every earlier box, and those links say nothing.
        near = {box: True for box in fold.inputs if box.column == fold.column - 1}
        alike = {box: True for box in near if box.state == fold.state}
        fold.inputs = alike or near or fold.inputs
    return kept
