"""The one way from a table's name to the datasets that bear it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Final, TypeVar

from agent_graph.datahub.discovery import MAX_SEARCH_PAGES, Discovery
from guards.core.names import leaf

KeyT = TypeVar("KeyT")

_NAMES_A_SEARCH: Final = 10
_PAGES_TOGETHER: Final = 2


@dataclass(frozen=True, slots=True)
class Namesakes:
    urns: list[str]
    """With their siblings, whatever those are called. Their assets have been read."""
    complete: bool


def datasets_named(
    wanted: Mapping[KeyT, Collection[str]],
    discovery: Discovery,
    is_settled: Callable[[KeyT, list[str]], bool] = lambda *_: False,
) -> dict[KeyT, Namesakes]:
    """Find the datasets whose own name is the last part of any of a key's names.

    Many are searched for at once. If that list is cut short, each is searched for alone, unless
    the caller finds it settled by what was seen.
    """
    found: dict[KeyT, Namesakes] = {}
    keys = list(wanted)
    for start in range(0, len(keys), _NAMES_A_SEARCH):
        batch = {key: wanted[key] for key in keys[start : start + _NAMES_A_SEARCH]}
        found |= _search(batch, discovery)
        for key, names in batch.items():
            if len(batch) > 1 and not (found[key].complete or is_settled(key, found[key].urns)):
                found |= _search({key: names}, discovery)
    return found


def _search(wanted: Mapping[KeyT, Collection[str]], discovery: Discovery) -> dict[KeyT, Namesakes]:
    leaves = {key: {leaf(name).lower() for name in names} for key, names in wanted.items()}
    pages = _PAGES_TOGETHER if len(wanted) > 1 else MAX_SEARCH_PAGES
    found = discovery.search(sorted(set().union(*leaves.values())), pages=pages)
    spellings = {hit.urn: {leaf(hit.urn).lower(), hit.name.lower()} for hit in found.hits}
    named = {key: [u for u, s in spellings.items() if s & own] for key, own in leaves.items()}
    assets = discovery.assets(urn for urns in named.values() for urn in urns)
    return {
        key: Namesakes(sorted({m for u in urns for m in (u, *assets[u].siblings)}), found.complete)
        for key, urns in named.items()
    }
