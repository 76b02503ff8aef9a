"""Text for a terminal. Whatever a catalog or a user wrote stays text: no markup, no escapes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, zip_longest

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

Section = tuple[str, RenderableType]
"""A title and what stands under it."""

_GAP = "  "
# Control characters, and the marks that reverse the direction of what follows.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain_text(value: object, style: str = "") -> Text:
    return Text(_UNPRINTABLE.sub(" ", str(value)), style=style, overflow="fold")


def one_line(value: object, style: str = "") -> Text:
    return plain_text(" ".join(str(value).split()), style)


def local_time(moment: str, form: str = "%Y-%m-%d %H:%M") -> Text:
    return Text(datetime.fromisoformat(moment).astimezone().strftime(form), style="dim")


def grid(
    rows: Iterable[Iterable[Text]], *, kept_whole: int = 0, header: Sequence[Text] = ()
) -> RenderableType:
    """Indented columns with no borders. The first `kept_whole` columns never wrap."""
    return indented(_Grid([list(row) for row in rows], kept_whole, header))


def indented(renderable: RenderableType, by: int = 2) -> RenderableType:
    return Padding(renderable, (0, 0, 0, by), expand=False)


def shortened(
    rows: Sequence[Sequence[Text]], most: int | None, header: Sequence[Text] = ()
) -> RenderableType:
    return Group(grid(rows[:most], header=header), *more(len(rows), most))


@dataclass(frozen=True)
class _Grid:
    """Columns that wrap between words. Where they cannot, the cells follow one another."""

    rows: Sequence[Sequence[Text]]
    kept_whole: int
    header: Sequence[Text]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = [self.header, *self.rows] if self.header else self.rows
        if widths := _widths(rows, self.kept_whole, options.max_width):
            table = Table.grid(*(Column(width=width) for width in widths), padding=(0, len(_GAP)))
            for row in rows:
                table.add_row(*row)
            yield table
        elif self.header:
            cells = (c for row in self.rows for c in ((), *zip(self.header, row, strict=False)))
            yield _Grid(list(islice(cells, 1, None)), 1, ())
        else:
            yield from (Text(_GAP).join(filter(None, row)) for row in rows)


def _widths(rows: Sequence[Sequence[Text]], kept_whole: int, room: int) -> list[int]:
    """Each column holds its longest word, and the narrowest grow first. Empty if none would fit."""
    columns = [[cell.plain for cell in column] for column in zip_longest(*rows, fillvalue=Text())]
    wanted = [_widest(line for cell in column for line in cell.split("\n")) for column in columns]
    widths = [_widest(word for cell in column for word in cell.split()) for column in columns]
    widths[:kept_whole] = wanted[:kept_whole]
    spare = room - sum(widths) - len(_GAP) * (len(widths) - 1)
    if spare < 0:
        return []
    for _ in range(min(spare, sum(wanted) - sum(widths))):
        wrapping = (index for index, width in enumerate(widths) if width < wanted[index])
        widths[min(wrapping, key=widths.__getitem__)] += 1
    return widths


def _widest(texts: Iterable[str]) -> int:
    return max(map(cell_len, texts), default=0)


def more(count: int, most: int | None) -> list[RenderableType]:
    hidden = 0 if most is None else count - most
    return [indented(Text(f"and {hidden:,} more", "dim"))] if hidden > 0 else []
