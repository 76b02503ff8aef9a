"""One blast radius for a whole change set, which says which change reaches each asset."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from guards.core.case import AssetImpact
from guards.impact import Impact
from guards.jobs.change.change import ResolvedChange

_WORST_FIRST: Final = ("exposed", "unknown", "clear")
_NEAREST_FIRST: Final = ("direct", "derived", "rows", "sibling", None)


def radius_of(changes: Sequence[ResolvedChange]) -> Impact:
    if len(changes) == 1:
        return changes[0].impact
    # A widening reaches its readers and harms none, so it must not stand among those to edit.
    counted = [each for each in changes if each.is_breaking] or changes
    reached: defaultdict[str, list[tuple[str, AssetImpact]]] = defaultdict(list)
    for change in counted:
        for entry in change.impact.assets:
            reached[entry.urn].append((label_of(change, changes), entry))
    dropped = {m.urn for each in changes if each.drops_table for m in each.members}
    absent = {urn for change in counted for urn in change.impact.absent} - dropped
    entries = map(_merged, reached.values())
    return Impact(tuple(sorted(entries, key=lambda entry: len(entry.path))), tuple(sorted(absent)))


def following_readers(changes: Sequence[ResolvedChange]) -> list[str]:
    """Return the readers that a rename reaches through views alone, and no other change does."""
    reached: defaultdict[bool, set[str]] = defaultdict(set)
    for change in (each for each in changes if each.is_breaking):
        reached[change.views_follow].update(e.urn for e in change.impact.consumers("exposed"))
    return sorted(reached[True] - reached[False])


def label_of(change: ResolvedChange, changes: Sequence[ResolvedChange]) -> str:
    """The table is named only where the set has several."""
    if all(other.table is change.table for other in changes):
        return change.stated.action
    return f"{change.stated.action} ({change.table.name})"


def _merged(found: Sequence[tuple[str, AssetImpact]]) -> AssetImpact:
    worst = min((entry for _, entry in found), key=_rank)
    columns = {c for _, entry in found if entry.exposure == worst.exposure for c in entry.columns}
    labels = (label for label, entry in found if entry.exposure != "clear")
    return replace(worst, columns=tuple(sorted(columns)), changes=tuple(dict.fromkeys(labels)))


def _rank(entry: AssetImpact) -> tuple[int, int, bool]:
    """A clear asset is shown with its weakest basis."""
    is_on_lineage = entry.exposure == "clear" and entry.basis == "lineage"
    return _WORST_FIRST.index(entry.exposure), _NEAREST_FIRST.index(entry.via), not is_on_lineage
