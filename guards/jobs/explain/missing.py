"""The evidence that is missing, ranked by what it would settle."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from guards.core.case import AssetImpact, Case
from guards.jobs.incident.actions import is_critical


@dataclass(frozen=True, slots=True)
class MissingEvidence:
    subject: str
    message: str
    settles: tuple[str, ...]
    weight: int


def rank_missing(case: Case, impact: Sequence[AssetImpact]) -> list[MissingEvidence]:
    """An unknown asset is credited to the first unknown asset on its path."""
    unknown = {entry.urn: entry for entry in impact if entry.exposure == "unknown"}
    behind: defaultdict[str, list[str]] = defaultdict(list)
    for entry in unknown.values():
        first = unknown[next(urn for urn in entry.path if urn in unknown)]
        behind[min((first.urn, *first.siblings))].append(entry.urn)
    found = [(urn, unknown[urn].reason, settles) for urn, settles in behind.items()]
    # A gap puts in doubt all that is not already known to be exposed.
    doubtful = [entry.urn for entry in impact if entry.exposure != "exposed"]
    found += ((gap.subject, gap.message, doubtful) for gap in case.snapshot.gaps)
    ranked = (
        MissingEvidence(urn, message, tuple(settles), sum(_weight(u, case) for u in settles))
        for urn, message, settles in found
    )
    return sorted(ranked, key=lambda missing: (-missing.weight, missing.subject, missing.message))


def _weight(urn: str, case: Case) -> int:
    weights = case.policy.explain
    weight = weights.asset
    if urn not in case.snapshot.assets:  # A reader that only the dbt project knows.
        return weight
    if case.snapshot.assets[urn].kind == "dashboard":
        weight += weights.dashboard
    if is_critical(urn, case):
        weight += weights.critical
    return weight
