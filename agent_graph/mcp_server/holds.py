"""The tool that says what is held."""

from typing import Literal

from agent_graph.mcp_server.shapes import Name, Page, Paged, Shape
from agent_graph.runtime.service import Warrant


class AskedHolds(Paged):
    dataset: Name | None = None
    """A URN or a name. Without it, every hold is listed."""


class OneHold(Shape):
    why: str
    by: str
    since: str
    run: str
    assets: Page[str]


class HoldsInForce(Shape):
    answer: Literal["held", "not_held", "unknown"]
    holds: Page[OneHold]
    gaps: Page[str]


def list_holds(warrant: Warrant, asked: AskedHolds) -> HoldsInForce:
    """Is this asset held for bad data, why, by whom and since when? Reads the catalog now.

    Call it before you run or rely on a table. Go ahead only on the answer `not_held`.
    """
    found = warrant.holds(asked.dataset)
    holds = [
        OneHold(
            why=hold.why,
            by=hold.by,
            since=hold.since.isoformat(),
            run=hold.run,
            assets=Page[str].of(hold.assets),
        )
        for hold in found.holds
    ]
    gaps = Page[str].of([gap.message for gap in found.gaps])
    return HoldsInForce(answer=found.answer, holds=Page[OneHold].of(holds, asked), gaps=gaps)
