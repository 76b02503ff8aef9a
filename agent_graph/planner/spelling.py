"""Which tables and columns a name fits, and which it nearly fits."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Final

from rapidfuzz.distance import OSA, LCSseq

from agent_graph.datahub.discovery import Hit
from agent_graph.planner.vocabulary import singular
from guards.core.field_paths import column_name, matching_names
from guards.core.names import leaf, segments
from guards.core.urns import name_of, platform_of
from guards.core.words import words_of

MAX_NEAR_MATCHES: Final = 8
_NEAR: Final = 0.7
_LAYERS: Final = {"stg": "staging", "int": "intermediate", "fct": "fact", "dim": "dimension"}


class TableNames:
    """A name is a display name, or the end of a qualified name from any dot or slash on."""

    def __init__(self, hits: Iterable[Hit]) -> None:
        self.hits = tuple(dict.fromkeys(hits))
        self._urns: dict[object, set[str]] = defaultdict(set)
        for hit in self.hits:
            parts = segments(name_of(hit.urn))
            endings = (".".join(parts[start:]) for start in range(len(parts)))
            for name in filter(None, (*endings, ".".join(segments(hit.name)))):
                spelt = (name.lower(), f"{platform_of(hit.urn)}.{name}".lower())
                for key in (*spelt, ("=", *words_of(name)), stems(name), *_as_spoken(name)):
                    self._urns[key].add(hit.urn)

    def exact(self, name: str) -> list[str]:
        """In any case. `order items` is `order_items`, but `raw.orders` is not `raw_orders`."""
        worded = self._urns["=", *words_of(name)] if " " in name else set()
        return sorted(self._urns[".".join(segments(name)).lower()] | worded)

    def loose(self, name: str) -> list[str]:
        """Singular or plural, and however the words are joined."""
        return [] if "." in name else sorted(self._urns[stems(name)])

    def parted(self, text: str) -> tuple[str, str]:
        """`shop.orders.buyer.email` is a table and a nested column."""
        dots = [place for place, letter in enumerate(text) if letter == "."]
        for fits in () if self.exact(text) else (self.exact, self.loose):
            for dot in reversed(dots):
                if fits(text[:dot]):
                    return text[:dot], text[dot + 1 :]
        return text, ""

    def near(self, name: str) -> list[str]:
        return _by_likeness(leaf(name), {hit.urn: (leaf(hit.urn), hit.name) for hit in self.hits})


@lru_cache(maxsize=20_000)
def stems(name: str) -> tuple[str, ...]:
    return tuple(map(singular, words_of(name)))


def _as_spoken(name: str) -> list[tuple[str, ...]]:
    """`stg_order_lines` is "staging order lines", "order lines staging" or "order lines"."""
    layer, rest = _LAYERS.get(name.lower().partition("_")[0]), stems(name)[1:]
    return [(layer, *rest), (*rest, layer), *([rest] if rest[1:] else [])] if layer else []


def _by_likeness(typed: str, names: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the keys whose names are a likely slip away, or hold it, or are part of it."""

    def likeness(name: str) -> float:
        first, second = stems(typed), stems(name)
        ratio = OSA.normalized_similarity("_".join(first), "_".join(second))
        is_part = set(first) <= set(second) or set(second) <= set(first)
        return ratio if first and (ratio >= _NEAR or is_part or _abbreviates(first, second)) else 0

    scored = sorted((-max(map(likeness, own)), key) for key, own in names.items())
    return [key for score, key in scored if score]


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


def near_columns(name: str, columns: Sequence[str]) -> list[str]:
    return _by_likeness(column_name(name), {each: [each] for each in columns})[:MAX_NEAR_MATCHES]


def _abbreviates(short: Sequence[str], full: Sequence[str]) -> bool:
    return len(short) == len(full) and all(map(_is_short_for, short, full))


def _is_short_for(short: str, word: str) -> bool:
    """`cust` is the start of `customer`, and `mgr` is some consonants of `manager`."""
    is_contracted = not set(short) & set("aeiou") and LCSseq.similarity(short, word) == len(short)
    is_like = word[:-2].startswith(short) or (is_contracted and short[:1] == word[:1])
    return short == word or (len(short) >= 3 and is_like)


def is_slip(typed: str, known: str) -> bool:
    return OSA.distance("_".join(words_of(typed)), "_".join(words_of(known))) <= 1 + len(known) // 9
