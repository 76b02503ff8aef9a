"""Which workflow is worth running, by what the catalog says of the changed asset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from guards.core.field_paths import matching_names
from guards.core.labels import is_labelled
from guards.core.policy import Policy
from guards.core.snapshot import Asset, Snapshot
from guards.core.words import listed
from guards.impact import trace_impact
from guards.impact.tables import name_fits
from guards.jobs.drift.workflows import Workflow


@dataclass(frozen=True, slots=True)
class Ranked:
    name: str
    score: int
    reasons: tuple[str, ...]


def closure(snapshot: Snapshot, target: str, policy: Policy) -> list[Asset]:
    below = trace_impact(snapshot, target, None, policy.impact).assets
    return [snapshot.assets[urn] for urn in (target, *(entry.urn for entry in below))]


def rank(
    workflows: Sequence[Workflow], snapshot: Snapshot, target: str, policy: Policy
) -> list[Ranked]:
    """Best first; among equals, in the file's order."""
    assets = closure(snapshot, target, policy)
    ranked = []
    for workflow in workflows:
        reasons = list(_reasons(workflow, assets, snapshot, policy))
        words = tuple(f"+{points} {reason}" for points, reason in reasons)
        ranked.append(Ranked(workflow.name, sum(points for points, _ in reasons), words))
    return sorted(ranked, key=lambda each: -each.score)


def _reasons(
    workflow: Workflow, assets: Sequence[Asset], snapshot: Snapshot, policy: Policy
) -> Iterator[tuple[int, str]]:
    exercised = [a for a in assets if any(_is_named(a, name) for name in workflow.assets)]
    if exercised:
        yield policy.drift.in_closure, f"exercises {listed([a.name for a in exercised])}"
    patterns = policy.incident.critical_labels
    if critical := [a.name for a in exercised if is_labelled(a.urn, snapshot, patterns)]:
        yield policy.drift.critical, f"{listed(critical)} is critical"
    columns = [
        column.name for member in snapshot.with_siblings(assets[0].urn) for column in member.columns
    ]
    # `fields` are those of the changed asset, so they say nothing in a workflow about others.
    lacking = [name for name in workflow.fields if not matching_names(name, columns)]
    if lacking and columns and (exercised or not workflow.assets):
        yield policy.drift.missing_field, f"relies on {listed(lacking)}, which the schema lacks"


def _is_named(asset: Asset, name: str) -> bool:
    if name.startswith("urn:"):
        return name == asset.urn
    platform, _, table = name.lower().rpartition(":")
    fits = name_fits(asset.urn, table.split(".")) or table == asset.name.lower()
    return fits and platform in ("", asset.platform.lower())
