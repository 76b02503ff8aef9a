"""Offset paging, with GMS's defaults and limits."""

from collections.abc import Sequence

from agent_graph.local_catalog.aspects import Json
from guards.core.errors import InputError

_MAX_COUNT = 10_000
_COUNT_INSTEAD = 5_000
SEARCH_WINDOW = 10_000


def page_size(arguments: Json, default: int) -> int:
    count = int(arguments.get("count", default))
    if count < 0:
        raise InputError("`count` must not be negative")
    return count if count <= _MAX_COUNT else _COUNT_INSTEAD


def page(items: Sequence[object], arguments: Json, name: str, default_count: int = 20) -> Json:
    """Return one page, with its items under `name`."""
    start = int(arguments.get("start", 0))
    if start < 0:
        raise InputError("`start` must not be negative")
    found = list(items[start : start + page_size(arguments, default_count)])
    return {"start": start, "count": len(found), "total": len(items), name: found}


def search_page(items: Sequence[object], arguments: Json, name: str, default_count: int) -> Json:
    """The index neither counts nor pages beyond its window."""
    if int(arguments.get("start", 0)) + page_size(arguments, default_count) > SEARCH_WINDOW:
        raise InputError(f"a search cannot page beyond {SEARCH_WINDOW:,} results: scroll instead")
    return page(items[:SEARCH_WINDOW], arguments, name, default_count)
