"""Which search results a name fits, and which it nearly fits."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import Final

from agent_graph.datahub.discovery import Hit
from agent_graph.planner.vocabulary import PLATFORM_ALIASES, singular
from guards.core.names import leaf as leaf
from guards.core.names import segments as segments
from guards.core.urns import entity_type, name_of, platform_of
from guards.core.words import words_of

MAX_NEAR_MATCHES: Final = 8
_NEAR: Final = 0.72


class TableNames:
    """A name is a display name, or the end of a qualified name from any dot or slash on."""

    def __init__(self, hits: Iterable[Hit]) -> None:
        self.hits = tuple(dict.fromkeys(hits))
        self._spelt: dict[str, list[str]] = defaultdict(list)
        self._worded: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._stemmed: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for hit in self.hits:
            parts = segments(name_of(hit.urn))
            endings = [".".join(parts[start:]) for start in range(len(parts))]
            for name in dict.fromkeys(filter(None, [*endings, ".".join(segments(hit.name))])):
                self._spelt[name.lower()].append(hit.urn)
                self._spelt[f"{platform_of(hit.urn)}.{name}".lower()].append(hit.urn)
                self._worded[tuple(words_of(name))].append(hit.urn)
                self._stemmed[stems(name)].append(hit.urn)

    def exact(self, name: str) -> list[str]:
        """In any case. `order items` is `order_items`, but `raw.orders` is not `raw_orders`."""
        spelt = self._spelt.get(".".join(segments(name)).lower(), [])
        worded = self._worded.get(tuple(words_of(name)), []) if " " in name else []
        return sorted({*spelt, *worded})

    def loose(self, name: str) -> list[str]:
        """Singular or plural, and however the words are joined."""
        return [] if "." in name else sorted(set(self._stemmed.get(stems(name), [])))

    def near(self, name: str) -> list[str]:
        scored = [
            (-score, hit.urn)
            for hit in self.hits
            if (score := max(likeness(leaf(name), known) for known in (leaf(hit.urn), hit.name)))
        ]
        return [urn for _, urn in sorted(scored)]


def stems(name: str) -> tuple[str, ...]:
    return tuple(map(singular, words_of(name)))


def split_platform(name: str) -> tuple[str | None, str]:
    """`snowflake:orders` is `orders` on Snowflake."""
    found = re.fullmatch(r"([\w-]+):(?://)?(.+)", name)
    if not found or entity_type(name):
        return None, name
    return platform_named(found[1]), found[2]


def platform_named(word: str) -> str:
    return PLATFORM_ALIASES.get(word.lower(), word.lower())


def likeness(typed: str, known: str) -> float:
    """Above zero for a likely slip of the fingers, or when one name is part of the other."""
    first, second = stems(typed), stems(known)
    if not first or not second:
        return 0.0
    ratio = SequenceMatcher(None, "_".join(first), "_".join(second)).ratio()
    part = _within(first, second) or _within(second, first)
    return ratio if ratio >= _NEAR or part else 0.0


def _within(part: Sequence[str], whole: Sequence[str]) -> bool:
    return set(part) <= set(whole)
