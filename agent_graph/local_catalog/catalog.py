"""The entities of an index with the writes made since, and what a proposal does to them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from agent_graph.local_catalog.aspects import TIMESERIES, Json, key_name, key_value
from agent_graph.local_catalog.index import Aspects, Index, StoredAspect
from agent_graph.local_catalog.patches import apply_patch
from agent_graph.local_catalog.proposals import AspectProposal

T = TypeVar("T")
Summary = Callable[["LocalCatalog", str], Any]
"""Plain JSON that follows from one entity's own aspects. `indexing.SUMMARIES` lists each."""

RUN_EVENT = "assertionRunEvent"
_MAX_DERIVED = 64


class Entities(Mapping[str, Aspects]):
    def __init__(self, index: Index) -> None:
        self.index = index
        self.changed: dict[str, Aspects | None] = {}
        """None for one that was deleted."""

    def __contains__(self, urn: object) -> bool:
        if isinstance(urn, str) and urn in self.changed:
            return self.changed[urn] is not None
        return urn in self.index.entities

    def __getitem__(self, urn: str) -> Aspects:
        aspects = self.changed[urn] if urn in self.changed else self.index.aspects(urn)
        if aspects is None:
            raise KeyError(urn)
        return aspects

    def __iter__(self) -> Iterator[str]:
        urns = self.index.entities | self.changed
        return (urn for urn, held in urns.items() if held is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def editable(self, urn: str) -> Aspects:
        aspects = self.changed[urn] = self.changed.get(urn) or dict(self.get(urn, {}))
        return aspects


class LocalCatalog:
    def __init__(self, index: Index) -> None:
        self.entities = Entities(index)
        self.runs: dict[str, dict[tuple[int, str], Json]] = {
            urn: {_run_key(event): event for event in events}
            for urn, events in index.summary(run_events.__name__).items()
        }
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
        if urn in self.entities.changed:
            return removal(self, urn)
        return urn in self.entities.index.summary(removal.__name__)

    def is_live(self, urn: str) -> bool:
        return urn in self.entities and not self.is_removed(urn)

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return an index or a result, computed once for as long as nothing is written."""
        value: T = self._derived.pop(key) if key in self._derived else compute()
        self._derived[key] = value
        if len(self._derived) > _MAX_DERIVED:
            del self._derived[next(iter(self._derived))]
        return value

    def summary(self, summarise: Summary) -> Mapping[str, Any]:
        """Return the summary of each entity that has one, without expanding any entity."""
        name, entities = summarise.__name__, self.entities

        def with_changes() -> dict[str, Any]:
            changes = {urn: urn in entities and summarise(self, urn) for urn in entities.changed}
            return {urn: x for urn, x in (entities.index.summary(name) | changes).items() if x}

        return self.derived(("summary", name), with_changes)

    def excerpt(self, urns: Iterable[str]) -> "LocalCatalog":
        """Return a copy of some entities, on which to try writes."""
        copy = LocalCatalog(Index())
        for urn in filter(self.entities.__contains__, dict.fromkeys(urns)):
            copy.entities.changed[urn] = dict(self.entities[urn])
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
        aspects = self.entities.editable(urn)
        if name == RUN_EVENT:
            self.runs.setdefault(urn, {})[_run_key(value)] = value
        if old and name in TIMESERIES and _time(value) < _time(old.value):
            return
        version = old.version + (value != old.value) if old else 1
        aspects[name] = StoredAspect(value, max(version, least_version), proposal.observed)

    def _delete(self, urn: str, name: str) -> None:
        if not name:
            self.entities.changed[urn] = None
        elif urn in self.entities:
            self.entities.editable(urn).pop(name, None)
        if name in ("", RUN_EVENT):
            self.runs.pop(urn, None)


def removal(catalog: LocalCatalog, urn: str) -> bool:
    return bool(catalog.aspect(urn, "status").get("removed"))


def run_events(catalog: LocalCatalog, urn: str) -> list[Json]:
    return list(catalog.runs.get(urn, {}).values())


def _run_key(event: Json) -> tuple[int, str]:
    return event["timestampMillis"], event.get("runId", "")


def _time(event: Json) -> int:
    return int(event.get("timestampMillis", 0))
