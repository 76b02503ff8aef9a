"""Text for a terminal. Whatever a catalog or a user wrote stays text: no markup, no escapes."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

Section = tuple[str, RenderableType]
"""A title and what stands under it."""

# Control characters, and the marks that reverse the direction of what follows.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain_text(value: object, style: str = "") -> Text:
    return Text(_UNPRINTABLE.sub(" ", str(value)), style=style, overflow="fold")


def one_line(value: object, style: str = "") -> Text:
    return plain_text(" ".join(str(value).split()), style)


def local_time(moment: str, form: str = "%Y-%m-%d %H:%M") -> Text:
    return Text(datetime.fromisoformat(moment).astimezone().strftime(form), style="dim")


def grid(rows: Iterable[Iterable[Text]], *, kept_whole: int = 0) -> RenderableType:
    """Indented columns with no borders. The first `kept_whole` columns never wrap."""
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*row)
    for index, column in enumerate(table.columns):
        column.overflow = "fold"
        column.no_wrap = index < kept_whole
    return indented(table)


def indented(renderable: RenderableType, by: int = 2) -> RenderableType:
    return Padding(renderable, (0, 0, 0, by), expand=False)


def shortened(
    rows: Sequence[Sequence[Text]], most: int | None, header: Sequence[Text] = ()
) -> RenderableType:
    body = _Headed(header, rows[:most]) if header else grid(rows[:most])
    return Group(body, *more(len(rows), most))


@dataclass(frozen=True)
class _Headed:
    """Rows under a header or, where columns would break a word, each cell on a line of its own."""

    header: Sequence[Text]
    rows: Sequence[Sequence[Text]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = grid([self.header, *self.rows])
        lines = console.render_lines(columns, options, pad=False)
        shown = {word for line in lines for word in "".join(s.text for s in line).split()}
        if all(shown.issuperset(cell.plain.split()) for row in self.rows for cell in row):
            yield columns
            return
        cells = (each for row in self.rows for each in ((), *zip(self.header, row, strict=False)))
        yield grid(islice(cells, 1, None), kept_whole=1)


def more(count: int, most: int | None) -> list[RenderableType]:
    hidden = 0 if most is None else count - most
    return [indented(Text(f"and {hidden:,} more", "dim"))] if hidden > 0 else []
