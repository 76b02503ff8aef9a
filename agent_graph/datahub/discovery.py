"""What the planner may learn about a catalog, through the read-only MCP tools."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Final, TypeVar

from agent_graph.datahub.gms import Gms
from agent_graph.datahub.reader import Reader, expect_names
from agent_graph.datahub.tools import MAX_SEARCH_CHARACTERS, Tools, plain_search
from guards.core.errors import UnavailableError
from guards.core.snapshot import Asset, Gap

ResultT = TypeVar("ResultT")

DATASETS: Final = ("dataset",)
ASSETS: Final = ("dataset", "dashboard", "chart", "dataJob", "mlModel")
MAX_SEARCH_PAGES: Final = 10
_PAGE: Final = 50  # The server's own cap.
_MAX_TERMS: Final = 90


@dataclass(frozen=True, slots=True, order=True)
class Hit:
    urn: str
    name: str = ""
    """The display name, where search gives one."""


@dataclass(frozen=True, slots=True)
class Found:
    """Best first. Even a complete list proves no absence, since the index lags behind writes."""

    hits: tuple[Hit, ...]
    total: int

    @property
    def complete(self) -> bool:
        return len(self.hits) >= self.total


class Discovery:
    """A read raises UnavailableError when it fails; `attempt` turns that into a gap."""

    def __init__(self, tools: Tools, gms: Gms, reader: Reader | None = None) -> None:
        self._tools = tools
        self._reader = reader or Reader(gms)
        self._asked: set[str] = set()
        self._searches: dict[tuple[str, str, int], Found] = {}
        self.gaps: list[Gap] = []

    def attempt(self, subject: str, read: Callable[[], ResultT]) -> ResultT | None:
        try:
            return read()
        except UnavailableError as error:
            self.gaps.append(Gap(subject, f"the MCP server could not be read: {error}"))
            return None

    def search(
        self, terms: Iterable[str], kinds: Sequence[str] = DATASETS, pages: int = MAX_SEARCH_PAGES
    ) -> Found:
        """Find assets that match any of the terms, or all assets if there is no term."""
        # Anything else in a name would be read as search syntax.
        words = dict.fromkeys(w for term in terms for w in re.findall(r"\w+\*?", term.lower()))
        only = f"entity_type IN ({', '.join(kinds)})"
        keys = [(query, only, pages) for query in _queries(list(words)[:_MAX_TERMS])]
        for key in keys:
            if key not in self._searches:
                self._searches[key] = self._search_pages(*key)
        return _merged([self._searches[key] for key in keys])

    def assets(self, urns: Iterable[str]) -> Mapping[str, Asset]:
        """Read stored aspects, since no tool shows siblings or soft deletion."""
        if not (wanted := set(urns)) <= self._asked:  # A read has every asset assembled again.
            self._reader.read(wanted, expect_names)
            self._asked |= wanted
        return self._reader.assets

    def neighbours(self, urn: str, *, upstream: bool, most: int = 10) -> Found:
        """One hop of lineage. Only `total` tells of a cut: the tool's `hasMore` is wrong."""
        reply = self._read(
            "get_lineage", dict, urn=urn, upstream=upstream, max_hops=1, max_results=most
        )
        return _found(reply.get("upstreams" if upstream else "downstreams", {}))

    def documents(self, words: str, most: int = 3, *, any_word: bool = False) -> tuple[Hit, ...]:
        terms = re.findall(r"\w+", words.lower())
        query = _queries(terms)[0] if any_word else plain_search(words)
        try:
            reply = self._read("search_documents", dict, query=query, num_results=most)
        except UnavailableError as error:
            if error.code == "mcp_tool_missing":  # The server hides it when there are none.
                return ()
            raise
        return _found(reply).hits

    def _search_pages(self, query: str, only: str, pages: int) -> Found:
        hits: dict[str, Hit] = {}
        total = 0
        for offset in range(0, pages * _PAGE, _PAGE):
            reply = self._read(
                "search", dict, query=query, filter=only, num_results=_PAGE, offset=offset
            )
            if "total" not in reply:
                raise UnavailableError("`search` gave no count of its results", code="mcp_failed")
            page = _found(reply)
            hits |= {hit.urn: hit for hit in page.hits}
            total = page.total
            if not page.hits or offset + _PAGE >= total:
                break
        return Found(tuple(hits.values()), total)

    def _read(self, tool: str, shape: type[ResultT], /, **arguments: Any) -> ResultT:
        reply = self._tools.read(tool, **arguments)
        if not isinstance(reply, shape):
            raise UnavailableError(f"`{tool}` gave a reply of the wrong shape", code="mcp_failed")
        return reply


def _queries(words: Sequence[str]) -> list[str]:
    """Share the words among as few searches as DataHub's limit on their length allows."""
    room = MAX_SEARCH_CHARACTERS - len("/q *")
    queries: list[str] = []
    for word in (each if len(each) <= room else f"{each[:room]}*" for each in words):
        if queries and len(longer := f"{queries[-1]} OR {word}") <= MAX_SEARCH_CHARACTERS:
            queries[-1] = longer
        else:
            queries.append(f"/q {word}")
    return queries or ["*"]


def _merged(parts: Sequence[Found]) -> Found:
    """The best of each search come first, and what any of them left out is still owed."""
    ranks = zip_longest(*(part.hits for part in parts))
    hits = tuple(dict.fromkeys(hit for rank in ranks for hit in rank if hit))
    return Found(hits, len(hits) + sum(max(0, part.total - len(part.hits)) for part in parts))


def _found(reply: Mapping[str, Any]) -> Found:
    entities = (row.get("entity", {}) for row in reply.get("searchResults", []))
    hits = (
        Hit(e["urn"], e.get("properties", {}).get("name") or e.get("info", {}).get("title") or "")
        for e in entities
        if "urn" in e
    )
    return Found(tuple(hits), reply.get("total", 0))
