"""Which columns a name fits, and which it nearly fits."""

from collections.abc import Sequence

from agent_graph.planner.grounding.table_names import MAX_NEAR_MATCHES, likeness, stems
from guards.core.field_paths import column_name, matching_names
from guards.core.words import words_of


def fitting_columns(name: str, columns: Sequence[str], table: str, *, literal: bool) -> list[str]:
    """Match exactly, then case-folded, then by words. Several results mean ambiguity.

    A literal name is never matched by words, so `buyer_email` is not taken for `buyer.email`.
    """
    name = column_name(name)
    if found := matching_names(name, columns):
        return found
    if literal and " " not in name:
        prefix, _, rest = name.partition(".")
        return matching_names(rest, columns) if prefix.lower() == table.lower() else []
    typed, prefix_words = stems(name), stems(table)
    tests = (
        lambda column: words_of(column) == words_of(name),
        lambda column: stems(column) == typed,
        # "customer email" is `email` in `customers`, or else `cust_email`.
        lambda column: (*prefix_words[-1:], *stems(column)) == typed,
        lambda column: len(typed) > 1 and _abbreviates(stems(column), typed),
    )
    return next(filter(None, (list(filter(test, columns)) for test in tests)), []) if typed else []


def columns_containing(name: str, columns: Sequence[str]) -> list[str]:
    typed = set(stems(name))
    return [column for column in columns if typed and typed <= set(stems(column))]


def near_columns(name: str, columns: Sequence[str]) -> list[str]:
    scored = sorted((-likeness(column_name(name), column), column) for column in columns)
    return [column for score, column in scored if score][:MAX_NEAR_MATCHES]


def _abbreviates(short: Sequence[str], full: Sequence[str]) -> bool:
    return len(short) == len(full) and all(
        word == whole or (len(word) >= 3 and whole.startswith(word))
        for word, whole in zip(short, full, strict=True)
    )
