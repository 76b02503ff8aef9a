"""The entities in memory, and what a proposal does to them."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, TypeVar

from agent_graph.local_catalog.aspects import TIMESERIES, Json, key_name, key_value
from agent_graph.local_catalog.patches import apply_patch
from agent_graph.local_catalog.proposals import AspectProposal

T = TypeVar("T")

RUN_EVENT = "assertionRunEvent"
_MAX_DERIVED = 64


class StoredAspect(NamedTuple):
    value: Json
    version: int
    observed: int


class LocalCatalog:
    def __init__(self, started: int = 0) -> None:
        self.started = started
        """Stands in for `lastObserved` where a file gives none, as if it was just ingested."""
        self.entities: dict[str, dict[str, StoredAspect]] = {}
        self.runs: dict[str, dict[tuple[int, str], Json]] = {}
        """Every run of each assertion. Of other time series only the latest event is kept."""
        self._derived: dict[Hashable, Any] = {}

    def aspect(self, urn: str, name: str) -> Json:
        """Return the aspect's value, which is empty if there is none."""
        stored = self.entities.get(urn, {}).get(name)
        return stored.value if stored else {}

    def stored(self, urn: str, name: str) -> StoredAspect | None:
        """Return the aspect with its version. Every entity that exists has its key aspect."""
        aspects = self.entities.get(urn)
        if aspects is None:
            return None
        if name.endswith("Key") and name == key_name(urn):
            return StoredAspect(key_value(urn), 1, 0)
        return aspects.get(name)

    def is_removed(self, urn: str) -> bool:
        return bool(self.aspect(urn, "status").get("removed"))

    def is_live(self, urn: str) -> bool:
        return urn in self.entities and not self.is_removed(urn)

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return an index or a result, computed once for as long as nothing is written."""
        value: T = self._derived.pop(key) if key in self._derived else compute()
        self._derived[key] = value
        if len(self._derived) > _MAX_DERIVED:
            del self._derived[next(iter(self._derived))]
        return value

    def excerpt(self, urns: Iterable[str]) -> "LocalCatalog":
        """Return a copy of some entities, on which to try writes."""
        copy = LocalCatalog(self.started)
        for urn in self.entities.keys() & urns:
            copy.entities[urn] = dict(self.entities[urn])
            copy.runs[urn] = dict(self.runs.get(urn, {}))
        return copy

    def is_taken(self, proposal: AspectProposal) -> bool:
        """Whether the proposal may only create, and what it would create is there."""
        if proposal.change == "CREATE":
            return self.stored(proposal.urn, proposal.aspect) is not None
        return proposal.change == "CREATE_ENTITY" and proposal.urn in self.entities

    def apply(self, proposal: AspectProposal, least_version: int = 1) -> None:
        """Apply the proposal, or raise InputError for a patch that does not fit."""
        urn, name, change, value = proposal[:4]
        if self.is_taken(proposal):
            return
        self._derived.clear()
        if change == "DELETE":
            self._delete(urn, name)
            return
        old = self.entities.get(urn, {}).get(name)
        if change == "PATCH":
            value = apply_patch(name, old.value if old else None, value)
        aspects = self.entities.setdefault(urn, {})
        if name == RUN_EVENT:
            self.runs.setdefault(urn, {})[value["timestampMillis"], value.get("runId", "")] = value
        if old and name in TIMESERIES and _time(value) < _time(old.value):
            return
        version = old.version + (value != old.value) if old else 1
        aspects[name] = StoredAspect(value, max(version, least_version), proposal.observed)

    def _delete(self, urn: str, name: str) -> None:
        if name:
            self.entities.get(urn, {}).pop(name, None)
        else:
            self.entities.pop(urn, None)
        if name in ("", RUN_EVENT):
            self.runs.pop(urn, None)


def _time(event: Json) -> int:
    return int(event.get("timestampMillis", 0))
