"""What a lease holds of each dataset. The same function reads it when taken and when verified."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Final, Literal

from pydantic import BaseModel, ConfigDict

from guards.core.field_paths import overlaps
from guards.core.manifest import Artifact
from guards.core.snapshot import Asset, Label, Snapshot
from guards.impact.tables import Tables
from guards.jobs.lease.usage import Use
from guards.records.warrants.record import Record
from guards.records.writeback.marks import TAG_PREFIX

KIND: Final = "lease"


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class HeldColumn(_Stored):
    types: dict[str, str]
    """By platform, since siblings spell a type in their own ways and are ingested apart."""
    labels: dict[str, str] = {}


class Held(_Stored):
    """One logical table. Tags, terms and owners are names by URN."""

    siblings: tuple[str, ...] = ()
    columns: dict[str, HeldColumn] = {}
    star: bool = False
    labels: dict[str, str] = {}
    owners: dict[str, str] = {}
    deprecated: bool = False
    upstream: tuple[str, ...] = ()
    downstream: tuple[str, ...] = ()


class Terms(_Stored):
    version: Literal[1]
    datasets: dict[str, Held]

    @property
    def urns(self) -> set[str]:
        return {each for urn, held in self.datasets.items() for each in (urn, *held.siblings)}


class LeaseIndex:
    """A snapshot, indexed once for any number of leases."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.tables = Tables(snapshot.assets)

    def members(self, *urns: str) -> list[Asset]:
        found = dict.fromkeys([*urns, *(m for urn in urns for m in self.tables.members(urn))])
        return [self.snapshot.assets[urn] for urn in found]

    def hold(self, members: list[Asset], use: Use) -> Held:
        own = {member.urn for member in members}
        types: defaultdict[str, dict[str, str]] = defaultdict(dict)
        labels: defaultdict[str, list[Label]] = defaultdict(list)
        for member in members:
            for column in member.columns:
                name = column.name.lower()
                if use.columns is None or any(overlaps(name, used) for used in use.columns):
                    types[name].setdefault(member.platform, column.native_type)
                    labels[name] += column.labels
        return Held(
            siblings=tuple(sorted(own - {members[0].urn})),
            columns={n: HeldColumn(types=types[n], labels=_named(labels[n])) for n in types},
            star=use.star,
            labels=_named(label for member in members for label in member.labels),
            owners={owner.urn: owner.name for member in members for owner in member.owners},
            deprecated=any(member.deprecation is not None for member in members),
            upstream=self._not_removed({urn for m in members for urn in m.inputs} - own),
            downstream=self._present({urn for m in own for urn in self._consumers[m]} - own),
        )

    def lease(self, file: Artifact, uses: Mapping[str, Use]) -> Record:
        datasets = {urn: self.hold(self.members(urn), use) for urn, use in uses.items()}
        details = Terms(version=1, datasets=datasets).model_dump(mode="json", exclude_defaults=True)
        return Record(kind=KIND, request={"job": "lease"}, artifacts=(file,), details=details)

    @cached_property
    def _consumers(self) -> defaultdict[str, list[str]]:
        consumers: defaultdict[str, list[str]] = defaultdict(list)
        for asset in self.snapshot.assets.values():
            for source in asset.inputs:
                consumers[source].append(asset.urn)
        return consumers

    def _not_removed(self, urns: set[str]) -> tuple[str, ...]:
        """An input that was never ingested feeds the table all the same."""
        assets = self.snapshot.assets
        return tuple(sorted(u for u in urns if u not in assets or assets[u].presence != "removed"))

    def _present(self, urns: set[str]) -> tuple[str, ...]:
        assets = (self.snapshot.assets[urn] for urn in sorted(urns & self.snapshot.assets.keys()))
        return tuple(asset.urn for asset in assets if asset.presence in ("live", "unread"))


def _named(labels: Iterable[Label]) -> dict[str, str]:
    return {label.urn: label.name for label in labels if not label.urn.startswith(TAG_PREFIX)}
