"""The causal cut: facts that are enough for a decision, and of which none can be spared."""

from collections.abc import Callable, Sequence
from typing import TypeVar

FactT = TypeVar("FactT")


def causal_cut(facts: Sequence[FactT], decide: Callable[[Sequence[FactT]], str]) -> list[FactT]:
    """Drop ever smaller runs of facts for as long as the decision stays.

    More evidence does not always point one way, so single facts are tried until none can go.
    """
    decision = decide(facts)
    kept = list(facts)
    size = max(len(kept), 1)
    while True:
        before = len(kept)
        start = 0
        while start < len(kept):
            fewer = kept[:start] + kept[start + size :]
            if decide(fewer) == decision:
                kept = fewer
            else:
                start += size
        if size == 1 and len(kept) == before:
            return kept
        size = max(min(size, len(kept)) // 2, 1)
