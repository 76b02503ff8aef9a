"""The index of some metadata files: the one in the cache if it is theirs, or else a new one."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from agent_graph.adapters.cache import cache_folder, code_version
from agent_graph.local_catalog.catalog import LocalCatalog, Summary, removal, run_events
from agent_graph.local_catalog.files import MetadataFile, bad_record, read_file
from agent_graph.local_catalog.index import Index
from agent_graph.local_catalog.proposals import AspectProposal
from agent_graph.local_catalog.relationships import asset_edges, column_ends, references
from agent_graph.local_catalog.search.filters import facet_values, subjects
from agent_graph.local_catalog.search.text import labels, own_text
from guards.core.canonical import digest
from guards.core.errors import InputError

SUMMARIES: Final[Sequence[Summary]] = (
    *(removal, run_events),
    *(asset_edges, column_ends, references),
    *(facet_values, subjects, labels, own_text),
)
_OPEN_ENTITIES: Final = 20
"""So many are held parsed while files are read. One that comes again is expanded again."""


def index_of(sources: Sequence[Path], files: Sequence[MetadataFile], home: Path) -> Index:
    path = cache_folder(home) / f"{digest([str(each) for each in sources])[:16]}.index"
    version = code_version(("guards", "agent_graph.local_catalog"), "acryl-datahub")
    stamp = digest([version, repr(files)])
    if (index := Index.open(path, stamp)) is None:
        index = _built(files)
        index.save(path, stamp)
    return index


def apply_record(catalog: LocalCatalog, proposal: AspectProposal) -> None:
    try:
        catalog.apply(proposal)
    except InputError as error:
        raise (bad_record(proposal.origin, error) if proposal.origin else error) from None


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Loading makes millions of objects and no cycles, so scanning for cycles is wasted time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def _built(files: Sequence[MetadataFile]) -> Index:
    catalog = LocalCatalog(Index())
    changed = catalog.entities.changed
    for file in files:
        for proposal in read_file(file):
            if len(changed) >= _OPEN_ENTITIES and proposal.urn not in changed:
                _move_to_index(catalog)
            apply_record(catalog, proposal)
    _move_to_index(catalog)
    return catalog.entities.index


def _move_to_index(catalog: LocalCatalog) -> None:
    entities = catalog.entities
    for urn, aspects in entities.changed.items():
        found = {each.__name__: aspects is not None and each(catalog, urn) for each in SUMMARIES}
        entities.index.put(urn, aspects, found)
    entities.changed.clear()
