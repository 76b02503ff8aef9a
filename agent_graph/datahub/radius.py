"""Everything that judging a dataset's blast radius needs."""

from collections.abc import Sequence
from functools import partial
from operator import methodcaller
from typing import Any

from agent_graph.datahub.paging import Pages
from agent_graph.datahub.reader import Reader
from agent_graph.datahub.stored import Stored
from agent_graph.datahub.tools import Tools, plain_search
from agent_graph.datahub.unlinked import expect_of_radius, expect_of_roots
from guards.core.errors import UnavailableError
from guards.core.urns import name_of

_SEARCH_RESULTS = 50


def read_radius(reader: Reader, tools: Tools, urns: Sequence[str]) -> None:
    searches = tools.lookahead()
    for urn in urns:
        searches.expect(partial(_search, urn))
    targets = reader.read(urns, _expect_first_reads)
    reader.read_usage(urns)
    reader.read_downstream(urns, expect_of_radius)
    namesakes = {hit for urn in urns for hit in _namesakes(reader, searches.client, urn)}
    reader.report_near_twins(dict.fromkeys(targets, namesakes))
    reader.read_unlinked(urns)


def _expect_first_reads(pages: Pages, stored: Stored, targets: set[str]) -> None:
    datasets = set(stored.live_datasets(targets))
    for urn in sorted(targets):
        pages.expect(methodcaller("closure", urn, "DOWNSTREAM"))
    for what in ("incidents", "assertions"):
        pages.expect(methodcaller("dataset_lists", what, datasets - stored.assertions.keys()))
    for urn in sorted(datasets - stored.queries.keys()):
        pages.expect(methodcaller("queries", [urn]))
    expect_of_roots(pages, stored, targets)


def _search(urn: str, tools: Tools) -> Any:
    words = plain_search(name_of(urn))
    return tools.read(
        "search", query=words, filter="entity_type = dataset", num_results=_SEARCH_RESULTS
    )


def _namesakes(reader: Reader, tools: Tools, urn: str) -> list[str]:
    """Only search can find a URN that spells the same name in some other letter case."""
    try:
        found = _search(urn, tools)
    except UnavailableError as error:
        reader.add_failure(urn, f"other spellings of its name could not be looked for: {error}")
        return []
    return [hit["entity"]["urn"] for hit in found.get("searchResults", ())]
