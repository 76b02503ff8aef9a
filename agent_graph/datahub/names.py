"""The one way from a table's name to the datasets that bear it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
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
    keys = list(wanted)
    batches = [keys[at : at + _NAMES_A_SEARCH] for at in range(0, len(keys), _NAMES_A_SEARCH)]
    found = _search(batches, wanted, discovery)
    shared = (key for batch in batches if len(batch) > 1 for key in batch)
    alone = [
        [key] for key in shared if not (found[key].complete or is_settled(key, found[key].urns))
    ]
    return found | _search(alone, wanted, discovery)


def _search(
    batches: Sequence[Sequence[KeyT]], wanted: Mapping[KeyT, Collection[str]], discovery: Discovery
) -> dict[KeyT, Namesakes]:
    """Each batch is one search, and all that they find is read together."""
    named: dict[KeyT, Namesakes] = {}
    for batch in batches:
        leaves = {key: {leaf(name).lower() for name in wanted[key]} for key in batch}
        pages = _PAGES_TOGETHER if len(batch) > 1 else MAX_SEARCH_PAGES
        found = discovery.search(sorted(set().union(*leaves.values())), pages=pages)
        spellings = {hit.urn: {leaf(hit.urn).lower(), hit.name.lower()} for hit in found.hits}
        for key, own in leaves.items():
            named[key] = Namesakes([u for u, s in spellings.items() if s & own], found.complete)
    assets = discovery.assets(urn for each in named.values() for urn in each.urns)
    return {
        key: replace(each, urns=sorted({m for u in each.urns for m in (u, *assets[u].siblings)}))
        for key, each in named.items()
    }
