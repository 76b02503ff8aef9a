"""Reads that come by the page. One that fails or stops short leaves a gap, never an empty list."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import methodcaller
from typing import Any, Final, Literal

from agent_graph.datahub.gms import GHOSTS_OPTION, Entity, Gms
from guards.core.canonical import digest
from guards.core.errors import UnavailableError
from guards.core.snapshot import Gap, Receipt
from guards.core.urns import entity_type

Direction = Literal["UPSTREAM", "DOWNSTREAM"]
Row = dict[str, Any]
Aspects = Callable[[str], Sequence[str]]
"""Those to read, for each type of entity."""
_Batch = tuple[str, Sequence[str], Sequence[str]]

PAGE_SIZE: Final = 500
_SCHEMAS_A_PAGE: Final = 125
"""A wide table's aspects are tens of kilobytes, and take ten times that while they are parsed."""
_BATCHES_AHEAD: Final = 6
MAX_ROWS: Final = 200_000
"""The most that one list may hold. It ends a scroll that a server never ends."""
COUNTED_UP_TO: Final = 10_000
"""The index stops counting here, so a list with this total may be longer."""
_VALUES_A_FILTER: Final = 200
"""A prefix is a clause of its own, and the index allows 1,024 in one search."""


class Pages:
    def __init__(self, gms: Gms) -> None:
        self._ahead = gms.lookahead()
        self._gms = self._ahead.client
        self._lists_ghosts = True
        self.gaps: set[Gap] = set()
        self.receipts: list[Receipt] = []

    def expect(self, read: Callable[["Pages"], object]) -> None:
        """Send now the first requests of a read that will be made later."""
        self._ahead.expect(lambda gms: read(Pages(gms)))

    def expect_entities(self, urns: Iterable[str], aspects: Aspects) -> None:
        self._ahead.expect(lambda _: self._expect_batches(_batches(urns, aspects)))

    def entities(
        self,
        urns: Iterable[str],
        aspects: Aspects,
        on_failure: Callable[[Sequence[str], UnavailableError], None],
    ) -> Iterator[dict[str, Entity]]:
        """Yield each page's aspects by URN. A URN with none gets `{}`; a failed one is left out."""
        batches = _batches(urns, aspects)
        for place, (kind, page, wanted) in enumerate(batches):
            self._expect_batches(batches[place + 1 :])
            asked = f"aspects of {len(page)} of type {kind}"
            try:
                reply = self._gms.batch_get(kind, page, wanted)
            except UnavailableError as error:
                self._receipt(asked, None, complete=False)
                on_failure(page, error)
                continue
            self._receipt(asked, reply, complete=True)
            stored = {entity["urn"]: entity for entity in reply if entity.keys() - {"urn"}}
            yield {urn: stored.get(urn, {}) for urn in page}

    def closure(self, urn: str, direction: Direction) -> set[str]:
        """Return what the search index has at any depth, bypassing the lineage cache."""
        fetch = partial(self._gms.graphql, "scroll_lineage", urn=urn, direction=direction)
        return self._scroll(f"{direction.lower()} lineage", [urn], fetch, "scrollAcrossLineage")

    def search(self, what: str, kind: str, rule: Row, values: Mapping[str, str]) -> set[str]:
        """Return the entities that meet the rule for any value. `values` has the asset of each."""
        found: set[str] = set()
        for page in _pages(sorted(values), _VALUES_A_FILTER):
            asked = rule | {"values": page}
            fetch = partial(self._gms.graphql, "scroll_entities", type=kind, rule=asked)
            found |= self._scroll(what, [values[v] for v in page], fetch, "scrollAcrossEntities")
        return found

    def referrers(
        self, what: str, owners: Mapping[str, str], types: Sequence[str]
    ) -> dict[str, set[str]]:
        """Return what points at each entity in the graph. `owners` has the asset of each."""

        def fetch(page: Sequence[str], start: int) -> Iterable[Row | None]:
            asked = {"urns": page, "types": types, "start": start, "count": PAGE_SIZE}
            reply = self._gms.graphql("referrers", **asked)
            # An older server gives null for a column that has no entity of its own.
            empty = {"relationships": {"total": 0, "relationships": []}}
            columns = ({"urn": urn} | empty for urn in page if urn != owners[urn])
            return [*columns, *(reply["entities"] or ())]

        rows = self._lists(what, owners, fetch, "relationships", "relationships", owners)
        return {urn: self._named(what, owners[urn], found) for urn, found in rows.items()}

    def neighbours(
        self, urns: Iterable[str], direction: Direction, *, absent: Container[str]
    ) -> dict[str, list[str]]:
        """Return one hop from the graph itself, which also knows deleted and unindexed assets.

        `absent` holds URNs that may not exist, for which a null answer is no failure.
        """

        def fetch(page: Sequence[str], start: int) -> Iterable[Row | None]:
            options = {"direction": direction, "start": start, "count": PAGE_SIZE}
            options["separateSiblings"] = True
            ghosts = {GHOSTS_OPTION: True} if self._lists_ghosts else {}
            try:
                reply = self._gms.graphql("neighbours", urns=page, input=options | ghosts)
            except UnavailableError as error:
                if not ghosts or GHOSTS_OPTION not in str(error):
                    raise
                self._lists_ghosts = False  # An older server; deleted assets go unlisted.
                return fetch(page, start)
            empty = {"lineage": {"total": 0, "relationships": []}}
            return [*({"urn": u} | empty for u in page if u in absent), *(reply["entities"] or ())]

        what = f"direct {direction.lower()} lineage"
        rows = self._lists(what, urns, fetch, "lineage", "relationships")
        return {urn: sorted(self._named(what, urn, found)) for urn, found in rows.items()}

    def dataset_lists(
        self, what: Literal["assertions", "incidents"], urns: Iterable[str]
    ) -> dict[str, list[Row]]:
        def fetch(page: Sequence[str], start: int) -> Iterable[Row | None]:
            reply = self._gms.graphql(f"dataset_{what}", urns=page, start=start, count=PAGE_SIZE)
            return reply["entities"] or ()

        return self._lists(what, urns, fetch, what, what)

    def queries(self, urns: Iterable[str]) -> dict[str, list[Row]]:
        def fetch(page: Sequence[str], start: int) -> Iterator[Row]:
            asked = {"start": start, "count": PAGE_SIZE}
            reads = [methodcaller("graphql", "dataset_queries", urn=urn, **asked) for urn in page]
            for read in reads:
                self._ahead.expect(read)
            for urn, read in zip(page, reads, strict=True):
                yield {"urn": urn, "listQueries": read(self._gms)["listQueries"]}

        return self._lists("observed queries", urns, fetch, "listQueries", "queries")

    def _expect_batches(self, batches: Sequence[_Batch]) -> None:
        for batch in batches[:_BATCHES_AHEAD]:
            self._ahead.expect(methodcaller("batch_get", *batch))

    def _named(self, what: str, subject: str, rows: Sequence[Row]) -> set[str]:
        if not all(row["entity"] for row in rows):  # Its type is unknown to GraphQL.
            self.gaps.add(Gap(subject, f"its {what} has an asset that DataHub does not name"))
        urns = (row["entity"]["urn"] for row in rows if row["entity"])
        # The graph lists the statement on an edge as a neighbour, beside the edge's other end.
        return {urn for urn in urns if entity_type(urn) != "query"}

    def _scroll(
        self, what: str, subjects: Sequence[str], fetch: Callable[..., Row], field: str
    ) -> set[str]:
        found: set[str] = set()
        scroll_ids: list[str | None] = [None]
        total = 0
        problem = ""
        try:
            while len(scroll_ids) * PAGE_SIZE <= MAX_ROWS:
                page = fetch(count=PAGE_SIZE, scrollId=scroll_ids[-1])[field]
                if page is None:
                    raise UnavailableError("DataHub gave no result")
                found.update(row["entity"]["urn"] for row in page["searchResults"])
                total = max(total, page["total"])
                if not page["nextScrollId"]:
                    break
                scroll_ids.append(page["nextScrollId"])
            else:
                problem = f"it does not end within {MAX_ROWS:,} assets"
        except UnavailableError as error:
            problem = str(error)
        if not problem and len(found) < total:
            problem = f"only {len(found):,} of {total:,} assets came back"
        self._conclude(what, subjects if problem else [], problem, sorted(found))
        return found

    def _lists(
        self,
        what: str,
        urns: Iterable[str],
        fetch: Callable[[Sequence[str], int], Iterable[Row | None]],
        field: str,
        items: str,
        owners: Mapping[str, str] | None = None,
    ) -> dict[str, list[Row]]:
        """Page one list of each entity, until the rows add up to its `total`."""
        rows: dict[str, list[Row]] = {}
        for page in _pages(sorted(set(urns))):
            owed: dict[str, int] = {}
            capped: set[str] = set()
            problem = "DataHub gave only part of the list"
            unfinished = page
            try:
                for start in range(0, MAX_ROWS, PAGE_SIZE):
                    lists = {
                        e["urn"]: e[field] for e in fetch(unfinished, start) if e and e.get(field)
                    }
                    answered = {urn: found for urn in unfinished if (found := lists.get(urn))}
                    for urn, found in answered.items():
                        rows.setdefault(urn, []).extend(found[items])
                        arrived = len(found[items]) + (found.get("filtered") or 0)
                        owed[urn] = owed.get(urn, found["total"]) - arrived
                        if found["total"] == COUNTED_UP_TO:
                            capped.add(urn)
                    unfinished = [u for u, f in answered.items() if f["total"] > start + PAGE_SIZE]
                    if not unfinished:
                        break
            except UnavailableError as error:
                problem = str(error)
            short = [urn for urn in page if owed.get(urn, 1) > 0]
            if capped and not short:
                problem = f"DataHub lists no more than {COUNTED_UP_TO:,}"
            subjects = [owners[urn] if owners else urn for urn in (*short, *capped)]
            self._conclude(what, subjects, problem, [rows.get(urn) for urn in page])
        return rows

    def _conclude(self, what: str, short: Sequence[str], problem: str, reply: object) -> None:
        self.gaps.update(Gap(urn, f"its {what} could not be read: {problem}") for urn in short)
        self._receipt(what, reply, complete=not short)

    def _receipt(self, asked: str, reply: object, *, complete: bool) -> None:
        self.receipts.append(Receipt(asked, digest(reply), complete))


def _batches(urns: Iterable[str], aspects: Aspects) -> list[_Batch]:
    by_kind: defaultdict[str, list[str]] = defaultdict(list)
    for urn in sorted(set(urns)):
        by_kind[entity_type(urn)].append(urn)
    batches: list[_Batch] = []
    for kind, members in by_kind.items():
        wanted = aspects(kind)
        size = min(PAGE_SIZE, _SCHEMAS_A_PAGE) if "schemaMetadata" in wanted else PAGE_SIZE
        batches += ((kind, page, wanted) for page in _pages(members, size))
    return batches


def _pages(items: Sequence[str], size: int | None = None) -> Iterator[Sequence[str]]:
    size = size or PAGE_SIZE
    return (items[start : start + size] for start in range(0, len(items), size))
