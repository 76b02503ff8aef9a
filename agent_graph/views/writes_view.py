"""The write plan and the Git receipt, for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, Final

from rich.console import RenderableType
from rich.text import Text

from agent_graph.views.phrases import describe_urn
from agent_graph.views.report import Report, ReportedWrite
from agent_graph.views.text import Section, grid, one_line, shortened
from guards.core.words import listed

_STYLES: Final = {"applied": "green", "failed": "red", "unverified": "yellow"}


def writes_section(report: Report, most: int | None) -> Section:
    pending = report.approval is not None and report.approval.state == "pending"
    title = "Proposed for the catalog" if pending else "Writes"
    rows = _rows(report.writes, with_state=not pending, in_full=most is None)
    return title, shortened(list(rows), most)


def delivery_rows(receipt: Mapping[str, Any]) -> RenderableType:
    facts = ((name, value) for name, value in receipt.items() if isinstance(value, str))
    return grid(
        ([one_line(n.replace("_", " "), "dim"), one_line(v)] for n, v in facts), kept_whole=1
    )


def _rows(
    writes: Sequence[ReportedWrite], *, with_state: bool, in_full: bool
) -> Iterator[list[Text]]:
    def group_of(write: ReportedWrite) -> object:
        if in_full:
            return write
        return write.state, "" if write.kind.endswith("_definition") else write.summary

    for _, members in groupby(writes, group_of):
        first, *others = members
        text, kind = first.summary, first.kind.replace("_", " ")
        if in_full:
            text = "\n".join([text, f"on {first.urn}", *_content(first.value)])
        elif others and first.kind.endswith("_definition"):
            kind, text = "definitions", listed([describe_urn(w.urn) for w in (first, *others)], 4)
        elif others:
            text = f"{text} on {1 + len(others):,} assets"
        if first.state in ("failed", "unverified") or (first.kind == "incident" and first.detail):
            text = f"{text} ({first.detail})"
        state = [Text(first.state, _STYLES.get(first.state, "dim"))] if with_state else []
        yield [*state, one_line(kind, "dim"), Text("\n").join(map(one_line, text.split("\n")))]


def _content(value: Mapping[str, Any]) -> list[str]:
    return [*value.get("summary", ()), *filter(None, map(value.get, ("block", "description")))]
