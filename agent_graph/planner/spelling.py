"""Which tables and columns a name fits, and which it nearly fits."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Final

from rapidfuzz.distance import OSA

from agent_graph.datahub.discovery import Hit
from agent_graph.planner.vocabulary import PLATFORM_ALIASES, singular
from guards.core.field_paths import column_name, matching_names
from guards.core.names import leaf, segments
from guards.core.urns import entity_type, name_of, platform_of
from guards.core.words import words_of

MAX_NEAR_MATCHES: Final = 8
_NEAR: Final = 0.7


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

    def parted(self, text: str) -> tuple[str, str]:
        """`shop.orders.buyer.email` is a table and a nested column."""
        dots = [place for place, letter in enumerate(text) if letter == "."]
        for fits in () if self.exact(text) else (self.exact, self.loose):
            for dot in reversed(dots):
                if fits(text[:dot]):
                    return text[:dot], text[dot + 1 :]
        return text, ""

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
    ratio = OSA.normalized_similarity("_".join(first), "_".join(second))
    part = set(first) <= set(second) or set(second) <= set(first)
    return ratio if ratio >= _NEAR or part or _abbreviates(first, second) else 0.0


def fitting_columns(
    name: str, columns: Sequence[str], table: str, *, literal: bool = False
) -> list[str]:
    """Match exactly, then case-folded, then by words. Several results mean ambiguity.

    A literal name is never matched by words, so `buyer_email` is not taken for `buyer.email`.
    """
    name = column_name(name)
    if found := matching_names(name, columns):
        return found
    if literal and " " not in name:
        prefix, _, rest = name.partition(".")
        is_alias = len(prefix) <= 2  # As an engine's error quotes it.
        return matching_names(rest, columns) if is_alias or prefix.lower() == table.lower() else []
    typed, prefix_words = stems(name), stems(table)
    tests = (
        lambda column: words_of(column) == words_of(name),
        lambda column: stems(column) == typed,
        # "customer email" is `email` in `customers`, or else `cust_email`.
        lambda column: (*prefix_words[-1:], *stems(column)) == typed,
        lambda column: len(typed) > 1 and _abbreviates(stems(column), typed),
        lambda column: len(typed) > 2 and column.lower() == "".join(word[:1] for word in typed),
    )
    return next(filter(None, (list(filter(test, columns)) for test in tests)), []) if typed else []


def columns_containing(name: str, columns: Sequence[str]) -> list[str]:
    typed = set(stems(name))
    return [column for column in columns if typed and typed <= set(stems(column))]


def near_columns(name: str, columns: Sequence[str]) -> list[str]:
    scored = sorted((-likeness(column_name(name), column), column) for column in columns)
    return [column for score, column in scored if score][:MAX_NEAR_MATCHES]


def _abbreviates(short: Sequence[str], full: Sequence[str]) -> bool:
    return len(short) == len(full) and all(map(_is_short_for, short, full))


def _is_short_for(short: str, word: str) -> bool:
    """`cust` is the start of `customer`, and `mgr` is some consonants of `manager`."""
    letters = iter(word)
    is_contracted = not set(short) & set("aeiou") and all(each in letters for each in short)
    is_like = word[:-2].startswith(short) or (is_contracted and short[:1] == word[:1])
    return short == word or (len(short) >= 3 and is_like)


def is_slip(typed: str, known: str) -> bool:
    return OSA.distance("_".join(words_of(typed)), "_".join(words_of(known))) <= 1 + len(known) // 9
