"""A catalog as its files and its journal make it, kept current for every request."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from agent_graph.local_catalog.catalog import RUN_EVENT, LocalCatalog
from agent_graph.local_catalog.files import MetadataFile, dbt_folder, list_files, locate
from agent_graph.local_catalog.indexing import apply_record, index_of
from agent_graph.local_catalog.journal import Journal
from agent_graph.local_catalog.patches import as_patch
from agent_graph.local_catalog.proposals import AspectProposal
from agent_graph.local_catalog.write_rules import check_assignment, passes_preconditions
from guards.core.errors import InputError

# People and tools both edit these. A whole copy in the journal would hide a tag or an owner
# that is added to a file later, so only the difference is kept.
_SHARED_ASPECTS = frozenset(
    ("editableSchemaMetadata", "globalTags", "glossaryTerms", "ownership", "structuredProperties")
)


def now_millis() -> int:
    return time.time_ns() // 1_000_000


class Store:
    def __init__(self, sources: Sequence[str], home: Path) -> None:
        if not sources:
            raise InputError("no catalog was named: give `demo`, `local`, a file or a folder")
        self._paths = [path for source in sources if (path := locate(source))]
        self._lock = threading.RLock()
        self._home = home
        self._load(self._list_files())
        self._journal = _journal_of(sources[0], home)

    def close(self) -> None:
        with self._lock:
            self._journal.close()

    @contextmanager
    def reading(self) -> Iterator[LocalCatalog]:
        """Hold the catalog still, with all that any process has written or edited so far."""
        with self._lock:
            if (files := self._list_files()) != self._files:
                self._load(files)
            self._catch_up()
            yield self._catalog

    def write(self, proposals: Sequence[AspectProposal], *, from_file: bool = False) -> int:
        """Keep all the proposals or raise InputError. Return how many aspects they changed.

        What comes from a file is taken as it would be from a source: without GMS's refusals.
        """
        with self.reading() as catalog:
            with self._journal.transaction():
                # Again under the lock, so that of two racing creates the second sees the first.
                self._catch_up()
                trial = catalog.excerpt(each.urn for each in proposals)
                entries = [
                    entry for each in proposals if (entry := self._try(trial, each, from_file))
                ]
                changed = {each[:2] for each, _ in entries if _differs(catalog, trial, each)}
                fresher = {each[:2] for each, _ in entries if _is_fresher(catalog, trial, each)}
                kept = changed | fresher
                for proposal, version in entries:
                    # After an entity is deleted, even what it had before must be written again.
                    if proposal[:2] in kept or (proposal.urn, "") in kept:
                        self._journal.append(proposal, version)
            self._catch_up()
        return len(changed)

    def _try(
        self, trial: LocalCatalog, proposal: AspectProposal, from_file: bool
    ) -> tuple[AspectProposal, int] | None:
        """Apply a proposal to the trial copy, and return it as it would be journalled."""
        urn, name = proposal.urn, proposal.aspect
        if not from_file:
            proposal = proposal._replace(observed=proposal.observed or now_millis())
        if trial.is_taken(proposal) if from_file else not passes_preconditions(trial, proposal):
            return None
        before = trial.stored(urn, name)
        apply_record(trial, proposal)
        after = trial.stored(urn, name)
        if after is None or proposal.change == "DELETE":
            return proposal, 0
        if name == "structuredProperties" and not from_file:
            self._check_properties(trial, urn, before.value.get("properties", []) if before else [])
        if proposal.change == "PATCH":
            return proposal, after.version
        if name in _SHARED_ASPECTS:
            patch = as_patch(name, before.value if before else None, after.value)
            if patch is not None:
                return proposal._replace(change="PATCH", value=patch), after.version
        value = proposal.value if name == RUN_EVENT else after.value
        return proposal._replace(change="UPSERT", value=value), after.version

    def _check_properties(self, trial: LocalCatalog, urn: str, before: list[object]) -> None:
        for assignment in trial.aspect(urn, "structuredProperties").get("properties", []):
            if assignment not in before:
                name = assignment["propertyUrn"]
                holder = trial if name in trial.entities else self._catalog
                check_assignment(urn, assignment, holder.aspect(name, "propertyDefinition"))

    def _list_files(self) -> list[MetadataFile]:
        return [file for path in self._paths for file in list_files(path)]

    def _load(self, files: list[MetadataFile]) -> None:
        catalog = LocalCatalog(index_of(self._paths, files, self._home))
        self._catalog, self._files, self._sequence = catalog, files, 0

    def _catch_up(self) -> None:
        for entry in self._journal.since(self._sequence):
            self._catalog.apply(entry.proposal, entry.version)
            self._sequence = entry.sequence


def _journal_of(source: str, home: Path) -> Journal:
    # The built-in names keep their writes when Warrant is installed somewhere else.
    if source in ("demo", "local"):
        return Journal(home, source)
    path = Path(source).resolve()
    if folder := dbt_folder(path):
        return Journal(home, str(folder), former_name=str(folder / "manifest.json"))
    return Journal(home, str(path))


def _differs(before: LocalCatalog, after: LocalCatalog, proposal: AspectProposal) -> bool:
    urn, name = proposal[:2]
    if name == RUN_EVENT:
        return before.runs.get(urn, {}) != after.runs.get(urn, {})
    if not name:
        return _contents(before, urn) != _contents(after, urn)
    old, new = before.stored(urn, name), after.stored(urn, name)
    return (old and old.value) != (new and new.value)


def _contents(catalog: LocalCatalog, urn: str) -> object:
    held = catalog.entities.get(urn)
    return held and {name: (x.value, x.version, x.observed) for name, x in held.items()}


def _is_fresher(before: LocalCatalog, after: LocalCatalog, proposal: AspectProposal) -> bool:
    """Whether ingestion confirmed an aspect again, which keeps it from counting as stale."""
    old, new = before.stored(*proposal[:2]), after.stored(*proposal[:2])
    is_whole = proposal.change == "UPSERT" and proposal.aspect != RUN_EVENT
    return bool(is_whole and old and new and new.observed != old.observed)
