"""The root fields of GraphQL queries."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from agent_graph.local_catalog.api.paging import page, page_size, search_page
from agent_graph.local_catalog.aspects import Json, is_urn
from agent_graph.local_catalog.catalog import LocalCatalog
from agent_graph.local_catalog.entity_types import enum_name
from agent_graph.local_catalog.lineage import Walk, walk
from agent_graph.local_catalog.relationships import pluck, referrers
from agent_graph.local_catalog.search.filters import (
    admits_removed,
    facets,
    holders,
    is_indexed,
    ordered,
    passes,
)
from agent_graph.local_catalog.search.query import ranked
from guards.core.canonical import canonical_bytes
from guards.core.errors import InputError
from guards.core.urns import entity_type

ACTOR = "urn:li:corpuser:datahub"

_ASSETS = (
    *("dataset", "chart", "dashboard", "dataJob", "dataFlow", "schemaField"),
    *("mlModel", "mlModelGroup", "mlFeature", "mlFeatureTable", "mlPrimaryKey"),
)
_SEARCHED_BY_DEFAULT = [
    enum_name(kind)
    for kind in (
        *_ASSETS,
        *("container", "corpGroup", "corpuser", "dataProduct", "document", "domain"),
        *("glossaryNode", "glossaryTerm", "notebook", "tag"),
    )
]


def _entity(catalog: LocalCatalog, urn: str) -> str | None:
    """Like GMS, answer for any asset, stored or not: lineage can pass through a missing one."""
    if not is_urn(urn):
        raise InputError(f"`{urn}` is not a URN")
    return urn if urn in catalog.entities or entity_type(urn) in _ASSETS else None


def _matching(
    catalog: LocalCatalog, urns: Iterable[str], request: Json, degrees: Mapping[str, int]
) -> list[str]:
    filters = request.get("orFilters")
    if kinds := request.get("types"):
        urns = (urn for urn in urns if enum_name(entity_type(urn)) in kinds)
    urns = (urn for urn in urns if is_indexed(catalog, urn))
    found = ranked(catalog, urns, request.get("query"))
    return [urn for urn in found if passes(catalog, urn, filters, degrees.get(urn, 0))]


def _facets(catalog: LocalCatalog, urns: list[str], request: Json) -> Callable[[Json], list[Json]]:
    most = request.get("searchFlags", {}).get("maxAggValues", 20)
    key = ("facets", tuple(urns), most)  # Each page of a search asks for the same.
    return lambda _: catalog.derived(key, lambda: facets(catalog, urns, most))


def _identity(name: str, request: Json) -> tuple[str, bytes]:
    """Name a request apart from its position, so that its pages share one result."""
    position = ("start", "count", "scrollId")
    return name, canonical_bytes({k: v for k, v in request.items() if k not in position})


def _search(catalog: LocalCatalog, arguments: Json) -> Json:
    request = arguments["input"]
    request = request | {"types": request.get("types") or _SEARCHED_BY_DEFAULT}

    def find() -> list[str]:
        with_removed = admits_removed(request.get("orFilters"))
        urns = sorted(x for x in catalog.entities if with_removed or not catalog.is_removed(x))
        found = _matching(catalog, urns, request, {})
        for criterion in reversed(pluck(request, "sortInput", "sortCriteria")):
            found = ordered(catalog, found, criterion)
        return found

    found = catalog.derived(_identity("search", request), find)
    shown = search_page(found, request, "searchResults", 10)
    return shown | {
        "count": page_size(request, 10),
        "searchResults": [{"entity": urn} for urn in shown["searchResults"]],
        "facets": _facets(catalog, found, request),
    }


def _reached(catalog: LocalCatalog, request: Json) -> tuple[Walk, list[str]]:
    result = walk(catalog, request["urn"], request["direction"])
    return result, _matching(catalog, result.degrees, request, result.degrees)


def _hits(result: Walk, urns: list[str]) -> list[Json]:
    def paths(urn: str) -> Callable[[Json], list[Json]]:
        return lambda _: [{"path": path} for path in result.paths(urn)]

    return [{"entity": urn, "degree": result.degrees[urn], "paths": paths(urn)} for urn in urns]


def _search_lineage(catalog: LocalCatalog, arguments: Json) -> Json:
    request = arguments["input"]
    result, found = catalog.derived(
        _identity("lineage", request), lambda: _reached(catalog, request)
    )
    shown = page(found, request, "searchResults", 10)
    return shown | {
        "isPartial": False,
        "searchResults": _hits(result, shown["searchResults"]),
        "facets": _facets(catalog, found, request),
    }


def _scroll_lineage(catalog: LocalCatalog, arguments: Json) -> Json:
    request = arguments["input"]

    def by_urn() -> tuple[Walk, list[str]]:
        result, found = _reached(catalog, request)
        return result, sorted(found)

    result, found = catalog.derived(_identity("scroll", request), by_urn)
    return _scrolled(found, request, lambda shown: _hits(result, shown))


def _scroll_entities(catalog: LocalCatalog, arguments: Json) -> Json:
    request = arguments["input"]
    request = request | {"types": request.get("types") or _SEARCHED_BY_DEFAULT}

    def find() -> list[str]:
        rules = pluck(request, "orFilters", "and")
        indexed = holders(catalog, rules[0]) if len(rules) == 1 else None
        urns = catalog.entities if indexed is None else indexed
        with_removed = admits_removed(request.get("orFilters"))
        kept = (urn for urn in urns if with_removed or not catalog.is_removed(urn))
        rest = request if indexed is None else request | {"orFilters": None}
        return sorted(_matching(catalog, kept, rest, {}))

    found = catalog.derived(_identity("scroll entities", request), find)
    return _scrolled(found, request, lambda shown: [{"entity": urn} for urn in shown])


def _scrolled(found: list[str], request: Json, hits: Callable[[list[str]], list[Json]]) -> Json:
    # The id is the last URN served, so a write between two pages cannot make one skip an asset.
    start = bisect_right(found, urlsafe_b64decode(request.get("scrollId") or "").decode())
    shown = found[start : start + page_size(request, 10)]
    has_more = shown and start + len(shown) < len(found)
    return {
        "nextScrollId": urlsafe_b64encode(shown[-1].encode()).decode() if has_more else None,
        "count": len(shown),
        "total": len(found),
        "isPartial": False,
        "searchResults": hits(shown),
    }


def _list_queries(catalog: LocalCatalog, arguments: Json) -> Json:
    request = arguments["input"]
    if "datasetUrn" in request:
        urns = referrers(catalog, "QuerySubject", request["datasetUrn"])
    else:
        urns = sorted(
            x for x in catalog.entities if entity_type(x) == "query" and catalog.is_live(x)
        )
    about = {urn: catalog.aspect(urn, "queryProperties") for urn in urns}
    source = request.get("source")
    urns = [urn for urn in urns if source in (None, about[urn].get("source"))]
    urns.sort(key=lambda urn: -about[urn].get("created", {}).get("time", 0))
    found = search_page(_matching(catalog, urns, request, {}), request, "queries", 100)
    return found | {"count": page_size(request, 100)}


QUERIES: Mapping[str, Callable[[LocalCatalog, Json], Any]] = {
    "dataset": lambda catalog, arguments: _entity(catalog, arguments["urn"]),
    "entities": lambda catalog, arguments: [_entity(catalog, urn) for urn in arguments["urns"]],
    "entity": lambda catalog, arguments: _entity(catalog, arguments["urn"]),
    "getGrantedPrivileges": lambda *_: {"privileges": ["EDIT_ENTITY"]},
    "globalViewsSettings": lambda *_: {"defaultView": None},
    "listQueries": _list_queries,
    "me": lambda *_: {"corpUser": ACTOR},
    "scrollAcrossEntities": _scroll_entities,
    "scrollAcrossLineage": _scroll_lineage,
    "searchAcrossEntities": _search,
    "searchAcrossLineage": _search_lineage,
}
