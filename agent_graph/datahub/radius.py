"""Everything that judging a dataset's blast radius needs."""

from collections.abc import Sequence

from agent_graph.datahub.reader import Reader
from agent_graph.datahub.tools import Tools, plain_search
from guards.core.errors import UnavailableError
from guards.core.urns import name_of

_SEARCH_RESULTS = 50


def read_radius(reader: Reader, tools: Tools, urns: Sequence[str]) -> None:
    targets = reader.read(urns)
    reader.read_usage(urns)
    reader.read_downstream(urns)
    namesakes = {hit for urn in urns for hit in _namesakes(reader, tools, urn)}
    reader.report_near_twins(dict.fromkeys(targets, namesakes))
    reader.read_unlinked(urns)


def _namesakes(reader: Reader, tools: Tools, urn: str) -> list[str]:
    """Only search can find a URN that spells the same name in some other letter case."""
    words = plain_search(name_of(urn))
    try:
        found = tools.read(
            "search", query=words, filter="entity_type = dataset", num_results=_SEARCH_RESULTS
        )
    except UnavailableError as error:
        reader.add_failure(urn, f"other spellings of its name could not be looked for: {error}")
        return []
    return [hit["entity"]["urn"] for hit in found.get("searchResults", ())]
