"""What the catalog records against an asset, and against everything that feeds it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Final

from guards.core.case import Case, ReportTable
from guards.core.snapshot import Asset
from guards.impact.tables import name_fits
from guards.jobs.question.answer import owner_names, table_of
from guards.jobs.question.lineage import Reached, column_origins, upstream_of

# How much each sign counts against an asset. A hold is a consequence, so a failure outweighs it.
_FAILED: Final = 16
_HELD: Final = 12
_INCIDENT: Final = 10
_FAILED_ELSEWHERE: Final = 4
_STALE: Final = 4
_CHANGED: Final = 4
_DEPRECATED: Final = 3
_COLUMN_IN_RUNBOOK: Final = 2
_STALE_AFTER: Final = timedelta(days=7)
"""Behind the latest ingestion among the assets read, so that an old export is not all stale."""


@dataclass(frozen=True, slots=True)
class Sign:
    weight: int
    text: str
    column: str | None = None
    is_failure: bool = False


@dataclass(frozen=True, slots=True)
class Suspect:
    asset: Asset
    hops: int
    signs: tuple[Sign, ...]
    """The weightiest first."""

    @property
    def weight(self) -> int:
        return sum(sign.weight for sign in self.signs)


@dataclass(frozen=True, slots=True)
class Lineup:
    suspects: tuple[Suspect, ...]
    """The likeliest first. Of two alike, the one further upstream, since failures flow down."""
    looked_at: tuple[Asset, ...]
    passing: int
    """How many assertions passed when they last ran."""


def suspects_behind(
    case: Case, urns: Sequence[str], column: str | None, runbook: str = ""
) -> Lineup:
    snapshot = case.snapshot
    tables: dict[str, Reached] = {}
    feeding: set[tuple[str, str]] = set()
    for urn in urns:
        members = snapshot.with_siblings(urn)
        for hops, group in [(0, members), *upstream_of(snapshot, members)]:
            tables.setdefault(min(member.urn for member in group), (hops, group))
        origins = column_origins(snapshot, urn, column) if column else []
        feeding |= {(asset.urn, name.lower()) for _, asset, name in origins}
        feeding |= {(urn, column.lower())} if column and members[0].column(column) else set()
    suspects = []
    for hops, group in tables.values():
        # With no column named, or no column lineage to follow, any column may be the cause.
        own = {name for urn, name in feeding if urn in (member.urn for member in group)}
        wanted = own if own or len(feeding) > len(urns) else None
        found = [*_signs(case, group, wanted), *_named_in(runbook, group[0]), *_lost(own, group)]
        signs = sorted(dict.fromkeys(found), key=lambda sign: -sign.weight)
        if signs:
            suspects.append(Suspect(group[0], hops, tuple(signs)))
    suspects.sort(key=lambda each: (-each.weight, -each.hops, each.asset.urn))
    members_read = [member for _, group in tables.values() for member in group]
    passing = {a.urn for each in members_read for a in each.assertions if a.result == "SUCCESS"}
    return Lineup(tuple(suspects), tuple(group[0] for _, group in tables.values()), len(passing))


def table_of_suspects(case: Case, title: str, lineup: Lineup) -> tuple[ReportTable, ...]:
    rows = (
        (each.asset.title, str(each.hops), sign.text, owner_names(case.snapshot, each.asset.urn))
        for each in lineup.suspects
        for sign in each.signs
    )
    return table_of(title, ("Asset", "Hops", "Recorded", "Owners"), rows)


def _signs(case: Case, members: Sequence[Asset], columns: set[str] | None) -> Iterator[Sign]:
    urns, ingested = {member.urn for member in members}, case.snapshot.ingested_at
    for hold in case.facts.get("holds", ()):
        if urns & set(hold["assets"]):
            yield Sign(_HELD, f"it is {hold['sentence']}")
    for change in case.facts.get("changes", ()):
        if change["dataset"] in urns:
            yield Sign(_CHANGED, f"a change was approved on {change['day']}: {change['what']}")
    for member in members:
        yield from _failed_assertions(member, columns)
        for incident in member.incidents:
            yield Sign(_INCIDENT, f'the incident "{incident.title}" is open', is_failure=True)
        if member.deprecation is not None:
            yield Sign(_DEPRECATED, "it is deprecated")
    last = max((ingested[urn] for urn in urns if urn in ingested), default=None)
    if last and max(ingested.values()) - last > _STALE_AFTER:
        yield Sign(_STALE, f"it was last ingested on {last:%Y-%m-%d}, well before its neighbours")


def _lost(feeding: set[str], members: Sequence[Asset]) -> Iterator[Sign]:
    for name in sorted(feeding):
        if any(member.columns and not member.column(name) for member in members):
            yield Sign(_FAILED, f"lineage reads its column {name}, which its schema no longer has")


def _named_in(runbook: str, asset: Asset) -> Iterator[Sign]:
    """A line of the runbook that quotes both the table and one of its columns."""
    for line in runbook.splitlines():
        quoted = re.findall(r"`([\w.]+)`", line)
        if any(name_fits(asset.urn, name.lower().split(".")) for name in quoted):
            for column in filter(None, map(asset.column, quoted)):
                yield Sign(
                    _COLUMN_IN_RUNBOOK, f"the runbook says to check {column.name}", column.name
                )


def _failed_assertions(asset: Asset, columns: set[str] | None) -> Iterator[Sign]:
    for assertion in asset.assertions:
        if assertion.result not in ("FAILURE", "ERROR"):
            continue
        column = next(iter(assertion.columns), None)
        on = f" on {column}" if column else ""
        when = f" on {assertion.result_at:%Y-%m-%d}" if assertion.result_at else ""
        has_failed = assertion.result == "FAILURE"
        ended = "failed" if has_failed else "could not run"
        text = f"the assertion {assertion.name or assertion.urn}{on} {ended}{when}"
        is_on_the_way = columns is None or not column or column.lower() in columns
        weight = _FAILED if has_failed and is_on_the_way else _FAILED_ELSEWHERE
        yield Sign(weight, text, column, is_failure=has_failed and is_on_the_way)
