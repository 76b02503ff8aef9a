"""Places the boxes in columns, left to right, so that no link passes behind a box."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import Final

from agent_graph.views.run_page.boxes import Box

BOX_WIDTH: Final = 172
BOX_HEIGHT: Final = 44
_COLUMN_GAP: Final = 40
_ROW_GAP: Final = 14
_MARGIN: Final = 12
_SWEEPS: Final = 6
_MOST_COLUMNS: Final = 7
"""More do not fit a laptop's screen."""


@dataclass(frozen=True, slots=True)
class Link:
    source: Box
    target: Box
    decides: bool
    curve: str


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    corners: dict[Box, tuple[int, int]]
    links: list[Link]
    box_size: tuple[int, int] = (BOX_WIDTH, BOX_HEIGHT)


@dataclass(eq=False)
class _Slot:
    """Room in a column for a box or, with no height, for one box's links to pass through."""

    column: int
    height: int
    middle: float = 0
    before: list["_Slot"] = field(default_factory=list)
    after: list["_Slot"] = field(default_factory=list)

    @property
    def left(self) -> int:
        return _MARGIN + self.column * (BOX_WIDTH + _COLUMN_GAP)


def lay_out(boxes: Sequence[Box]) -> Picture:
    slots = {(box, box.column): _Slot(box.column, BOX_HEIGHT) for box in boxes}
    routes = {}
    for box in boxes:
        for source in box.inputs:
            passed = range(source.column, box.column)
            route = [slots.setdefault((source, column), _Slot(column, 0)) for column in passed]
            routes[source, box] = [*route, slots[box, box.column]]
            for first, then in pairwise(routes[source, box]):
                if then not in first.after:
                    first.after.append(then)
                    then.before.append(first)
    _arrange(list(slots.values()))
    _stand_up_trunk(list(slots.values()))
    top = min(slot.middle - slot.height / 2 for slot in slots.values())
    for slot in slots.values():
        slot.middle += _MARGIN - top
    links = [Link(a, b, b.inputs[a], _curve(route)) for (a, b), route in routes.items()]
    own = {box: slots[box, box.column] for box in boxes}
    return Picture(
        width=max(slot.left for slot in own.values()) + BOX_WIDTH + _MARGIN,
        height=round(max(slot.middle + slot.height / 2 for slot in slots.values())) + _MARGIN,
        corners={box: (at.left, round(at.middle) - BOX_HEIGHT // 2) for box, at in own.items()},
        # The links that explain the worst states are drawn last, on top.
        links=sorted(links, key=lambda link: (link.decides, -link.target.number)),
    )


def _arrange(slots: Sequence[_Slot]) -> None:
    """Sweep forth and back, moving each slot towards the mean of its neighbours."""
    columns: defaultdict[int, list[_Slot]] = defaultdict(list)
    for slot in slots:
        columns[slot.column].append(slot)
    tallest = max(sum(slot.height + _ROW_GAP for slot in each) for each in columns.values())
    for sweep in range(_SWEEPS):
        for _, column in sorted(columns.items(), reverse=sweep % 2 == 1):
            for slot in column:
                is_last = sweep == _SWEEPS - 1
                if near := slot.after if is_last else slot.before + slot.after * (sweep > 0):
                    slot.middle = fmean(each.middle for each in near)
                elif not sweep:
                    slot.middle = tallest / 2
            column.sort(key=lambda slot: slot.middle)
            _stack(column, tallest)


def _stand_up_trunk(slots: Sequence[_Slot]) -> None:
    """In too wide a picture, the single line that it starts with runs down the first column."""
    sizes = Counter(slot.column for slot in slots)
    if len(sizes) <= _MOST_COLUMNS:
        return
    last = next((column for column in range(len(sizes)) if sizes[column] > 1), len(sizes)) - 1
    if last < 1:
        return
    foot = next(slot.middle for slot in slots if slot.column == last)
    for slot in slots:
        if slot.column < last:
            slot.middle = foot - (last - slot.column) * (BOX_HEIGHT + 2 * _ROW_GAP)
        slot.column = max(slot.column - last, 0)


def _stack(column: Sequence[_Slot], room: int) -> None:
    """Keep the order, and centre each run of slots that would overlap on where it wants to be."""
    offsets, used = [], 0
    runs: list[list[float]] = []
    for slot in column:
        offsets.append(used + slot.height / 2)
        used += slot.height + _ROW_GAP
        runs.append([slot.middle - offsets[-1]])
        while len(runs) > 1 and fmean(runs[-2]) > fmean(runs[-1]):
            runs[-2:] = [runs[-2] + runs[-1]]
    shifts = (min(max(fmean(run), 0), room - used) for run in runs for _ in run)
    for slot, offset, shift in zip(column, offsets, shifts, strict=True):
        slot.middle = offset + shift


def _curve(route: Sequence[_Slot]) -> str:
    if route[0].column == route[-1].column:
        x, half = route[0].left + BOX_WIDTH // 2, BOX_HEIGHT // 2
        return f"M{x} {round(route[0].middle) + half}V{round(route[-1].middle) - half}"
    parts = [f"M{route[0].left + BOX_WIDTH} {round(route[0].middle)}"]
    for first, then in pairwise(route):
        bend, start, end = then.left - _COLUMN_GAP // 2, round(first.middle), round(then.middle)
        parts.append(f"C{bend} {start} {bend} {end} {then.left} {end}")
        if not then.height:
            parts.append(f"h{BOX_WIDTH}")
    return "".join(parts)
