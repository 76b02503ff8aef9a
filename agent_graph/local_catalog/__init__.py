"""A small DataHub server over metadata files, so that local and live runs share one code path.

A source is `demo`, `local` (no file), a metadata file or a folder of them. Later sources apply on
top of earlier ones, and the writes kept under `home` apply on top of them all.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from guards.core.urns import entity_type


@dataclass(frozen=True, slots=True)
class ServedCatalog:
    url: str


@dataclass(frozen=True, slots=True)
class LoadSummary:
    entities: Mapping[str, int]
    """How many entities of each type the files describe."""
    aspects: Mapping[str, int]
    """How many aspects of each name they hold."""
    changed: int
    """How many aspects differed from the catalog's; 0 when the files were loaded before."""


@contextmanager
def serve_catalog(sources: Sequence[str], home: Path, *, port: int = 0) -> Iterator[ServedCatalog]:
    """Serve the catalog on loopback, or raise InputError before anything is served."""
    # Imported late: DataHub's metadata model is slow to load, and `--help` does not need it.
    from agent_graph.local_catalog.server import listen
    from agent_graph.local_catalog.store import Store

    with closing(Store(sources, home)) as store, listen(store, port) as url:
        yield ServedCatalog(url)


def load_into(sources: Sequence[str], home: Path, files: Sequence[Path]) -> LoadSummary:
    """Keep the files' content as writes to the catalog: all of it, or none and an InputError."""
    from agent_graph.local_catalog.files import list_files, read_file
    from agent_graph.local_catalog.store import Store

    proposals = [each for path in files for file in list_files(path) for each in read_file(file)]
    with closing(Store(sources, home)) as store:
        changed = store.write(proposals, from_file=True)
    entities = Counter(entity_type(urn) for urn in {each.urn for each in proposals})
    aspects = Counter(name for _, name in {(each.urn, each.aspect) for each in proposals} if name)
    return LoadSummary(dict(sorted(entities.items())), dict(sorted(aspects.items())), changed)
