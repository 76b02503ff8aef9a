"""What a guard is given, and what it gives back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from guards.core.plan import Step
from guards.core.policy import Policy
from guards.core.snapshot import Gap, Snapshot
from guards.core.verdict import Check, Verdict

Exposure = Literal["exposed", "clear", "unknown"]
Via = Literal["sibling", "direct", "derived", "rows"]
Basis = Literal["sql", "lineage", "inputs"]


@dataclass(frozen=True, slots=True)
class Evidence:
    snapshot: Snapshot
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What a job observed outside the catalog, as plain JSON: files, replies, a model's draft."""


@dataclass(frozen=True, slots=True)
class Case:
    plan: Step
    snapshot: Snapshot
    policy: Policy
    now: datetime
    facts: Mapping[str, Any] = field(default_factory=dict)


# Not frozen: that would make it five times as slow to build, and a walk builds one an asset.
@dataclass(slots=True)
class AssetImpact:
    """One downstream asset, as the report lists it."""

    urn: str
    exposure: Exposure
    via: Via | None
    basis: Basis | None
    columns: tuple[str, ...]
    path: tuple[str, ...]
    reason: str
    name: str
    owners: tuple[str, ...]
    siblings: tuple[str, ...] = ()
    action: str | None = None
    changes: tuple[str, ...] = ()
    """In a set of several changes, those that reach the asset."""


def each_once(impact: Iterable[AssetImpact]) -> list[AssetImpact]:
    """What people count: a pair of siblings is one, and the subject's own siblings are none."""
    seen: set[str] = set()
    kept = []
    for entry in impact:
        if entry.urn not in seen and entry.via != "sibling":
            kept.append(entry)
            seen.update(entry.siblings)
    return kept


@dataclass(frozen=True, slots=True)
class ReportTable:
    """Part of a job's answer that every front can show without knowing the job."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    message: str
    """The verdict in a sentence, or a question's answer."""
    next_step: str = ""
    sources: tuple[str, ...] = ()
    impact: tuple[AssetImpact, ...] = ()
    gaps: tuple[Gap, ...] = ()
    checks: tuple[Check, ...] = ()
    """Those that the verdict rests on. A package's own come later, from its proof."""
    tables: tuple[ReportTable, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    """What only this job reports, as plain JSON."""
    blind_spots: str = ""
    """For a pass: what could be hurt and was not looked at."""
    follow_ups: tuple[Mapping[str, Any], ...] = ()
    """Further steps that the run must take, as plain JSON."""
