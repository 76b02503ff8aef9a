"""Which tags and terms a policy means when it says "pii" or "critical"."""

from collections.abc import Iterable, Sequence

from guards.core.field_paths import overlaps
from guards.core.snapshot import Asset, Label, Snapshot
from guards.core.urns import name_of
from guards.core.words import words_of

_NEGATIONS = frozenset({"no", "non", "not"})


def matching_labels(labels: Iterable[Label], patterns: Sequence[str]) -> list[Label]:
    """Match a pattern to the whole URN, or as whole words in the display name or the URN's id."""
    return sorted({label for label in labels if any(_matches(label, p) for p in patterns)})


def column_sensitivity(
    members: Sequence[Asset], name: str, patterns: Sequence[str]
) -> tuple[list[Label], bool]:
    """Return the matching labels of a column of these siblings, and whether they are its own."""
    columns = [column for member in members for column in member.columns]
    # A label on the table speaks for every column only when no column has one of its own.
    if not matching_labels((label for c in columns for label in c.labels), patterns):
        return matching_labels((label for m in members for label in m.labels), patterns), False
    # A struct is as sensitive as what it holds, and a field as the struct around it.
    related = [c for c in columns if overlaps(c.name.lower(), name.lower())]
    return matching_labels((label for c in related for label in c.labels), patterns), True


def is_labelled(urn: str, snapshot: Snapshot, patterns: Sequence[str]) -> bool:
    """Whether the asset or a sibling of it has such a tag or term."""
    labels = [label for member in snapshot.with_siblings(urn) for label in member.labels]
    return bool(labels and matching_labels(labels, patterns))


def _matches(label: Label, pattern: str) -> bool:
    if pattern.startswith("urn:"):
        return label.urn == pattern
    wanted = words_of(pattern)
    names = (label.name, name_of(label.urn), *label.inherits)
    return any(_says(words_of(name), wanted) for name in names)


def _says(words: list[str], wanted: list[str]) -> bool:
    return bool(wanted) and any(
        words[start : start + len(wanted)] == wanted
        and not (start and words[start - 1] in _NEGATIONS)  # "Non-PII" is not PII.
        for start in range(len(words))
    )
