"""The outcome of a run of several steps."""

from collections.abc import Iterable
from typing import Final, Literal

RunOutcome = Literal["pass", "review", "block", "error"]

WORST_FIRST: Final[tuple[RunOutcome, ...]] = ("error", "block", "review", "pass")


def overall_outcome(outcomes: Iterable[RunOutcome], *, had_outage: bool = False) -> RunOutcome:
    """A step turns a failed read into a gap, which a gate may forgive. It must not forgive this."""
    return "error" if had_outage else min(outcomes, key=WORST_FIRST.index, default="pass")
