"""What each downstream asset must do about a failure."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Final

from guards.core.case import AssetImpact, Case
from guards.core.failure import Failure
from guards.core.labels import is_labelled
from guards.core.snapshot import Asset
from guards.core.verdict import Outcome
from guards.core.words import words_of
from guards.impact import trace_impact
from guards.jobs.incident.failure import row_rule
from guards.sql.mentions import mentions

OUTCOMES: Final[Mapping[str, Outcome]] = {
    "continue": "pass",
    "monitor": "review",
    "require_review": "review",
    "quarantine": "block",
}
"""From the mildest action to the worst."""
RANK: Final = {action: rank for rank, action in enumerate(OUTCOMES)}
MAY_RUN: Final = ("continue", "monitor")


def contain(case: Case, failures: Sequence[Failure]) -> list[AssetImpact]:
    """Return each downstream asset once, with the worst action that any failure gives it."""
    worst: dict[str, AssetImpact] = {}
    for failure in failures:
        rule = row_rule(failure, case.snapshot)
        whole_table = not failure.columns or (rule and rule.compares_rows)
        columns = None if whole_table else failure.columns
        for entry in trace_impact(
            case.snapshot, failure.dataset, columns, case.policy.impact
        ).assets:
            _choose_action(entry, failure, case)
            kept = worst.setdefault(entry.urn, entry)
            if RANK[entry.action or ""] > RANK[kept.action or ""]:
                worst[entry.urn] = entry
    return list(worst.values())


def is_critical(urn: str, case: Case) -> bool:
    return is_labelled(urn, case.snapshot, case.policy.incident.critical_labels)


def _choose_action(entry: AssetImpact, failure: Failure, case: Case) -> None:
    action, because = _action(entry, failure, case)
    entry.action = action
    if because:
        entry.reason = f"{entry.reason}; {because}"


def _action(entry: AssetImpact, failure: Failure, case: Case) -> tuple[str, str]:
    if entry.exposure == "exposed":
        if _is_staging(entry.urn, case):
            return "monitor", "it is a staging step"
        if failure.severity == "low" and not is_critical(entry.urn, case):
            return "monitor", "it is not critical, and the severity is low"
        return "quarantine", ""
    if case.snapshot.gaps:
        return "require_review", "the evidence has gaps"
    if entry.exposure == "clear":
        return "continue", ""
    members = case.snapshot.with_siblings(entry.urn)
    if any(_describes(member, column) for member in members for column in failure.columns):
        return "monitor", "only its description or a column's name points at the failed column"
    return "require_review", ""


def _is_staging(urn: str, case: Case) -> bool:
    policy, asset = case.policy.incident, case.snapshot.assets[urn]
    name = asset.name.lower().rpartition(".")[2]
    by_name = asset.kind == "dataset" and any(
        fnmatchcase(name, p.lower()) for p in policy.staging_names
    )
    return by_name or is_labelled(urn, case.snapshot, policy.staging_labels)


def _describes(asset: Asset, column: str) -> bool:
    texts = (asset.description, *(each.description for each in asset.columns))
    namesake = any(words_of(each.name) == words_of(column) for each in asset.columns)
    return namesake or any(mentions(text, column) for text in texts)
